// Which of an image's voxels give a tested specimen its cross-section.
#pragma once

#include "solver/analyses/specimen/fillers.hpp"
#include "solver/analyses/specimen/outline.hpp"
#include "solver/analyses/specimen/specimen.hpp"

namespace feconv::analyses {

/// The outline of what lies in the `layers` between two plates, before any piece is removed. It leaves out
/// tiny pieces, end caps, and the `fillers` around a structure that is mostly one piece. Collective.
Outline gauge_outline(const Specimen& specimen, int axis, const Interval& layers, FillerLimits fillers);

/// A column of voxels along an outline's axis, just inside or outside its edge.
struct RimColumn {
  Index3 first{};
  bool inside = false;
  /// The largest in it.
  double share = 0;
};

/// None, unless the model has cut voxels and the outline leaves some of the box out. Collective.
std::vector<RimColumn> rim_columns(const Model& model, const Outline& outline);

/// Its area in voxel faces. At its rim, a column of cut voxels counts by the largest share in it. Collective.
double gauge_area(const Model& model, const Outline& outline);

}  // namespace feconv::analyses
