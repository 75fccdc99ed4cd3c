#include "solver/analyses/boundary/places.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/errors.hpp"
#include "meshes/connectivity/node_runs.hpp"
#include "meshes/connectivity/parallel_lists.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

std::string triple_text(const Index3& at) { return fmt::format("[{}, {}, {}]", at[0], at[1], at[2]); }

/// How many layers of voxels lie between a face of the box and the nearest of these voxels.
Index gap_before(const VoxelRuns& voxels, const Face& side) {
  const Index3& size = voxels.size();
  std::vector<Index> gaps(size[2], size[side.axis]);
  voxels.for_each_layer([&](Index z) {
    Index gap = size[side.axis];
    voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      const Index3 outer{side.upper ? run.end - 1 : run.begin, y, z};
      gap = std::min(gap, side.upper ? size[side.axis] - 1 - outer[side.axis] : outer[side.axis]);
    });
    gaps[z] = gap;
  });
  return voxels.ranks().min(std::ranges::min(gaps));
}

/// The facets that `facet_in(column)` finds in the slab's columns of voxels along `axis`, from `from` up to
/// `to`.
template <class Find>
Facets search_columns(const Slab& slab, int axis, Index3 from, Index3 to, const Find& facet_in) {
  const int fast = axis == 0 ? 1 : 0;
  const int slow = axis == 2 ? 1 : 2;
  from[2] = std::clamp(from[2], slab.begin, slab.end);
  to[2] = std::clamp(to[2], slab.begin, slab.end);
  return {axis, collect<Facets::Facet>(to[slow] - from[slow], [&](Index line, auto& facets) {
            Index3 column = from;
            for (column[slow] += line; column[fast] < to[fast]; ++column[fast]) {
              const std::optional<Facets::Facet> facet = facet_in(column);
              if (facet && slab.holds(facet->voxel[2])) facets.push_back(*facet);
            }
          })};
}

/// A column along z passes through all slabs. This drops a facet if a rank nearer to the viewing side has
/// found one in the same column.
void drop_hidden_facets(const VoxelRuns& voxels, bool from_upper, std::vector<Facets::Facet>& facets) {
  const Index3& size = voxels.size();
  const auto column_of = [&](const Facets::Facet& facet) {
    return facet.voxel[0] + size[0] * facet.voxel[1];
  };
  std::vector<std::uint8_t> taken(size[0] * size[1]);
  for (const Facets::Facet& facet : facets) taken[column_of(facet)] = 1;
  const std::vector<std::uint8_t> hidden =
      flags_of_nearer_ranks(voxels.ranks(), from_upper, std::move(taken));
  std::erase_if(facets, [&](const Facets::Facet& facet) { return hidden[column_of(facet)] != 0; });
}

/// The outer face of the first voxel in each column, looking in from `side`. Only the depths from `nearest`
/// to `farthest` are searched.
Facets first_seen(const VoxelRuns& voxels, const Face& side, Index nearest, Index farthest) {
  const Index layers = voxels.size()[side.axis];
  const Slab held = side.axis == 2 ? voxels.slab() : Slab{0, layers};
  const Index first = std::max(nearest, side.upper ? layers - held.end : held.begin);
  const Index last = std::min(farthest, (side.upper ? layers - held.begin : held.end) - 1);
  const auto facet_in = [&](Index3 voxel) -> std::optional<Facets::Facet> {
    for (Index depth = first; depth <= last; ++depth) {
      voxel[side.axis] = side.upper ? layers - 1 - depth : depth;
      if (voxels.contains(voxel)) return {{voxel, voxel[side.axis] + (side.upper ? 1 : 0)}};
    }
    return {};
  };
  Facets seen = search_columns(voxels.slab(), side.axis, {}, voxels.size(), facet_in);
  if (side.axis == 2 && nearest < farthest) drop_hidden_facets(voxels, side.upper, seen.facets);
  return seen;
}

