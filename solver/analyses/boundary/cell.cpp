#include "solver/analyses/boundary/cell.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "solver/analyses/boundary/places.hpp"
#include "solver/analyses/boundary/support_set.hpp"
#include "solver/analyses/specimen/fluids.hpp"
#include "solver/analyses/specimen/outline.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

constexpr Index voxels_for_a_mean = 1024;

/// The components that the faces across an axis hold.
std::uint8_t held_on_faces(CellBoundary boundary, int face_axis, int component) {
  if (boundary == CellBoundary::kinematic) return all_components;
  const bool sheared = component >= 3 && component < 6 && face_axis != component - 3;
  if (!sheared) return component_bit(face_axis);
  // Mixed conditions (Pahr and Zysset 2008) make each face a mirror, about which this shear is antisymmetric.
  // Direct mechanics (van Rietbergen and others 1996) holds the two components in the plane of the shear.
  return all_components ^ component_bit(boundary == CellBoundary::mixed ? face_axis : component - 3);
}

Supports face_supports(const VoxelRuns& voxels, CellBoundary boundary, int component) {
  std::vector<NamedSupport> faces;
  for (int side = 0; side < 6; ++side) {
    if (voxels.periodic()[side / 2]) continue;
    faces.push_back(
        {{}, nodes_on_face(voxels, {side / 2, side % 2 == 1}), held_on_faces(boundary, side / 2, component)});
  }
  return merge_supports(faces);
}

}  // namespace

Periodic periodic_axes(CellBoundary boundary, const Index3& size) {
  Periodic periodic{};
  for (int axis = 0; axis < 3; ++axis)
    periodic[axis] =
        boundary == CellBoundary::periodic || (size[axis] == 1 && boundary != CellBoundary::mixed);
  return periodic;
}

void keep_cell_pieces(Specimen& specimen, CellBoundary boundary) {
  const ConnectedVoxels& matter = specimen.matter();
  std::vector<bool> loaded = pieces_touching(matter, face_supports(matter.voxels, boundary, 0).nodes);
  for (Index piece = 0; piece < matter.pieces.count(); ++piece)
    loaded[piece] = loaded[piece] || !matter.pieces.periods[piece].empty();
  std::string if_none =
      boundary == CellBoundary::periodic
          ? "No piece of the solid joins up with its own periodic copy, so the cell has no stiffness. Check "
            "the materials' labels, crop any empty margin, or use 'boundary: kinematic' or 'mixed'."
          : "No piece of the solid touches a face of the box, so the sample has no stiffness. Crop the image "
            "to the sample, or check the materials' labels.";
  if (specimen.ranks().all(std::ranges::count(loaded, true) == 0)) {
    if (const std::string advice = advice_on_core(specimen); !advice.empty()) if_none += " " + advice;
  }
  specimen.immerse_grains();
  specimen.keep_pieces(loaded, if_none);
}

Supports cell_supports(const Specimen& specimen, CellBoundary boundary, int component) {
  Supports supports = face_supports(specimen.matter().voxels, boundary, component);
  seal_pores(specimen.model(), supports);
  return supports;
}

std::string advice_on_core(const Specimen& specimen) {
  const std::optional<VoxelBox> box = box_inside_core(specimen.matter().voxels);
  if (!box) return {};
  const Index3 size{box->end[0] - box->begin[0], box->end[1] - box->begin[1], box->end[2] - box->begin[2]};
  return fmt::format(
      "The sample does not fill its box, so it is no cell of its material: the void around it counts as "
      "pores. The largest box inside it is 'crop: {{from: [{}], size: [{}]}}', in the voxels that are "
      "solved.",
      fmt::join(box->begin, ", "), fmt::join(size, ", "));
}

Vector6 mean_expansion(const Specimen& specimen) {
  const std::vector<Index3> sample = specimen.matter().voxels.sample(voxels_for_a_mean);
  const double weight = ratio(1, specimen.ranks().sum(std::ssize(sample)));
  Vector6 mean{};
  for (const Index3& voxel : sample) {
    for (int i = 0; i < 6; ++i) mean[i] += weight * phase_at(specimen.model(), voxel).expansion[i];
  }
  specimen.ranks().add_up(mean);
  return mean;
}

// The scale is the solid's harmonic mean, so that the true stiffness of a soft matrix around far stiffer
// particles is not taken for noise.
double stiffness_noise(const Specimen& specimen, const SolverOptions& options) {
  const std::vector<Index3> sample = specimen.matter().voxels.sample(voxels_for_a_mean);
  const double weight = ratio(1, specimen.ranks().sum(std::ssize(sample)));
  double compliance = 0;
  for (const Index3& voxel : sample) {
    const Phase& phase = phase_at(specimen.model(), voxel);
    double largest = 0;
    for (int i = 0; i < 6; ++i) largest = std::max(largest, phase.stiffness[i][i]);
    compliance += weight * phase.share / (largest * modulus_at(specimen.model(), voxel));
  }
  const double rounding = options.precision == Precision::single_precision ? 1e-5 : 1e-12;
  return std::max(options.tolerance, rounding) *
         ratio(specimen.kept_voxels(), product(specimen.model().size)) / specimen.ranks().sum(compliance);
}

std::vector<bool> crossing_pieces(const ConnectedVoxels& matter, int axis) {
  std::vector<bool> crossing;
  if (matter.voxels.periodic()[axis]) {
    for (const std::vector<CellShift>& periods : matter.pieces.periods)
      crossing.push_back(
          std::ranges::any_of(periods, [axis](const CellShift& period) { return period.steps[axis] != 0; }));
    return crossing;
  }
  crossing = pieces_touching(matter, nodes_on_face(matter.voxels, {axis, false}));
  const std::vector<bool> upper = pieces_touching(matter, nodes_on_face(matter.voxels, {axis, true}));
  for (std::size_t piece = 0; piece < upper.size(); ++piece)
    crossing[piece] = crossing[piece] && upper[piece];
  return crossing;
}

}  // namespace feconv::analyses
