#include "solver/analyses/boundary/places.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "kernels/errors.hpp"
#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// In voxels. A node this near to a cylinder or a plane lies on it.
constexpr double on_surface = 1e-6;

std::string triple_text(const Index3& at) { return fmt::format("[{}, {}, {}]", at[0], at[1], at[2]); }

void check_box(const NodeBox& box, const Index3& size, const std::string& subject) {
  for (int axis = 0; axis < 3; ++axis) {
    if (box.from[axis] >= 0 && box.from[axis] <= box.to[axis] && box.to[axis] <= size[axis]) continue;
    throw InputError(
        fmt::format("{} has a box of nodes from {} to {}, but the nodes run from [0, 0, 0] to {}. Give "
                    "indices in that range, with 'from' no greater than 'to'.",
                    subject, triple_text(box.from), triple_text(box.to), triple_text(size)));
  }
}

[[noreturn]] void refuse_empty_place(const Specimen& specimen, const VoxelRuns& voxels, const Where& where,
                                     const std::string& subject) {
  std::string cause;
  if (const auto* box = std::get_if<NodeBox>(&where)) {
    cause = fmt::format("there is none in the box of nodes from {} to {}. Move or widen the box",
                        triple_text(box->from), triple_text(box->to));
  } else if (const auto* nodes = std::get_if<MaterialNodes>(&where)) {
    cause = fmt::format("the material '{}' is void, or no voxel has it. Check its labels", nodes->material);
  } else if (const auto* regions = std::get_if<RegionNodes>(&where)) {
    cause = fmt::format("the region {} is void, or no voxel has it", fmt::join(regions->regions, ", "));
  } else if (std::holds_alternative<Face>(where) || std::holds_alternative<Surface>(where)) {
    const Face side =
        std::holds_alternative<Face>(where) ? std::get<Face>(where) : std::get<Surface>(where).side;
    const std::optional<VoxelRuns> firm = specimen.without_slivers();
    const Index gap = gap_before(firm ? *firm : voxels, side);
    cause = fmt::format(
        "the solid stops {0} voxel{1} short of {2}. Crop the image, or use {{surface: {2}, depth: {0}}}", gap,
        gap == 1 ? "" : "s", face_name(side));
  } else {
    cause = fmt::format("no node lies there. Lengths count from the lower corner of the box, which is {:.6g}",
                        fmt::join(position_of(voxels.size(), specimen.model().spacing), " x "));
  }
  throw InputError(fmt::format("{} touches no {}: {}.", subject,
                               specimen.model().physics == Physics::conduction ? "conductor" : "solid",
                               cause));
}

/// How much a place is likely to hold, from a surface's few nodes to nearly all.
int breadth(const Where& where) {
  if (const auto* combination = std::get_if<Combination>(&where)) {
    if (combination->kind == Combination::Kind::none || combination->parts.empty()) return 3;
    const auto [least, most] = std::ranges::minmax_element(combination->parts, {}, breadth);
    return breadth(combination->kind == Combination::Kind::all ? *least : *most);
  }
  if (std::holds_alternative<Cylinder>(where) || std::holds_alternative<HalfSpace>(where)) return 2;
  return std::holds_alternative<Face>(where) || std::holds_alternative<Surface>(where) ? 0 : 1;
}

/// Whether a place holds a node or a facet, given its nodes and its centre.
using PlaceTest = std::function<bool(std::span<const Index> nodes, const Vector3& centre)>;

/// Finds places among some of a specimen's voxels. What it finds may be empty.
class PlaceFinder {
 public:
  PlaceFinder(const Specimen& specimen, const VoxelRuns& voxels, const std::string& subject)
      : specimen_(specimen), voxels_(voxels), subject_(subject), spacing_(specimen.model().spacing) {}

  [[nodiscard]] std::vector<Index> nodes(const Where& where) const {
    if (const auto* face = std::get_if<Face>(&where)) return nodes_on_face(voxels_, *face);
    if (const auto* box = std::get_if<NodeBox>(&where)) {
      check_box(*box, voxels_.size(), subject_);
      return nodes_in_box(voxels_, box->from, box->to);
    }
    if (const auto* combination = std::get_if<Combination>(&where))
      return passing(candidates(*combination), where);
    if (const std::optional<NodeBox> box = box_around(where)) return passing(nodes(*box), where);
    if (const std::optional<Facets> surface = facets(where)) return nodes_of(*surface, specimen_.model());
    return nodes_in_box(voxels_named(where), {}, voxels_.size());
  }