std::optional<Facets> facets_in_flat_box(const VoxelRuns& voxels, const NodeBox& box) {
  const auto flat = [&](int axis) { return box.from[axis] == box.to[axis] ? 1 : 0; };
  if (flat(0) + flat(1) + flat(2) != 1) return {};
  const int axis = flat(1) + 2 * flat(2);
  const Index plane = box.from[axis];
  return search_columns(
      voxels.slab(), axis, box.from, box.to, [&](Index3 voxel) -> std::optional<Facets::Facet> {
        for (const Index layer : {plane - 1, plane}) {
          voxel[axis] = layer;
          const bool held = layer >= 0 && layer < voxels.size()[axis] && voxels.holds_layer(voxel[2]);
          if (held && voxels.contains(voxel)) return {{voxel, plane}};
        }
        return {};
      });
}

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
  } else {
    const Face side =
        std::holds_alternative<Face>(where) ? std::get<Face>(where) : std::get<Surface>(where).side;
    const std::optional<VoxelRuns> firm = specimen.without_slivers();
    const Index gap = gap_before(firm ? *firm : voxels, side);
    cause = fmt::format(
        "the solid stops {0} voxel{1} short of {2}. Crop the image, or use {{surface: {2}, depth: {0}}}", gap,
        gap == 1 ? "" : "s", face_name(side));
  }
  throw InputError(fmt::format("{} touches no solid: {}.", subject, cause));
}

std::optional<Facets> with_shares(const Model& model, std::optional<Facets> cut) {
  if (!cut) return cut;
  for (Facets::Facet& facet : cut->facets) facet.share = phase_at(model, facet.voxel).share;
  return cut;
}

std::optional<Facets> find_facets(const Specimen& specimen, const VoxelRuns& solid, const Where& where,
                                  const std::string& subject) {
  if (const auto* face = std::get_if<Face>(&where))
    return with_shares(specimen.model(), first_seen(solid, *face, 0, 0));
  if (const auto* surface = std::get_if<Surface>(&where)) {
    const std::optional<VoxelRuns> firm = specimen.without_slivers();
    return first_seen(firm ? *firm : solid, surface->side, 0, surface->depth);
  }
  if (const auto* box = std::get_if<NodeBox>(&where)) {
    check_box(*box, solid.size(), subject);
    return with_shares(specimen.model(), facets_in_flat_box(solid, *box));
  }
  const auto& [name, end] = std::get<MaterialNodes>(where);
  if (!end) return {};
  const VoxelRuns material = specimen.voxels_of_material(specimen.material_index(name, subject));
  const Index gap = gap_before(material, *end);
  return first_seen(material, *end, gap, gap);
}

std::vector<Index> find_nodes(const Specimen& specimen, const VoxelRuns& solid, const Where& where,
                              const std::string& subject) {
  if (const auto* face = std::get_if<Face>(&where)) return nodes_on_face(solid, *face);
  if (const auto* box = std::get_if<NodeBox>(&where)) {
    check_box(*box, solid.size(), subject);
    return nodes_in_box(solid, box->from, box->to);
  }
  const std::optional<Facets> surface = find_facets(specimen, solid, where, subject);
  if (!surface) {
    const int material = specimen.material_index(std::get<MaterialNodes>(where).material, subject);
    return nodes_in_box(specimen.voxels_of_material(material), {}, solid.size());
  }
  return surface->nodes(specimen.model());
}

}  // namespace

std::array<Index, 4> Facets::corners(const Facet& facet, const Index3& node_counts) const {
  std::array<Index, 4> numbers{};
  for (int corner = 0; corner < 4; ++corner) {
    Index3 node = facet.voxel;
    node[axis] = facet.plane;
    node[(axis + 1) % 3] += corner % 2;
    node[(axis + 2) % 3] += corner / 2;
    for (int a = 0; a < 3; ++a) node[a] = node[a] == node_counts[a] ? 0 : node[a];
    numbers[corner] = flat_index(node, node_counts);
  }
  return numbers;
}

std::vector<Index> Facets::nodes(const Model& model) const {
  std::vector<Index> all;
  for (const Facet& facet : facets) {
    for (const Index node : corners(facet, model.nodes())) all.push_back(node);
  }
  return with_interface_nodes(model, std::move(all));
}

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
  std::vector<Index> nodes = find_nodes(specimen, voxels, where, subject);
  if (specimen.ranks().all(nodes.empty())) refuse_empty_place(specimen, voxels, where, subject);
  return nodes;
}

std::optional<Facets> facets_at(const Specimen& specimen, const Where& where, const std::string& subject) {
  std::optional<Facets> surface = find_facets(specimen, specimen.solid(), where, subject);
  if (!surface || specimen.ranks().any(!surface->facets.empty())) return surface;
  if (!std::holds_alternative<NodeBox>(where)) refuse_empty_place(specimen, specimen.solid(), where, subject);
  return {};
}

}  // namespace feconv::analyses
