#include "app/run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "app/grid_run.hpp"
#include "app/summary.hpp"
#include "kernels/errors.hpp"
#include "kernels/runtime/device.hpp"
#include "solver/analyses/refinement.hpp"
#include "solver/analyses/solve_across.hpp"

namespace feconv {
namespace {

bool may_use_gpu(const Problem& problem) {
  return problem.solver.backend != Backend::cpu && !problem.materials.empty();
}

/// Whether the input may ask for the CPU, as far as can be told without parsing it.
bool names_cpu(const ConfigInput& input) {
  const auto names = [](const std::string& text) { return text.find("cpu") != std::string::npos; };
  return input.backend ? names(*input.backend)
                       : names(input.text) || std::ranges::any_of(input.overrides, names);
}

/// The GPU's driver takes as long to start as a large image or config to read, so they go side by side.
std::future<bool> start_gpu_driver(const Communicator& ranks) {
  return std::async(std::launch::async, [place = ranks.info()] {
    // Or the driver would take memory on another rank's GPU.
    if (place.count > 1) Device::choose_gpu(place.on_machine);
    return Device::cuda_available();
  });
}

/// Whether a finer grid may fail so, although the input is sound.
bool is_limit(const std::exception& error) {
  return dynamic_cast<const ResourceError*>(&error) != nullptr ||
         dynamic_cast<const InputError*>(&error) != nullptr;
}

analyses::Approach approach_of(const MeshSource& source) {
  const Voxelization voxels = voxelization_of(source);
  const bool is_block = source.generate && source.generate->shape == Shape::block;
  if (voxels.source == Voxelization::Source::scan || is_block) return analyses::Approach::nested;
  return voxels.staircase ? analyses::Approach::erratic : analyses::Approach::smooth;
}

/// A level's files wait until the next level is known to fit. If it does not, they are the run's.
Outcome run_to_accuracy(const ConfigInput& input, const Config& config, const std::optional<Image>& image,
                        const RunCallbacks& callbacks, const Communicator& ranks, const Stopwatch& clock) {
  analyses::RefinementStudy study(config.problem, config.accuracy.value_or(0), approach_of(config.mesh));
  std::unique_ptr<GridRun> finest;
  double read_seconds = 0;
  for (bool goes_on = true; goes_on;) {
    try {
      auto next = std::make_unique<GridRun>(input, config, study.factor(), image, ranks);
      read_seconds += next->read_seconds();
      if (!finest && next->resolving_factor() > 1) {
        study.start_finer(next->resolving_factor());
        continue;
      }
      const std::function<void()> make_way = [&] { finest.reset(); };
      const Result result = next->solve(study.problem(), callbacks, finest ? make_way : nullptr);
      finest = std::move(next);
      goes_on = study.add(result, finest->plan().image.size, finest->plan().image.spacing);
    } catch (const std::exception& error) {
      if (!finest && study.factor() > 1 && dynamic_cast<const ResourceError*>(&error) != nullptr) {
        throw ResourceError(
            fmt::format("{} For 'accuracy', the voxels were made {} times finer, so as not to close a narrow "
                        "gap in the part.",
                        error.what(), study.factor()));
      }
      // Only a Shortage is sure to have reached the other ranks too.
      if (!finest || !(ranks.alone() ? is_limit(error) : dynamic_cast<const Shortage*>(&error) != nullptr))
        throw;
      study.give_up(fmt::format("the next level cannot be solved: {}", error.what()));
      goes_on = false;
    }
  }
  return finest->finish(study.conclusion(), read_seconds, clock);
}

}  // namespace

std::string describe_exchanged_axes(const Matrix3& direction) {
  std::vector<std::string> clauses;
  for (int world = 0; world < 3; ++world) {
    const Vector3& cosines = direction[world];
    const auto axis =
        std::ranges::max_element(cosines, {}, [](double c) { return std::abs(c); }) - cosines.begin();
    if (axis != world)
      clauses.push_back(fmt::format("the scanner's {} is this image's {}", "xyz"[world], "xyz"[axis]));
  }
  return fmt::format("{}", fmt::join(clauses, ", "));
}

Outcome run(const ConfigInput& input, std::optional<Image> image, const RunCallbacks& callbacks,
            const Communicator& ranks) {
  const Stopwatch clock;
  std::future<bool> driver;
  if (!names_cpu(input)) driver = start_gpu_driver(ranks);
  Config config = parse_config(input, {.mesh = !image});
  if (!driver.valid() && may_use_gpu(config.problem)) driver = start_gpu_driver(ranks);
  if (config.accuracy) return run_to_accuracy(input, config, image, callbacks, ranks, clock);
  GridRun grid(input, std::move(config), 1, std::move(image), ranks);
  const double read_seconds = clock.seconds();
  return grid.finish(grid.solve(grid.plan().config.problem, callbacks), read_seconds, clock);
}

Plan check(const ConfigInput& input, std::optional<Image> image, const Communicator& ranks) {
  Config config = parse_config(input, {.mesh = !image, .materials = false});
  const auto driver = may_use_gpu(config.problem) ? start_gpu_driver(ranks) : std::future<bool>();
  GridRun grid(input, std::move(config), 1, std::move(image), ranks);
  grid.check();
  return grid.plan();
}

}  // namespace feconv