  /// It has no value if the place is of a kind that has no area.
  [[nodiscard]] std::optional<Facets> facets(const Where& where) const {
    if (const auto* face = std::get_if<Face>(&where)) return with_shares(first_seen(voxels_, *face, 0, 0));
    if (const auto* surface = std::get_if<Surface>(&where)) {
      const std::optional<VoxelRuns> firm = specimen_.without_slivers();
      return first_seen(firm ? *firm : voxels_, surface->side, 0, surface->depth);
    }
    if (const auto* box = std::get_if<NodeBox>(&where)) {
      check_box(*box, voxels_.size(), subject_);
      return with_shares(facets_in_flat_box(voxels_, *box));
    }
    if (const auto* combination = std::get_if<Combination>(&where)) {
      if (combination->kind == Combination::Kind::none) return {};
      return combination->kind == Combination::Kind::all ? common_facets(combination->parts)
                                                         : joined_facets(combination->parts);
    }
    std::optional<Face> end;
    if (const auto* material = std::get_if<MaterialNodes>(&where)) end = material->end;
    if (const auto* regions = std::get_if<RegionNodes>(&where)) end = regions->end;
    if (!end) return {};
    const VoxelRuns named = voxels_named(where);
    const Index gap = gap_before(named, *end);
    return first_seen(named, *end, gap, gap);
  }

 private:
  /// Those of a material, or of regions.
  [[nodiscard]] VoxelRuns voxels_named(const Where& where) const {
    if (const auto* regions = std::get_if<RegionNodes>(&where))
      return specimen_.voxels_of_regions(regions->regions, subject_);
    return specimen_.voxels_of_material(
        specimen_.material_index(std::get<MaterialNodes>(where).material, subject_));
  }

  [[nodiscard]] std::optional<Facets> with_shares(std::optional<Facets> cut) const {
    if (!cut) return cut;
    for (Facet& facet : *cut) facet.share = phase_at(specimen_.model(), facet.voxel).share;
    return cut;
  }

  /// One that holds all the nodes of a cylinder or a half-space. Other places have none.
  [[nodiscard]] std::optional<NodeBox> box_around(const Where& where) const {
    const auto* cylinder = std::get_if<Cylinder>(&where);
    const auto* half = std::get_if<HalfSpace>(&where);
    if (cylinder == nullptr && half == nullptr) return {};
    const Vector3 edges = position_of(voxels_.size(), spacing_);
    NodeBox box;
    for (int axis = 0; axis < 3; ++axis) {
      Sides<double> reach{0, edges[axis]};
      if (cylinder != nullptr && axis != cylinder->axis)
        reach = {cylinder->centre[axis] - cylinder->outer_radius,
                 cylinder->centre[axis] + cylinder->outer_radius};
      if (half != nullptr && half->normal[axis] != 0) {
        // Where the plane cuts the edge of the box that lies furthest beyond it.
        double rest = dot(half->normal, half->point);
        for (const int other : {(axis + 1) % 3, (axis + 2) % 3})
          rest -= std::max(0.0, half->normal[other] * edges[other]);
        reach[half->normal[axis] > 0 ? 0 : 1] = rest / half->normal[axis];
      }
      box.from[axis] = static_cast<Index>(std::clamp(reach[0], 0.0, edges[axis]) / spacing_[axis]);
      box.to[axis] =
          std::min(voxels_.size()[axis],
                   static_cast<Index>(std::clamp(reach[1], 0.0, edges[axis]) / spacing_[axis]) + 1);
    }
    return box;
  }

  [[nodiscard]] PlaceTest test_for(const Where& where) const {
    const double noise = on_surface * std::ranges::min(spacing_);
    if (const auto* cylinder = std::get_if<Cylinder>(&where)) {
      return [=](std::span<const Index>, const Vector3& centre) {
        Vector3 outwards = centre - cylinder->centre;
        outwards[cylinder->axis] = 0;
        return norm(outwards) >= cylinder->inner_radius - noise &&
               norm(outwards) <= cylinder->outer_radius + noise;
      };
    }
    if (const auto* half = std::get_if<HalfSpace>(&where)) {
      return [=, least = -noise * norm(half->normal)](std::span<const Index>, const Vector3& centre) {
        return dot(centre - half->point, half->normal) >= least;
      };
    }
    if (const auto* combination = std::get_if<Combination>(&where)) {
      std::vector<PlaceTest> tests;
      tests.reserve(combination->parts.size());
      for (const Where& part : combination->parts) tests.push_back(test_for(part));
      return [kind = combination->kind, tests = std::move(tests)](std::span<const Index> own,
                                                                  const Vector3& centre) {
        const auto passes = [&](const PlaceTest& test) { return test(own, centre); };
        if (kind == Combination::Kind::all) return std::ranges::all_of(tests, passes);
        return std::ranges::any_of(tests, passes) == (kind == Combination::Kind::any);
      };
    }
    return [listed = nodes(where)](std::span<const Index> own, const Vector3&) {
      return std::ranges::all_of(own, [&](Index node) { return std::ranges::binary_search(listed, node); });
    };
  }

