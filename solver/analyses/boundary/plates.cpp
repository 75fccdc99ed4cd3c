#include "solver/analyses/boundary/plates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/errors.hpp"
#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/boundary/places.hpp"
#include "solver/analyses/boundary/walls.hpp"
#include "solver/analyses/specimen/gauge.hpp"
#include "solver/analyses/specimen/slabs.hpp"

namespace feconv::analyses {
namespace {

/// A plate that touches less than this share of the solid's mean cross-section gets a warning.
constexpr double least_contact = 0.2;

void keep_joining_pieces(Specimen& specimen, const MechanicalTest& test, std::vector<NamedSupport>& plates,
                         std::vector<std::string>& warnings) {
  std::vector<bool> joining = pieces_touching(specimen.matter(), plates[Plates::lower].nodes);
  const std::vector<bool> on_upper = pieces_touching(specimen.matter(), plates[Plates::upper].nodes);
  for (std::size_t piece = 0; piece < joining.size(); ++piece)
    joining[piece] = joining[piece] && on_upper[piece];
  const std::string none_joins = fmt::format(
      "No piece of the solid joins the two plates along {}; voxels that share only an edge or a corner do "
      "not count as joined. Check the materials' labels, the axis and the plates.",
      axis_name(test.axis));
  std::vector<Index> held;
  std::ranges::set_union(plates[Plates::lower].nodes, plates[Plates::upper].nodes, std::back_inserter(held));
  specimen.immerse_grains(held);
  specimen.keep_pieces(joining, none_joins);
  if (specimen.ranks().all(std::ranges::count(joining, true) == 0)) {
    if (test.drive == TestDrive::force) throw InputError(none_joins);
    warnings.push_back(none_joins);
  }
  for (NamedSupport& plate : plates) plate.nodes = corners_among(specimen.matter().voxels, plate.nodes);
}

/// A column along z may have nodes of the plate on several ranks. Only the rank nearest the other plate keeps
/// its entry.
void drop_outer_ends(const Communicator& ranks, bool is_upper, std::vector<Index>& innermost) {
  std::vector<std::uint8_t> reached(innermost.size());
  std::ranges::transform(innermost, reached.begin(), [](Index height) { return height >= 0; });
  const std::vector<std::uint8_t> further_in = flags_of_nearer_ranks(ranks, !is_upper, std::move(reached));
  for (std::size_t column = 0; column < innermost.size(); ++column) {
    if (further_in[column] != 0) innermost[column] = -1;
  }
}

/// The mean index of the side of a plate that faces the other one: of its innermost node in each column.
double inner_side(const std::vector<Index>& nodes, const Model& model, int axis, bool is_upper) {
  const Index3 counts = model.nodes();
  Index3 cross_section = counts;
  cross_section[axis] = 1;
  std::vector<Index> innermost(product(cross_section), -1);
  for (const Index number : nodes) {  // They ascend, so they do within a column.
    Index3 node = point_at(number, counts);
    if (!model.owns_plane(node[2])) continue;
    const Index height = std::exchange(node[axis], 0);
    Index& inner = innermost[flat_index(node, cross_section)];
    if (inner < 0 || !is_upper) inner = height;
  }
  if (axis == 2) drop_outer_ends(model.ranks, is_upper, innermost);
  Index columns = 0;
  Index sum = 0;
  for (const Index height : innermost) {
    columns += height >= 0 ? 1 : 0;
    sum += std::max<Index>(height, 0);
  }
  columns = model.ranks.sum(columns);
  return ratio(model.ranks.sum(sum), columns);
}

Outline outline_between(const Specimen& specimen, const MechanicalTest& test,
                        const std::vector<NamedSupport>& plates, FillerLimits fillers) {
  const Model& model = specimen.model();
  const auto layer = [&](std::size_t plate) {
    return std::lround(inner_side(plates[plate].nodes, model, test.axis, plate == Plates::upper));
  };
  Interval layers{layer(Plates::lower), layer(Plates::upper)};
  if (layers.length() == 0) layers = {0, model.size[test.axis]};
  for (const Phase& phase : model.phases) {
    // A sleeve seals a fluid in, which then carries load.
    if (phase.is_fluid() && test.kind == TestKind::confined) fillers[phase.material] = 0;
  }
  return gauge_outline(specimen, test.axis, layers, std::move(fillers));
}

/// The area of a plate as it is seen along an axis: of the voxel faces that have all their corners in it. It
/// is counted no further than to what is `enough`.
double seen_area(const std::vector<Index>& nodes, const Model& model, int axis, double enough) {
  const Index3 counts = model.nodes();
  Index3 cross_section = model.size;
  cross_section[axis] = 1;
  std::vector<Index> seen(product(cross_section));
  double own_faces = 0;
  for (const Index number : nodes) {
    if (face_area(model, axis) * own_faces >= enough) break;
    Index3 column = point_at(number, counts);
    const Index plane = std::exchange(column[axis], 0);
    if (column[(axis + 1) % 3] == model.size[(axis + 1) % 3] ||
        column[(axis + 2) % 3] == model.size[(axis + 2) % 3])
      continue;
    Index& flag = seen[flat_index(column, cross_section)];
    const auto in_plate = [&](Index corner) { return std::ranges::binary_search(nodes, corner); };
    if (flag != 0 || !std::ranges::all_of(Facet{column, axis, plane}.corners(counts), in_plate)) continue;
    flag = 1;
    ++own_faces;
  }
  model.ranks.add_up(seen);
  return face_area(model, axis) * static_cast<double>(std::ssize(seen) - std::ranges::count(seen, 0));
}

void warn_of_contact(const Specimen& specimen, const NamedSupport& plate, const Face& side,
                     std::vector<std::string>& warnings) {
  const Model& model = specimen.model();
  const VoxelBox box = bounding_box(specimen.matter().voxels);
  const double cross_section =
      face_area(model, side.axis) * ratio(specimen.kept_voxels(), box.end[side.axis] - box.begin[side.axis]);
  const double enough = least_contact * cross_section;
  double contact = 0;
  // A plate may also grip the specimen's side.
  for (int turn = 0; turn < 3 && contact < enough; ++turn)
    contact = std::max(contact, seen_area(plate.nodes, model, (side.axis + turn) % 3, enough));
  if (contact >= enough) return;
  warnings.push_back(
      fmt::format("The {} plate touches very little solid: {:.2g} % of its mean cross-section. The result "
                  "mostly measures that contact. Crop the image to a flat end, or place the plate with "
                  "{{surface: {}, depth: ...}}.",
                  plate.name, 100 * contact / cross_section, face_name(side)));
}

}  // namespace

Plates::Plates(Specimen& specimen, const MechanicalTest& test, std::vector<std::string>& warnings)
    : model_(&specimen.model()) {
  std::vector<NamedSupport> named;
  for (const bool is_upper : {false, true}) {
    const std::string name = is_upper ? "upper" : "lower";
    const std::string title = fmt::format("The {} plate", name);
    const Where where = (is_upper ? test.upper : test.lower).value_or(Face{test.axis, is_upper});
    const bool bonded = (is_upper ? test.ends.upper : test.ends.lower) == TestEnds::bonded;
    named.push_back({name, nodes_at(specimen, Reach::matter, where, title),
                     bonded ? all_components : component_bit(test.axis)});
    spreads_.emplace_back(specimen, where, title, named.back().nodes);
  }
  fillers_ = find_fillers(*model_, specimen.materials(), [&](const ConnectedVoxels& stiff) {
    return joins(stiff, named[lower].nodes, named[upper].nodes);
  });
  const Outline outline = outline_between(specimen, test, named, fillers_);
  keep_joining_pieces(specimen, test, named, warnings);
  for (Spread& spread : spreads_) spread.keep_on(specimen.matter().voxels);
  const std::optional<Vector3>& masked = specimen.image().mask_areas;
  area_ = masked ? (*masked)[test.axis] : face_area(*model_, test.axis) * gauge_area(*model_, outline);
  if (test.kind == TestKind::confined)
    std::ranges::move(confining_walls(specimen, outline, warnings), std::back_inserter(named));
  set_ = SupportSet(std::move(named));
  const auto taken = [](const SupportSet::SupportedNode& node) { return node.owned == 0; };
  if (specimen.ranks().any(std::ranges::any_of(set_.nodes_of(upper), taken))) {
    throw InputError(
        "The lower and the upper plate share nodes, which cannot move with both. Put the plates apart.");
  }

  for (const std::size_t plate : {lower, upper}) {
    const NamedSupport& support = set_.named()[plate];
    heights_[plate] =
        inner_side(support.nodes, *model_, test.axis, plate == upper) * model_->spacing[test.axis];
    warn_of_contact(specimen, support, {test.axis, plate == upper}, warnings);
  }
  if (length() <= 0) {
    throw InputError(
        fmt::format("The upper plate does not lie above the lower one along {}. Exchange 'lower' and "
                    "'upper', or change 'axis'.",
                    axis_name(test.axis)));
  }
}

std::vector<Vector3> Plates::displacements(std::size_t plate, const RigidMotion& motion) const {
  const NamedSupport& support = set_.named()[plate];
  const Index3 counts = model_->nodes();
  std::vector<Vector3> values;
  values.reserve(support.nodes.size());
  for (const Index node : support.nodes) {
    Vector3& value = values.emplace_back(motion.at(position_of(point_at(node, counts), model_->spacing)));
    for (int c = 0; c < 3; ++c) value[c] = has_component(support.components, c) ? value[c] : 0;
  }
  return values;
}

Load Plates::load(std::string name, const RigidMotion& motion) const {
  Load moved{.name = std::move(name), .displacements = std::vector<Vector3>(set_.supports().nodes.size())};
  const std::vector<Vector3> values = displacements(upper, motion);
  for (std::size_t i = 0; i < values.size(); ++i)
    moved.displacements[set_.nodes_of(upper)[i].entry] = values[i];
  return moved;
}

double Plates::work(const std::vector<Vector3>& reactions, const RigidMotion& motion) const {
  const std::vector<Vector3> values = displacements(upper, motion);
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    sum += dot(reactions[set_.nodes_of(upper)[i].entry], values[i]);
  return model_->ranks.sum(sum);
}

}  // namespace feconv::analyses
