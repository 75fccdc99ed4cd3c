#include "solver/multigrid/schwarz/subdomain_parts.hpp"

#include "kernels/algorithms/sort_by_key.hpp"
#include "kernels/algorithms/union_find.hpp"
#include "kernels/distributed/sample_sort.hpp"
#include "kernels/runtime/for_each.hpp"
#include "meshes/connectivity/pieces.hpp"

namespace feconv {
namespace {

SetNumbers parts_on_rank(Device& device, const SubdomainMesh& mesh) {
  const UnionFind sets(device, mesh.nodes.size());
  const Joiner joiner = sets.joiner();
  const std::int32_t* node_of_corner = mesh.node_of_corner.data();
  const Index count = mesh.voxels.size();
  for_each(device, count, [=] FECONV_HD(Index voxel) {
    for (int k = 1; k < 8; ++k) joiner.join(node_of_corner[voxel], node_of_corner[k * count + voxel]);
  });
  return sets.number_sets();
}

/// A rank has found *fragments*: the connected parts of its own voxels. Those that are connected through
/// another rank all take the first one's number.
SharedGroups join_at_interface(const Interface& interface, SetNumbers& parts) {
  const Communicator& ranks = interface.ranks();
  SharedGroups shared{ranks};
  if (ranks.alone()) return shared;
  std::vector<std::int32_t> part_of_node = parts.set_of_item.download();

  // Every rank finds the connected components of one small graph: all ranks' fragments on the interfaces.
  std::vector<Index> member_of_fragment(parts.count, -1);
  Index members = 0;
  Sides<std::vector<Index>> on_interface;
  for (int side = 0; side < 2; ++side) {
    for (Index node = interface.nodes_on(side).begin; node < interface.nodes_on(side).end; ++node) {
      Index& member = member_of_fragment[part_of_node[node]];
      if (member < 0) member = members++;
      on_interface[side].push_back(member);
    }
  }
  const std::vector<Index> starts = starts_of(ranks, members);
  const Index first = starts[ranks.rank()];
  for (Index& member : on_interface[0]) member += first;
  const std::vector<Index> above = ranks.exchange<Index>(interface.periodic(), {on_interface[0], {}})[1];
  std::vector<Joint> joints(above.size());
  for (std::size_t k = 0; k < above.size(); ++k) joints[k] = {first + on_interface[1][k], above[k]};
  joints.erase(std::unique(joints.begin(), joints.end()), joints.end());
  const Grouping common = group_members(starts.back(), ranks.joined(joints));

  std::vector<std::int32_t> part_of_fragment(parts.count);
  std::unordered_map<Index, std::int32_t> part_of_number;
  for (std::int32_t fragment = 0; fragment < parts.count; ++fragment) {
    part_of_fragment[fragment] = fragment;
    if (member_of_fragment[fragment] < 0) continue;
    const Index number = common.group[first + member_of_fragment[fragment]];
    const auto [known, is_new] = part_of_number.emplace(number, fragment);
    if (is_new) shared.entries.push_back({fragment, number});
    part_of_fragment[fragment] = known->second;
  }
  for (std::int32_t& part : part_of_node) part = part_of_fragment[part];
  parts.set_of_item.upload(part_of_node);
  return shared;
}

}  // namespace

SubdomainParts find_parts(Device& device, const SubdomainMesh& mesh, Scratch& scratch) {
  SetNumbers parts = parts_on_rank(device, mesh);
  SharedGroups shared = join_at_interface(mesh.interface, parts);
  const Index count = parts.set_of_item.size();
  const Lease<std::uint32_t> keys(scratch, count);
  device.copy(keys.data(), parts.set_of_item.data(), count * sizeof(std::uint32_t));
  Buffer<std::uint32_t> nodes(device, count);
  const std::vector<Index> starts =
      sort_by_key(device, scratch, keys.data(), count, parts.count, nodes.data());

  constexpr Index longest_stretch = 256;
  std::vector<Index> stretch_starts;
  std::vector<Index> part_starts{0};
  for (Index part = 0; part < parts.count; ++part) {
    for (Index k = starts[part]; k < starts[part + 1]; k += longest_stretch) stretch_starts.push_back(k);
    part_starts.push_back(std::ssize(stretch_starts));
  }
  stretch_starts.push_back(count);
  return {std::move(parts.set_of_item),
          std::move(nodes),
          {device, stretch_starts},
          {device, part_starts},
          std::move(shared)};
}

}  // namespace feconv
