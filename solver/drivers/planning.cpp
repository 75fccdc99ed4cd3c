#include "solver/drivers/planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "kernels/errors.hpp"
#include "solver/multigrid/level_size.hpp"

namespace feconv {
namespace {

/// Up to this many nodes in all, a GPU waits on launches more than on memory, and loads are better together.
constexpr Index batched_nodes = Index{1} << 24;

/// The stencil keeps offsets within a plane in 32 bits, and percentiles keep counts in as many.
constexpr Index max_plane_nodes = Index{1} << 30;
constexpr Index max_nodes = 4'000'000'000;

double pore_bytes(const Model& model) {
  const Pores& pores = model.pores;
  return static_cast<double>(2 * sizeof(DevicePores::Wall) * pores.walls.size() +
                             sizeof(FluidRun) * pores.runs.size() + sizeof(Index) * pores.row_starts.size());
}

/// CG's vectors and the preconditioner.
double iteration_bytes(const Model& model, const SolverOptions& options, double stored_nodes,
                       const SolvePlan& plan, double real_bytes) {
  const double vectors = options.form == OperatorForm::pattern ? 5 : 4;
  const double fine = vectors * model.components() * real_bytes * plan.batch * stored_nodes;
  if (options.preconditioner != Preconditioning::multigrid) return fine;
  const HierarchyBytes coarse = with_components(model.physics, [&]<int n>() {
    return hierarchy_bytes<n>(estimate_first_level(model, {plan.brick}), stored_nodes, plan.batch,
                              real_bytes);
  });
  // The set-up is over before CG's vectors are made.
  return coarse.kept + std::max(fine, coarse.passing);
}

/// All that is made after the DeviceModel.
double solver_bytes(Backend backend, const Model& model, double stored_nodes, const SolverOptions& options,
                    const SolvePlan& plan) {
  const double solution_bytes =
      model.components() * (options.precision == Precision::single_precision ? 4 : 8);
  const double real_bytes = options.precision == Precision::double_precision ? 8 : 4;
  // The statistics' histograms and tallies, which stop growing with the image, and a small one's samples of
  // strain.
  const double scratch_bytes = std::min(48e6, 4e6 + (backend == Backend::cuda ? 8 : 4) * stored_nodes);
  return scratch_bytes +
         plan.batch * (solution_bytes * stored_nodes + 80.0 * static_cast<double>(model.phases.size())) +
         iteration_bytes(model, options, stored_nodes, plan, real_bytes);
}

/// The size of equal batches that have at most so many loads.
int even_batch(std::size_t load_count, Index most) {
  const Index loads = std::max<Index>(1, static_cast<Index>(load_count));
  return static_cast<int>(divide_up(loads, divide_up(loads, std::max<Index>(1, most))));
}

bool can_batch(Backend backend, const Model& model) {
  return backend == Backend::cuda && model.ranks.alone();
}

/// The plan whose memory a run needs.
SolvePlan least_plan(Backend backend, const Model& model, std::size_t load_count) {
  return {even_batch(load_count, can_batch(backend, model) ? batched_nodes / product(model.nodes()) : 1),
          largest_brick};
}

/// The largest brick that is at most twice as long in space as it is wide, with at least so many voxels along
/// each axis.
Index3 brick_for(const Model& model, Index least_edge) {
  double shortest = std::numeric_limits<double>::infinity();
  for (int axis = 0; axis < 3; ++axis) {
    if (model.size[axis] > 1) shortest = std::min(shortest, model.spacing[axis]);
  }
  Index3 brick{};
  for (int axis = 0; axis < 3; ++axis) {
    const double voxels = std::min<double>(2 * brick_edge * shortest / model.spacing[axis], brick_edge);
    brick[axis] = std::max(least_edge, static_cast<Index>(voxels));
  }
  return brick;
}

}  // namespace

SolvePlan plan_solves(const DeviceModel& on_device, const SolverOptions& options, std::size_t load_count,
                      SpareMemory spare) {
  const Model& model = on_device.host();
  const Backend backend = on_device.device().is_cuda() ? Backend::cuda : Backend::cpu;
  const auto bytes = [&](const SolvePlan& plan) {
    return solver_bytes(backend, model, static_cast<double>(on_device.view().nodes.stride()), options, plan);
  };
  SolvePlan plan = least_plan(backend, model, load_count);
  if (spare == SpareMemory::unused) return plan;
  const SolvePlan least = plan;
  const auto take_if_room = [&](const SolvePlan& wanted) {
    const auto free = static_cast<double>(on_device.device().available_bytes());
    const bool fits = model.ranks.all(2 * bytes(wanted) <= bytes(least) + free);
    if (fits) plan = wanted;
    return fits;
  };
  const bool has_levels = options.preconditioner == Preconditioning::multigrid;
  for (Index edge = 1; has_levels && brick_for(model, edge) != largest_brick; ++edge) {
    if (take_if_room({plan.batch, brick_for(model, edge)})) break;
  }
  if (!can_batch(backend, model) || spare != SpareMemory::for_levels_and_batches) return plan;
  for (auto most = static_cast<Index>(load_count); even_batch(load_count, most) > plan.batch; --most) {
    if (take_if_room({even_batch(load_count, most), plan.brick})) break;
  }
  return plan;
}

int stall_patience(const Model& model, const SolverOptions& options, bool in_double) {
  const Index longest = *std::ranges::max_element(model.size);
  const Index patience = options.preconditioner == Preconditioning::multigrid ? 200 : 2000 + 20 * longest;
  return static_cast<int>(std::min<Index>(in_double ? 5 * patience : patience, options.max_iterations));
}

std::size_t promotion_bytes(const DeviceModel& model, const SolverOptions& options, const SolvePlan& plan) {
  const auto stored_nodes = static_cast<double>(model.view().nodes.stride());
  return static_cast<std::size_t>(iteration_bytes(model.host(), options, stored_nodes, plan, sizeof(double)));
}

std::size_t equilibrium_bytes(Backend backend, const Model& model, Index stored, const SolverOptions& options,
                              std::size_t load_count) {
  const auto stored_nodes = static_cast<double>(stored);
  const double phase_bytes =
      std::visit([](const auto& phases) { return sizeof(phases[0]) * 1.0; }, model.phase_of_voxel);
  const double node_bytes = phase_bytes + (model.modulus_of_voxel.empty() ? 0 : 4) + sizeof(InverseDiagonal);
  const double table_bytes = 12.0 * constant_count(element_kind(model)) + sizeof(PhaseTraits);
  // Each node of the interface's two sides has an entry in a list, two products, and room for a message each
  // way.
  const double interface_bytes = model.ranks.alone()
                                     ? 0
                                     : 2.0 * (8 + (8 + 4 + 16) * model.components()) *
                                           static_cast<double>(model.nodes()[0] * model.nodes()[1]);
  // The map has an index for each stored quad, and a group for every 32 of the box.
  const auto box = static_cast<double>(GridMap::padded(model.slab_nodes()).count());
  const double map_bytes =
      stored_nodes < box ? stored_nodes + box * sizeof(QuadGroup) / QuadGroup::points : 0;
  return static_cast<std::size_t>(
      map_bytes + pore_bytes(model) + interface_bytes + node_bytes * stored_nodes +
      table_bytes * static_cast<double>(model.phases.size()) +
      static_cast<double>(model.laminates.size() * sizeof(Laminate)) +
      solver_bytes(backend, model, stored_nodes, options, least_plan(backend, model, load_count)));
}

void check_options(const Model& model, const SolverOptions& options) {
  const GridMap nodes = GridMap::padded(model.slab_nodes());
  if (nodes.planes(0, 1).count() > max_plane_nodes || product(nodes.size()) > max_nodes ||
      nodes.count() > GridMap::most_points) {
    throw InputError(
        fmt::format("the image is past the limit of {} nodes a rank, or {} in a plane. Crop or coarsen it, "
                    "or use more ranks.",
                    max_nodes, max_plane_nodes));
  }
  if (options.form != OperatorForm::pattern) return;
  const Matrix6 first = model.ranks.each(model.phases[first_solid_phase(model)].stiffness).front();
  const auto like_first = [&](const Phase& phase) { return phase.stiffness == first || phase.is_fluid(); };
  if (!model.modulus_of_voxel.empty() ||
      !std::all_of(model.phases.begin() + 1, model.phases.end(), like_first)) {
    throw InputError(fmt::format(
        "solver.operator: pattern serves images of one material and void, and this image has solids that "
        "differ in {}. Use operator: factored.",
        property_of(model.physics)));
  }
}

}  // namespace feconv
