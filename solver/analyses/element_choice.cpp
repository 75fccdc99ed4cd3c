#include "solver/analyses/element_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "solver/analyses/specimen/vectors.hpp"
#include "solver/analyses/specimen/voxel_labels.hpp"
#include "solver/elasticity.hpp"

namespace feconv::analyses {
namespace {

/// Above this Poisson's ratio, full integration is noticeably too stiff against a change of shape.
constexpr double locking_poisson = 0.4;
/// Scans and curved shapes have over half of their faces on treads, and beams and square lattices next to
/// none.
constexpr double least_staircase_share = 0.3;
/// The most voxels across a tread.
constexpr Index widest_tread = 4;
/// An image up to this thick is a plate or a beam, whose sides are the box's faces. Any other box is only a
/// cut through the sample, and says nothing of its shape.
constexpr Index thickest_plate = 8;

/// A face of a solid voxel, behind which lies something else.
struct SurfaceFace {
  Index3 voxel;
  int axis;
  /// The step along the axis to the voxel behind it.
  Index step;
  Index label;
  Index label_behind;
};

Index3 stepped(Index3 voxel, int axis, Index step) {
  voxel[axis] += step;
  return voxel;
}

/// The faces of some of the solid's voxels, at the original image's size.
std::vector<SurfaceFace> sample_surface(const Specimen& specimen, Index refinement, LabelBy by) {
  const Model& model = specimen.model();
  std::vector<SurfaceFace> faces;
  std::vector<Index3> voxels;
  for (const Index3& voxel : model.ranks.joined(specimen.solid().sample(2048))) {
    for (int side = 0; side < 6; ++side) {
      faces.push_back({voxel, side / 2, side % 2 == 0 ? -refinement : refinement, 0, 0});
      voxels.insert(voxels.end(), {voxel, stepped(voxel, side / 2, faces.back().step)});
    }
  }
  const std::vector<Index> labels = labels_at(model, voxels, by);
  for (std::size_t k = 0; k < faces.size(); ++k) {
    faces[k].label = labels[2 * k];
    faces[k].label_behind = labels[2 * k + 1];
  }
  std::erase_if(faces, [&](const SurfaceFace& face) {
    return face.label == face.label_behind ||
           (face.label_behind == outside_box && model.size[face.axis] > thickest_plate * refinement);
  });
  return faces;
}

/// How far a flat surface goes on from a face, and whether it then steps up (+1), down (-1) or neither.
/// `labels` has those of the pairs of voxels that lie that way.
std::pair<Index, int> follow_surface(const SurfaceFace& face, const Index* labels) {
  for (Index distance = 0; distance < widest_tread; ++distance, labels += 2) {
    if (labels[0] == face.label && labels[1] == face.label_behind) continue;
    if (labels[0] == outside_box) break;
    return {distance, labels[1] == face.label ? 1 : -1};
  }
  return {widest_tread, 0};
}

/// The share of the surface that lies on the treads of a staircase: narrow strips, with a step up on one side
/// and a step down on the other. That is how voxels render a slope.
double staircase_share(const Specimen& specimen, Index refinement, LabelBy by) {
  const std::vector<SurfaceFace> faces = sample_surface(specimen, refinement, by);
  std::vector<Index3> voxels;
  for (const SurfaceFace& face : faces) {
    for (int way = 0; way < 4; ++way) {
      for (Index distance = 1; distance <= widest_tread; ++distance) {
        const Index3 voxel = stepped(face.voxel, (face.axis + 1 + way / 2) % 3,
                                     (way % 2 == 0 ? -distance : distance) * refinement);
        voxels.insert(voxels.end(), {voxel, stepped(voxel, face.axis, face.step)});
      }
    }
  }
  const std::vector<Index> labels = labels_at(specimen.model(), voxels, by);
  Index treads = 0;
  for (Index k = 0; k < std::ssize(faces); ++k) {
    const auto is_tread = [&](Index way) {
      const auto [before, first_step] = follow_surface(faces[k], &labels[2 * widest_tread * (4 * k + way)]);
      const auto [after, last_step] = follow_surface(faces[k], &labels[2 * widest_tread * (4 * k + way + 1)]);
      return first_step * last_step < 0 && before + after < widest_tread;
    };
    treads += is_tread(0) || is_tread(2) ? 1 : 0;
  }
  return faces.empty() ? 0 : ratio(treads, std::ssize(faces));
}

}  // namespace

const Material* solid_with_poisson_above(const Specimen& specimen, double limit) {
  for (const Material* solid : specimen.solids()) {
    const Matrix6 stiffness = solid->stiffness.value_or(Matrix6{});
    const double bulk = voigt_bulk(stiffness);
    const double shear = voigt_shear(stiffness);
    if ((3 * bulk - 2 * shear) / (6 * bulk + 2 * shear) > limit + 1e-9) return solid;
  }
  return nullptr;
}

std::optional<std::string> sign_of_scan(const Specimen& specimen) {
  if (specimen.model().has_cut_voxels()) return {};
  if (!specimen.model().modulus_of_voxel.empty()) return "grey values mark a scan";
  const Index refinement = specimen.image().refinement;
  double share = staircase_share(specimen, refinement, LabelBy::material);
  // Grains count as if each had an entry of its own. Fibres that turn from voxel to voxel would hide all
  // else.
  if (std::ranges::any_of(specimen.solids(),
                          [](const Material* solid) { return !solid->orientation.empty(); }))
    share = std::max(share, staircase_share(specimen, refinement, LabelBy::grain));
  if (share < least_staircase_share) return {};
  return fmt::format("{:.0f} % of the surface is a staircase, as in a scan", 100 * share);
}

ElementChoice choose_element(const Specimen& specimen) {
  if (const Material* locking = solid_with_poisson_above(specimen, locking_poisson)) {
    return {Formulation::hybrid,
            fmt::format("'{}' has a Poisson's ratio above {}", locking->name, locking_poisson)};
  }
  if (std::optional<std::string> sign = sign_of_scan(specimen)) return {Formulation::full, std::move(*sign)};
  return {Formulation::hybrid, specimen.model().has_cut_voxels() ? "cut voxels count by their share"
                                                                 : "the voxels are the exact geometry"};
}

}  // namespace feconv::analyses
