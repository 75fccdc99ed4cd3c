#include "solver/analyses/specimen/immersed.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>

#include "solver/analyses/specimen/slabs.hpp"

namespace feconv::analyses {
namespace {

/// What all voxels of a piece agree on so far.
struct GrainSurvey {
  static constexpr Index unseen = std::numeric_limits<Index>::max();

  Index pore = unseen;
  Index material = unseen;
  bool immersed = true;

  [[nodiscard]] GrainSurvey with(const GrainSurvey& other) const {
    const auto agree = [](Index a, Index b) { return a == b || a == unseen || b == unseen; };
    return {std::min(pore, other.pore), std::min(material, other.material),
            immersed && other.immersed && agree(pore, other.pore) && agree(material, other.material)};
  }
};

/// The bulk modulus, if a pressure and a temperature change only the phase's size.
std::optional<double> even_bulk(const Phase& phase) {
  const Matrix6& c = phase.stiffness;
  const double bulk = (c[0][0] + c[0][1] + c[0][2]) / 3;
  for (int i = 0; i < 6; ++i) {
    if (std::abs((c[i][0] + c[i][1] + c[i][2]) / 3 - (i < 3 ? bulk : 0)) > 1e-12 * bulk) return {};
    if (phase.expansion[i] != (i < 3 ? phase.expansion[0] : 0)) return {};
  }
  return bulk;
}

/// What the voxel behind one of a piece's faces says of the piece.
GrainSurvey survey_neighbour(const VoxelRuns& solid, const ConnectedVoxels& fluid, Index3 at, int axis) {
  if (solid.periodic()[axis]) at[axis] = (at[axis] + solid.size()[axis]) % solid.size()[axis];
  if (at[axis] < 0 || at[axis] >= solid.size()[axis]) return {.immersed = false};
  if (solid.contains(at)) return {};
  const VoxelRun* run = fluid.voxels.run_at(at);
  if (run == nullptr) return {.immersed = false};
  return {.pore = global_key(fluid.pieces, fluid.pieces.group[run->section])};
}

/// Calls visit(piece, voxel) for the slab's voxels of the pieces that are still taken as immersed.
template <class Visit>
void for_each_grain_voxel(const ConnectedVoxels& solid, const std::vector<GrainSurvey>& grains,
                          const Visit& visit) {
  for (Index z = solid.voxels.slab().begin; z < solid.voxels.slab().end; ++z) {
    solid.voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      const Index piece = solid.pieces.group[run.section];
      for (Index x = run.begin; x < run.end && grains[piece].immersed; ++x) visit(piece, Index3{x, y, z});
    });
  }
}

bool any_immersed(const Model& model, const std::vector<GrainSurvey>& grains) {
  return model.ranks.any(std::ranges::any_of(grains, &GrainSurvey::immersed));
}

std::vector<GrainSurvey> survey_grains(const Model& model, const ConnectedVoxels& solid,
                                       std::span<const Index> held) {
  const std::vector<bool> is_held = pieces_touching(solid, held);
  std::vector<GrainSurvey> grains(solid.pieces.count());
  for (Index piece = 0; piece < std::ssize(grains); ++piece)
    grains[piece].immersed = !is_held[piece] && solid.pieces.periods[piece].empty();
  if (!any_immersed(model, grains)) return grains;
  const ConnectedVoxels fluid(voxels_with_phase(model, &Phase::is_fluid));
  for_each_grain_voxel(solid, grains, [&](Index piece, const Index3& voxel) {
    const Phase& phase = phase_at(model, voxel);
    GrainSurvey& grain = grains[piece];
    grain = grain.with(
        {.material = phase.material, .immersed = even_bulk(phase) && modulus_at(model, voxel) == 1});
    for (int side = 0; side < 6; ++side) {
      Index3 behind = voxel;
      behind[side / 2] += side % 2 == 0 ? -1 : 1;
      grain = grain.with(survey_neighbour(solid.voxels, fluid, behind, side / 2));
    }
  });
  solid.pieces.shared.add_up(grains, [](const GrainSurvey& a, const GrainSurvey& b) { return a.with(b); });
  return grains;
}

}  // namespace

bool merge_immersed_grains(Model& model, const ConnectedVoxels& solid, std::span<const Index> held) {
  const auto merge = [&]<class Number>(UnfilledVector<Number>& phase_of_voxel) {
    // Each phase may get a twin.
    if (model.ranks.any(2 * model.phases.size() > std::numeric_limits<Number>::max())) return false;
    const std::vector<GrainSurvey> grains = survey_grains(model, solid, held);
    std::map<Number, Number> twins;
    for_each_grain_voxel(solid, grains, [&](Index, const Index3& voxel) {
      Number& number = phase_of_voxel[index_in_slab(model, voxel)];
      const auto [twin, is_new] = twins.emplace(number, model.phases.size());
      if (is_new) {
        const Phase& own = model.phases[number];
        const double bulk = even_bulk(own).value_or(0);
        const Vector6 row{bulk, bulk, bulk};
        model.phases.push_back({{row, row, row}, own.expansion, own.density, 0, own.material});
      }
      number = twin->second;
    });
    return any_immersed(model, grains);
  };
  return std::visit(merge, model.phase_of_voxel);
}

}  // namespace feconv::analyses
