#include "meshes/surfaces/part.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "meshes/readers/format.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/surfaces/sample_solid.hpp"
#include "meshes/surfaces/stl_file.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

/// The voxels along the longest edge that `accuracy` starts with, at least.
constexpr double least_size = 32;
/// A narrower gap may hold no voxel that is all void.
constexpr double voxels_across_gap = 2;

void check_part_keys(const MeshSource& source) {
  refuse_foreign_keys(source, {.name = "an STL part"});
  if (source.spacing && source.part_size)
    refuse("mesh.spacing and mesh.size both say how large the part's voxels are. Give one of them.");
  if (!source.spacing && !source.part_size && !source.refined_to_accuracy) {
    refuse(
        "an STL part needs mesh.spacing, a voxel's edge in the file's unit, or mesh.size, the number of "
        "voxels along its longest edge. Give one of them.");
  }
}

/// Empty if the config leaves it open.
std::optional<SurfacePoint> spacing_asked_for(const MeshSource& source, const SurfaceBox& box) {
  if (source.spacing) return SurfacePoint(source.spacing->data());
  if (!source.part_size) return std::nullopt;
  return SurfacePoint::Constant(box.sizes().maxCoeff() / static_cast<double>(*source.part_size));
}

/// It does not depend on `refine`, so a part is accepted at all of a study's levels or at none.
double widest_hole(const MeshSource& source, const SurfaceBox& box) {
  const double of_part = box.sizes().maxCoeff() / 100;
  const std::optional<SurfacePoint> spacing = spacing_asked_for(source, box);
  return spacing ? std::min(of_part, spacing->minCoeff() / 2) : of_part;
}

/// That which voxels of this `spacing` close, once they are refined or coarsened.
double widest_closed_gap(const MeshSource& source, const SurfacePoint& spacing) {
  // Refining whole voxels shows no more of the part.
  const bool made_anew = source.voxels != Voxels::whole || source.refined_to_accuracy;
  return voxels_across_gap * spacing.maxCoeff() * static_cast<double>(source.coarsen) /
         static_cast<double>(made_anew ? source.refine : 1);
}

/// The coarsest grid that shows the part's thin features, if that leaves room to refine it.
SurfacePoint starting_spacing(const Solid& solid) {
  constexpr double across_shortest_edge = 4;
  constexpr double across_wall = 2;
  constexpr double most_voxels = 1 << 21;
  const SurfacePoint edges = solid.box.sizes();
  const double wanted = std::min(edges.minCoeff() / across_shortest_edge, solid.mean_wall / across_wall);
  const double affordable = std::cbrt(edges.prod() / most_voxels);
  const double size = std::max(least_size, std::round(edges.maxCoeff() / std::max(wanted, affordable)));
  return SurfacePoint::Constant(edges.maxCoeff() / size);
}

/// The grid is flush with the part at both ends of each axis. A last layer that is hardly filled would be a
/// soft one under a plate, and a unit cell would not meet its neighbour.
ImagePart fit_grid(const Solid& solid, const SurfacePoint& spacing) {
  const SurfacePoint edges = solid.box.sizes();
  ImagePart blank{.spacing_source = SpacingSource::config, .warnings = solid.warnings};
  for (int axis = 0; axis < 3; ++axis) {
    const double count = std::max(1.0, std::round(edges[axis] / spacing[axis]));
    if (count > static_cast<double>(max_extent)) {
      refuse(
          "the part measures {:.6g}, which is {:.0f} voxels of {:.6g}, and an axis has at most {}. "
          "Ask for larger voxels. Their spacing is in the file's own unit.",
          edges[axis], count, spacing[axis], max_extent);
    }
    const bool fits = std::abs(count * spacing[axis] - edges[axis]) <= solid.rounding.maxCoeff();
    blank.whole_size[axis] = static_cast<Index>(count);
    blank.image.spacing[axis] = fits ? spacing[axis] : edges[axis] / count;
    blank.image.origin[axis] = solid.box.min()[axis];
  }
  return blank;
}

void warn_of_grid(const Solid& solid, const std::optional<SurfacePoint>& asked_for, ImagePart& blank) {
  const SurfacePoint spacing(blank.image.spacing.data());
  if (asked_for && (spacing.array() / asked_for->array() - 1).abs().maxCoeff() > 0.03) {
    blank.warnings.push_back(
        fmt::format("the part measures {}, so for whole voxels to fill it their spacing is {}, not {}.",
                    describe(SurfacePoint(solid.box.sizes())), describe(spacing), describe(*asked_for)));
  }
  if ((solid.rounding.array() > 0.05 * spacing.array()).any()) {
    blank.warnings.push_back(
        fmt::format("the part lies so far from the origin that its coordinates are good only to about "
                    "{:.2g}, which shows in its voxels. Move it to the origin before exporting.",
                    solid.rounding.maxCoeff()));
  }
}

void mind_clearance(const MeshSource& source, const Clearance& gap, StlPart& part) {
  const double closed = widest_closed_gap(source, SurfacePoint(part.blank.image.spacing.data()));
  // Rounding must not ask for finer voxels than the warning does.
  part.resolving_factor = std::llround(std::ceil(0.98 * closed / gap.width));
  if (part.resolving_factor <= 1) return;
  part.blank.warnings.push_back(fmt::format(
      "the part has a gap of {:.3g} around {}, which voxels of this size close, so it may be far too stiff. "
      "Use a spacing of {:.3g} or less. If its faces are meant to be joined, let them touch.",
      gap.width, describe(gap.place), gap.width / voxels_across_gap));
}

}  // namespace

StlPart read_part(const MeshSource& source) {
  return naming_the_file(source.file, [&] {
    check_part_keys(source);
    check_readable(source.file);
    TriangleSurface surface = read_stl(source.file);
    const SurfaceBox box = surface.box();
    const SurfacePoint coarsest =
        spacing_asked_for(source, box).value_or(SurfacePoint::Constant(box.sizes().maxCoeff() / least_size));
    // Fitting the grid to the part widens a voxel by up to a half.
    const auto solid = std::make_shared<const Solid>(solid_within(
        std::move(surface), widest_hole(source, box), widest_closed_gap(source, 1.5 * coarsest)));
    const std::optional<SurfacePoint> asked_for = spacing_asked_for(source, solid->box);
    StlPart part{.blank = fit_grid(*solid, asked_for.value_or(starting_spacing(*solid)))};
    warn_of_grid(*solid, asked_for, part.blank);
    if (solid->clearance) mind_clearance(source, *solid->clearance, part);
    for (std::string& warning : part.blank.warnings) warning.insert(0, source.file.string() + ": ");
    part.shape.sample =
        [solid, size = part.blank.whole_size, voxels = source.voxels.value_or(Voxels::partial)](
            const SampleGrid& grid, Image& image) { sample_solid(*solid, size, voxels, grid, image); };
    return part;
  });
}

}  // namespace feconv
