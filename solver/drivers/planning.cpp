#include "solver/drivers/planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "solver/discretization/device_model.hpp"
#include "solver/drivers/equilibrium.hpp"
#include "solver/multigrid/level_size.hpp"
#include "solver/multigrid/schwarz/subdomain_mesh.hpp"
#include "solver/multigrid/voxel_galerkin.hpp"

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
double iteration_bytes(const Model& model, const SolverOptions& options, double stored_nodes, int batch,
                       double real_bytes) {
  const double vectors = options.form == OperatorForm::pattern ? 5 : 4;
  const double fine = vectors * dofs * real_bytes * batch * stored_nodes;
  if (options.preconditioner != Preconditioning::multigrid) return fine;
  const LevelSize first = estimate_first_level(model);
  // The matrix, which stores each pair of blocks once; the mesh's and the transfers' lists; and the vectors.
  const double level = 8 * first.entries + 9 * real_bytes * (first.entries + first.nodes) / 2 +
                       70 * first.elements + (50 + 12 * real_bytes * batch) * first.nodes;
  const double subdomains =
      2 * most_subdomains * subdomain_share * stored_nodes * subdomain_voxel_bytes(real_bytes);
  // A part of the first level's element matrices, and all of the second's. They are gone before CG's vectors
  // are made.
  const auto at_once = static_cast<double>(elements_at_once(static_cast<Index>(stored_nodes)));
  const double element_matrices =
      sizeof(CoarseElement) *
      (first.elements / std::max(1.0, std::ceil(first.elements / at_once)) + first.elements / 3);
  constexpr double with_further_levels = 4.0 / 3;
  return with_further_levels * level + std::max(fine + subdomains, element_matrices);
}

}  // namespace

int batch_size(Backend backend, const Model& model, std::size_t load_count) {
  const Index loads = std::max<Index>(1, static_cast<Index>(load_count));
  if (backend == Backend::cpu || !model.ranks.alone()) return 1;
  const Index most = std::max<Index>(1, batched_nodes / product(model.nodes()));
  return static_cast<int>(divide_up(loads, divide_up(loads, most)));
}

int stall_patience(const Model& model, const SolverOptions& options, bool in_double) {
  const Index longest = *std::ranges::max_element(model.size);
  const Index patience = options.preconditioner == Preconditioning::multigrid ? 200 : 2000 + 20 * longest;
  return static_cast<int>(std::min<Index>(in_double ? 5 * patience : patience, options.max_iterations));
}

std::size_t promotion_bytes(const Model& model, const SolverOptions& options, int batch) {
  const auto stored_nodes = static_cast<double>(count_stored_nodes(model));
  return static_cast<std::size_t>(iteration_bytes(model, options, stored_nodes, batch, sizeof(double)));
}

std::size_t equilibrium_bytes(Backend backend, const Model& model, Index stored, const SolverOptions& options,
                              std::size_t load_count) {
  const int batch = batch_size(backend, model, load_count);
  const auto stored_nodes = static_cast<double>(stored);
  const double phase_bytes =
      std::visit([](const auto& phases) { return sizeof(phases[0]) * 1.0; }, model.phase_of_voxel);
  const double solution_bytes = options.precision == Precision::single_precision ? 12 : 24;
  const double node_bytes = phase_bytes + (model.modulus_of_voxel.empty() ? 0 : 4) + sizeof(InverseDiagonal) +
                            solution_bytes * batch;
  const double table_bytes = 12.0 * constant_count(element_kind(model)) + sizeof(PhaseTraits) + 80.0 * batch;
  const double real_bytes = options.precision == Precision::double_precision ? 8 : 4;
  // Each node of the interface's two sides has an entry in a list, two products, and room for a message each
  // way.
  const double interface_bytes =
      model.ranks.alone()
          ? 0
          : 2.0 * (8 + 24 + 12 + 48) * static_cast<double>(model.nodes()[0] * model.nodes()[1]);
  // The statistics' histograms and tallies, which stop growing with the image, and a small one's samples of
  // strain.
  const double scratch_bytes = std::min(48e6, 4e6 + (backend == Backend::cuda ? 20 : 4) * stored_nodes);
  // The map has an index for each stored quad, and a group for every 32 of the box.
  const auto box = static_cast<double>(GridMap::padded(model.slab_nodes()).count());
  const double map_bytes =
      stored_nodes < box ? stored_nodes + box * sizeof(QuadGroup) / QuadGroup::points : 0;
  return static_cast<std::size_t>(map_bytes + pore_bytes(model) + scratch_bytes + interface_bytes +
                                  node_bytes * stored_nodes +
                                  table_bytes * static_cast<double>(model.phases.size()) +
                                  iteration_bytes(model, options, stored_nodes, batch, real_bytes));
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
    throw InputError(
        "solver.operator: pattern serves images of one material and void, and this image has solids that "
        "differ in stiffness. Use operator: factored.");
  }
}

}  // namespace feconv