  [[nodiscard]] std::vector<Index> passing(std::vector<Index> some, const Where& where) const {
    const PlaceTest test = test_for(where);
    const Index3 counts = voxels_.nodes();
    std::erase_if(some, [&](Index node) {
      return !test({&node, 1}, position_of(point_at(node, counts), spacing_));
    });
    return some;
  }

  /// Ascending nodes, among which are all those of the combination.
  [[nodiscard]] std::vector<Index> candidates(const Combination& combination) const {
    if (combination.kind == Combination::Kind::none || combination.parts.empty())
      return nodes_in_box(voxels_, {}, voxels_.size());
    if (combination.kind == Combination::Kind::all)
      return nodes(*std::ranges::min_element(combination.parts, {}, breadth));
    std::vector<Index> all;
    for (const Where& part : combination.parts) {
      std::vector<Index> more;
      std::ranges::set_union(all, nodes(part), std::back_inserter(more));
      all = std::move(more);
    }
    return all;
  }

  /// Those of the first part that has an area, where they lie in all the others.
  [[nodiscard]] std::optional<Facets> common_facets(const std::vector<Where>& parts) const {
    for (const Where& part : parts) {
      std::optional<Facets> common = facets(part);
      if (!common) continue;
      for (const Where& other : parts) {
        if (&other == &part) continue;
        const PlaceTest test = test_for(other);
        std::erase_if(*common, [&](const Facet& facet) {
          return !test(facet.corners(voxels_.nodes()), facet.centre(spacing_));
        });
      }
      return common;
    }
    return {};
  }

  /// All parts must have an area.
  [[nodiscard]] std::optional<Facets> joined_facets(const std::vector<Where>& parts) const {
    Facets all;
    for (const Where& part : parts) {
      const std::optional<Facets> more = facets(part);
      if (!more) return {};
      all.insert(all.end(), more->begin(), more->end());
    }
    const auto key = [](const Facet& facet) { return std::pair(facet.axis, facet.corner(0)); };
    std::ranges::stable_sort(all, {}, key);
    const auto same = [&](const Facet& a, const Facet& b) { return key(a) == key(b); };
    all.erase(std::unique(all.begin(), all.end(), same), all.end());
    return all;
  }

  const Specimen& specimen_;
  const VoxelRuns& voxels_;
  const std::string& subject_;
  Vector3 spacing_;
};

}  // namespace

std::string face_name(const Face& face) {
  return axis_name(face.axis) + std::string(face.upper ? "_max" : "_min");
}

std::vector<Index> nodes_on_face(const VoxelRuns& voxels, const Face& face) {
  Index3 from{};
  Index3 to = voxels.size();
  from[face.axis] = to[face.axis] = face.upper ? to[face.axis] : 0;
  return nodes_in_box(voxels, from, to);
}

std::vector<Index> nodes_at(const Specimen& specimen, Reach reach, const Where& where,
                            const std::string& subject) {
  const std::optional<VoxelRuns> firm = reach == Reach::solid ? specimen.without_slivers() : std::nullopt;
  const VoxelRuns& voxels =
      reach == Reach::matter ? specimen.matter().voxels : (firm ? *firm : specimen.solid());
  std::vector<Index> nodes = PlaceFinder(specimen, voxels, subject).nodes(where);
  if (specimen.ranks().all(nodes.empty())) refuse_empty_place(specimen, voxels, where, subject);
  return nodes;
}

std::optional<Facets> facets_at(const Specimen& specimen, const Where& where, const std::string& subject) {
  std::optional<Facets> surface = PlaceFinder(specimen, specimen.solid(), subject).facets(where);
  return surface && specimen.ranks().any(!surface->empty()) ? surface : std::nullopt;
}

}  // namespace feconv::analyses
