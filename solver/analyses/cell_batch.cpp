// Homogenizes a batch of periodic cells, several at a time.
#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>

#include "kernels/errors.hpp"
#include "kernels/runtime/caching_device.hpp"
#include "solver/analyses/boundary/cell.hpp"
#include "solver/analyses/nullspace/null_space.hpp"
#include "solver/discretization/batch_products.hpp"
#include "solver/drivers/equilibrium.hpp"
#include "solver/elasticity.hpp"
#include "solver/image_batch.hpp"
#include "solver/materials/moduli.hpp"
#include "solver/postprocess/sensitivities.hpp"

namespace feconv {
namespace {

/// A small cell leaves most of a GPU idle, and waits on launches. So many streams are enough to fill it.
constexpr int gpu_workers = 8;
/// A generous bound on all that a cell takes, to decide how many fit at once.
constexpr std::size_t bytes_per_voxel = 1200;

/// The moduli come to the host, where the pieces are found. The solver takes them as floats: relative to the
/// largest, any of the user's units fit that range.
Model read_model(Device& device, const ImageBatch& batch, Physics physics, Reals<const void> on_device,
                 Index image) {
  const Index count = product(batch.voxels);
  std::vector<std::byte> stored(count * on_device.bytes);
  device.copy(stored.data(), on_device.data, stored.size());
  const Reals<const void> young{stored.data(), on_device.bytes};
  double largest = 0;
  for (Index i = 0; i < count; ++i) {
    if (!std::isfinite(young[i]) || young[i] < 0) {
      throw InputError(fmt::format("{} must be finite and not negative, but image {} holds {}",
                                   physics == Physics::conduction ? "conductivity" : "young", image,
                                   young[i]));
    }
    largest = std::max(largest, young[i]);
  }
  std::vector<float> moduli(count);
  UnfilledVector<std::uint8_t> phases(count, 0);
  for (Index i = 0; i < count && largest > 0; ++i) {
    moduli[i] = static_cast<float>(young[i] / largest);
    phases[i] = moduli[i] > 0 ? 1 : 0;
  }
  Phase solid = unturned_phase({.stiffness = stiffness_from_young(1, batch.poisson),
                                .conductivity = Matrix3{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}},
                               physics);
  solid.material = 0;
  return {.size = batch.voxels,
          .spacing = batch.spacing,
          .periodic = batch.periodic,
          .phases = {Phase{}, solid},
          .phase_of_voxel = std::move(phases),
          .modulus_of_voxel = std::move(moduli),
          .material_count = 1,
          .formulation = physics == Physics::conduction ? Formulation::full : batch.element,
          .physics = physics};
}

/// As bits, those along which no path crosses from face to face. All that would flow is a leak through edges.
std::uint8_t blocked_axes(const analyses::Specimen& specimen) {
  std::uint8_t blocked = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (std::ranges::none_of(analyses::crossing_pieces(specimen.matter(), axis), std::identity()))
      blocked |= component_bit(axis);
  }
  return blocked;
}

/// What the workers share. Each takes the next image until none is left.
class CellQueue {
 public:
  CellQueue(const ImageBatch& batch, Physics physics, const SolverOptions& options,
            const StiffnessDerivatives& derivatives)
      : batch_(batch),
        physics_(physics),
        problem_{.solver = options},
        young_(std::visit(
            [](const auto* values) {
              return Reals<const void>{values, sizeof(*values)};
            },
            batch.young)),
        stiffness_(batch.images) {
    if (const auto* values = std::get_if<float*>(&derivatives)) derivatives_ = {*values, sizeof(float)};
    if (const auto* values = std::get_if<double*>(&derivatives)) derivatives_ = {*values, sizeof(double)};
  }

  /// A worker that fails stops the others, which end quietly.
  void work(int threads) try {
    omp_set_num_threads(threads);
    const std::unique_ptr<Device> current = device_of(batch_);
    CachingDevice device(batch_.gpu ? Device::cuda() : Device::cpu());
    for (Index image = next_++; image < batch_.images && !stopped_; image = next_++) {
      stiffness_[image] = with_components(physics_, [&]<int n>() { return homogenize<n>(device, image); });
    }
    device.synchronize();
  } catch (const Interrupted&) {
  } catch (...) {
    stop();
    throw;
  }

  void stop() { stopped_ = true; }
  [[nodiscard]] const std::vector<Matrix6>& stiffness() const { return stiffness_; }

