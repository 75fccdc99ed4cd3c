#include "solver/analyses/boundary/walls.hpp"

#include <fmt/format.h>

#include "solver/analyses/boundary/places.hpp"
#include "solver/analyses/specimen/gauge.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// A wall touches as large a share of solid as any cut through the specimen does. Under this part of that,
/// the specimen is not a prism.
constexpr double least_wall_contact = 0.5;

/// The faces of the voxels that lie at one end of the outline's `lines`.
Facets wall_facets(const VoxelRuns& voxels, int axis, const std::vector<Interval>& lines, const Face& side) {
  Facets wall;
  for (Index line = 0; line < std::ssize(lines); ++line) {
    Index3 voxel{};
    voxel[3 - axis - side.axis] = line;
    voxel[side.axis] = side.upper ? lines[line].end - 1 : lines[line].begin;
    for (; lines[line].length() > 0 && voxel[axis] < voxels.size()[axis]; ++voxel[axis]) {
      if (voxels.slab().holds(voxel[2]) && voxels.contains(voxel))
        wall.push_back({voxel, side.axis, side.upper ? lines[line].end : lines[line].begin});
    }
  }
  return wall;
}

/// The sleeve passes through the rim's cut voxels. They would be a soft lining if it held only their outer
/// faces, so this adds both faces of those on one side.
void add_cut_voxels(const VoxelRuns& voxels, int axis, std::span<const RimColumn> rim, const Face& side,
                    Facets& wall) {
  if (rim.empty()) return;
  const auto position = [&](const RimColumn& column) { return column.first[side.axis]; };
  const auto [least, most] = std::ranges::minmax(rim, {}, position);
  for (const RimColumn& column : rim) {
    const bool upper = 2 * position(column) > position(least) + position(most);
    if (column.share >= 1 || column.share == 0 || upper != side.upper) continue;
    for (Index3 voxel = column.first; voxel[axis] < voxels.size()[axis]; ++voxel[axis]) {
      if (!voxels.slab().holds(voxel[2]) || !voxels.contains(voxel)) continue;
      wall.push_back({voxel, side.axis, position(column)});
      wall.push_back({voxel, side.axis, position(column) + 1});
    }
  }
}

}  // namespace

std::vector<NamedSupport> confining_walls(const Specimen& specimen, const Outline& outline,
                                          std::vector<std::string>& warnings) {
  const Model& model = specimen.model();
  std::vector<NamedSupport> walls;
  const std::vector<RimColumn> rim = rim_columns(model, outline);
  Index touching = 0;
  Index perimeter = 0;
  for (const int across : {outline.column_axis(), outline.row_axis()}) {
    if (model.periodic[across]) continue;
    const std::vector<Interval> lines = outline.lines(across, model.size);
    for (const Face side : {Face{across, false}, Face{across, true}}) {
      Facets wall = wall_facets(specimen.matter().voxels, outline.axis, lines, side);
      touching += model.ranks.sum(std::ssize(wall));
      add_cut_voxels(specimen.matter().voxels, outline.axis, rim, side, wall);
      walls.push_back({face_name(side), nodes_of(wall, model), component_bit(across)});
      perimeter += std::ranges::count_if(lines, [](const Interval& line) { return line.length() > 0; });
    }
  }
  const Index inside = std::min(specimen.kept_voxels(), outline.columns() * model.size[outline.axis]);
  const double contact = ratio(touching, perimeter) / ratio(inside, outline.columns());
  if (!outline.fills(model.size) && contact < least_wall_contact) {
    warnings.push_back(
        fmt::format("The walls touch only {:.0f} % as much solid as they would on a straight, convex sample, "
                    "so this one is hardly confined. Crop or mask it to such a shape.",
                    100 * contact));
  }
  return walls;
}

}  // namespace feconv::analyses
