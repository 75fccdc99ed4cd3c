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
    if (place.count > 1 || place.count_on_machine > 1) Device::choose_gpu(place.on_machine);
    return Device::cuda_available();
  });
}

/// Whether a finer grid may fail so, although the input is sound.
bool is_limit(const std::exception& error) {
  return dynamic_cast<const ResourceError*>(&error) != nullptr ||
         dynamic_cast<const InputError*>(&error) != nullptr;
}

/// `error` is the one being handled. `factor` says how much finer than the config's that level is.
[[noreturn]] void rethrow_from_first_level(const std::exception& error, Index factor) {
  if (factor == 1 || dynamic_cast<const ResourceError*>(&error) == nullptr) throw;
  throw ResourceError(fmt::format(
      "{} For 'accuracy', the voxels were made {} times finer, so as not to close a narrow gap in the part.",
      error.what(), factor));
}

analyses::Approach approach_of(const MeshSource& source) {
  const Voxelization voxels = voxelization_of(source);
  const bool is_block = source.generate && source.generate->shape == Shape::block;
  if (voxels.source == Voxelization::Source::scan || is_block) return analyses::Approach::nested;
  return voxels.staircase ? analyses::Approach::erratic : analyses::Approach::smooth;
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

Run::Run(ConfigInput input, std::optional<Image> image, const Communicator& ranks)
    : input_(std::move(input)), ranks_(ranks) {
  const Stopwatch clock;
  if (!names_cpu(input_)) driver_ = start_gpu_driver(ranks);
  Config config = parse_config(input_, {.mesh = !image});
  if (!driver_.valid() && may_use_gpu(config.problem)) driver_ = start_gpu_driver(ranks);
  if (config.accuracy) {
    config_ = config;
    image_ = image;
  }
  grid_ = std::make_unique<GridRun>(input_, std::move(config), 1, std::move(image), ranks);
  fingerprint_ = grid_->provenance().fingerprint;
  seconds_.total = seconds_.read = clock.seconds();
}

Run::~Run() = default;

std::optional<std::string> Run::finished_summary() const { return grid_->finished_summary(); }

void Run::solve(const RunCallbacks& callbacks) {
  const Stopwatch clock;
  if (config_.accuracy) {
    solve_to_accuracy(*config_.accuracy, callbacks);
  } else {
    result_ = grid_->solve(grid_->plan().config.problem, callbacks);
  }
  seconds_.total += clock.seconds();
}

/// A level's files wait until the next level is known to fit. If it does not, they are the run's.
void Run::solve_to_accuracy(double accuracy, const RunCallbacks& callbacks) {
  analyses::RefinementStudy study(config_.problem, accuracy, approach_of(config_.mesh));
  std::unique_ptr<GridRun> first = std::move(grid_);
  for (bool goes_on = true; goes_on;) {
    try {
      const Stopwatch reading;
      auto next = first ? std::exchange(first, nullptr)
                        : std::make_unique<GridRun>(input_, config_, study.factor(), image_, ranks_);
      seconds_.read += reading.seconds();
      if (!grid_ && next->resolving_factor() > 1) {
        study.start_finer(next->resolving_factor());
        continue;
      }
      const std::function<void()> make_way = [&] { grid_.reset(); };
      const Result result = next->solve(study.problem(), callbacks, grid_ ? make_way : nullptr);
      grid_ = std::move(next);
      goes_on = study.add(result, grid_->plan().image.size, grid_->plan().image.spacing);
    } catch (const std::exception& error) {
      if (!grid_) rethrow_from_first_level(error, study.factor());
      // Only a Shortage is sure to have reached the other ranks too.
      if (!(ranks_.alone() ? is_limit(error) : dynamic_cast<const Shortage*>(&error) != nullptr)) throw;
      study.give_up(fmt::format("the next level cannot be solved: {}", error.what()));
      goes_on = false;
    }
  }
  result_ = study.conclusion();
}

Outcome Run::finish() { return grid_->finish(std::move(result_), seconds_, fingerprint_); }

Outcome run(const ConfigInput& input, std::optional<Image> image, const RunCallbacks& callbacks,
            const Communicator& ranks) {
  Run whole(input, std::move(image), ranks);
  whole.solve(callbacks);
  return whole.finish();
}

Plan check(const ConfigInput& input, std::optional<Image> image, const Communicator& ranks,
           const std::filesystem::path& prepared) {
  Config config = parse_config(input, {.mesh = !image, .materials = false});
  const auto driver = may_use_gpu(config.problem) ? start_gpu_driver(ranks) : std::future<bool>();
  GridRun grid(input, std::move(config), 1, std::move(image), ranks);
  if (!prepared.empty()) grid.write_prepared(prepared);
  grid.check();
  return grid.plan();
}

}  // namespace feconv