 private:
  template <int n>
  Matrix6 homogenize(Device& device, Index image) const {
    constexpr int size = Kinematics<n>::strain_components;
    constexpr int entries = size * (size + 1) / 2;
    const Index count = product(batch_.voxels);
    const Reals<const void> young = young_.from(image * count);
    const bool derives = derivatives_.data != nullptr;
    const Reals<void> derivatives = derives ? derivatives_.from(image * entries * count) : derivatives_;
    analyses::Specimen specimen(read_model(device, batch_, physics_, young, image), problem_);
    if (std::ranges::all_of(specimen.pieces().periods, [](const auto& periods) { return periods.empty(); })) {
      if (derives) device.fill_bytes(derivatives.data, 0, entries * count * derivatives.bytes);
      return {};
    }
    analyses::keep_cell_pieces(specimen, CellBoundary::periodic);

    std::array<Load, size> loads{};
    for (int i = 0; i < size; ++i) loads[i].strain[i] = 1;
    const Supports none;
    Equilibrium equilibrium(device, specimen.model(), none,
                            analyses::find_null_space(specimen, none).free_bodies, problem_.solver,
                            loads.size());
    const auto monitor = [&](std::size_t, std::size_t, int, double) {
      if (stopped_) throw Interrupted();
    };
    UnitStrainSolutions<n> solutions;
    equilibrium.solve(loads, monitor, [&](std::size_t i, const Convergence& convergence, Solution& solution) {
      if (!convergence.converged) {
        throw NotConverged(fmt::format("image {} did not converge: {}", image, convergence.reason));
      }
      solutions.keep(static_cast<int>(i), solution);
    });
    return solutions.stiffness(young, derivatives, n == 1 ? blocked_axes(specimen) : 0);
  }

  ImageBatch batch_;
  Physics physics_;
  Problem problem_;
  Reals<const void> young_;
  Reals<void> derivatives_;
  std::vector<Matrix6> stiffness_;
  std::atomic<Index> next_ = 0;
  std::atomic<bool> stopped_ = false;
};

int worker_count(const Device& device, const ImageBatch& batch) {
  const auto fitting =
      static_cast<Index>(device.available_bytes() / (bytes_per_voxel * product(batch.voxels)));
  const Index useful = device.is_cuda() ? std::min(gpu_workers, omp_get_num_procs()) : omp_get_max_threads();
  return static_cast<int>(std::max<Index>(1, std::min({batch.images, fitting, useful})));
}

void check_cells(const ImageBatch& batch, const SolverOptions& options) {
  check_batch(batch);
  if (batch.periodic != Periodic{true, true, true})
    throw InputError("cells must be periodic along all three axes");
  if (!(options.tolerance > 0) || options.tolerance >= 1) {
    throw InputError(
        fmt::format("tolerance must lie between 0 and 1, such as 1e-6, not {}", options.tolerance));
  }
  if (options.max_iterations < 1)
    throw InputError(fmt::format("max_iterations must be positive, not {}", options.max_iterations));
}

std::vector<Matrix6> solve_cells(const ImageBatch& batch, Physics physics, const SolverOptions& options,
                                 StiffnessDerivatives derivatives, const std::function<void()>& poll) {
  check_cells(batch, options);
  const std::unique_ptr<Device> device = device_of(batch);
  device->synchronize();  // The workers have streams of their own.
  const int count = worker_count(*device, batch);
  const int threads = std::max(1, omp_get_max_threads() / count);
  CellQueue queue(batch, physics, options, derivatives);
  std::vector<std::future<void>> workers(count);
  try {
    for (auto& worker : workers) worker = std::async(std::launch::async, &CellQueue::work, &queue, threads);
    for (auto& worker : workers) {
      while (poll && worker.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) poll();
      worker.get();
    }
  } catch (...) {
    queue.stop();
    throw;
  }
  return queue.stiffness();
}

}  // namespace

std::vector<Matrix6> homogenize_cells(const ImageBatch& batch, const SolverOptions& options,
                                      StiffnessDerivatives derivatives, const std::function<void()>& poll) {
  return solve_cells(batch, Physics::elasticity, options, derivatives, poll);
}

std::vector<Matrix3> conduct_cells(const ImageBatch& batch, const SolverOptions& options,
                                   StiffnessDerivatives derivatives, const std::function<void()>& poll) {
  std::vector<Matrix3> tensors;
  for (const Matrix6& moduli : solve_cells(batch, Physics::conduction, options, derivatives, poll))
    tensors.push_back(conductivity_in(moduli));
  return tensors;
}

}  // namespace feconv
