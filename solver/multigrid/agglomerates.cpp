#include "solver/multigrid/agglomerates.hpp"

#include "kernels/algorithms/scan.hpp"
#include "kernels/runtime/for_each.hpp"
#include "solver/multigrid/bricks.hpp"
#include "solver/multigrid/coarse_interface.hpp"

namespace feconv {
namespace {

struct HasElement {
  ModelView model;
  StiffnessWindow window;

  FECONV_INLINE bool operator()(const Index3& voxel) const {
    if (window.least > 0) return window.material(model, voxel).phase != 0;
    return model.materials.phase(model.materials.voxels.offset(voxel)) != 0;
  }
};

/// The corners of the voxels, in the form of Agglomerate::nodes.
FECONV_HD std::array<std::uint32_t, brick_edge + 1> touched_nodes(std::uint64_t voxels) {
  std::array<std::uint32_t, brick_edge + 1> nodes{};
  FECONV_UNROLL
  for (int z = 0; z < brick_edge; ++z) {
    std::uint32_t plane = 0;
    for (int y = 0; y < brick_edge; ++y)
      plane |= static_cast<std::uint32_t>(voxels >> (4 * y + 16 * z) & 15) << 5 * y;
    plane |= plane << 1;
    plane |= plane << 5;
    nodes[z] |= plane;
    nodes[z + 1] |= plane;
  }
  return nodes;
}

/// Compares an agglomerate with those in 13 of the 26 neighbouring bricks, so that each pair meets once.
/// Where two share a node, the later one owns it, and the corners that it interpolates from become one coarse
/// node.
struct JoinAgglomerates {
  BrickGrid grid;
  Periodic periodic;
  const Index* first_of_brick;
  const Brick* bricks;
  Agglomerate* agglomerates;
  Joiner corners;

  FECONV_HD void operator()(Index element) const {
    Agglomerate agglomerate = agglomerates[element];
    for (int direction = 14; direction < 27; ++direction) {
      const Triple<int> step{direction % 3 - 1, direction / 3 % 3 - 1, direction / 9 - 1};
      Index3 brick{};
      bool exists = true;
      for (int axis = 0; axis < 3; ++axis) {
        const Index index = Index{bricks[element][axis]} + step[axis];
        brick[axis] = wrap(index, grid.counts[axis]);
        exists = exists && (periodic[axis] || brick[axis] == index);
      }
      if (!exists) continue;
      const Index number = flat_index(brick, grid.counts);
      for (Index other = first_of_brick[number]; other < first_of_brick[number + 1]; ++other) {
        join(element, other, step,
             share_nodes(agglomerate, agglomerates[other].voxels, agglomerates[other].size, step));
      }
    }
    agglomerates[element].nodes = agglomerate.nodes;
  }

  /// Returns a bit for each of the agglomerate's corners that a shared node interpolates from.
  static FECONV_HD unsigned share_nodes(Agglomerate& agglomerate, std::uint64_t other_voxels,
                                        const std::array<std::uint8_t, 3>& other_size,
                                        const Triple<int>& step) {
    Triple<int> low{};
    Triple<int> high{};
    Triple<int> shift{};
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = step[axis] > 0 ? agglomerate.size[axis] : 0;
      high[axis] = step[axis] < 0 ? 0 : agglomerate.size[axis];
      shift[axis] = step[axis] < 0 ? other_size[axis] : -low[axis];
    }
    unsigned used = 0;
    for (int z = low[2]; z <= high[2]; ++z) {
      for (int y = low[1]; y <= high[1]; ++y) {
        for (int x = low[0]; x <= high[0]; ++x) {
          if ((agglomerate.voxels & voxels_around({x, y, z})) == 0) continue;
          if ((other_voxels & voxels_around({x + shift[0], y + shift[1], z + shift[2]})) == 0) continue;
          agglomerate.disown(x, y, z);
          used |= sides(x, agglomerate.size[0], 0x55) & sides(y, agglomerate.size[1], 0x33) &
                  sides(z, agglomerate.size[2], 0x0f);
        }
      }
    }
    return used;
  }

  /// The corners that have weight at a coordinate; `lower` are those on the axis's lower side.
  static FECONV_INLINE unsigned sides(int coordinate, int size, unsigned lower) {
    return (coordinate < size ? lower : 0) | (coordinate > 0 ? 0xff ^ lower : 0);
  }

  FECONV_HD void join(Index element, Index other, const Triple<int>& step, unsigned used) const {
    const int mirror = (step[0] != 0 ? 1 : 0) | (step[1] != 0 ? 2 : 0) | (step[2] != 0 ? 4 : 0);
    for (int corner = 0; corner < 8; ++corner) {
      if ((used >> corner & 1) != 0) corners.join(8 * element + corner, 8 * other + (corner ^ mirror));
    }
  }
};

/// Lists the corners that each of an agglomerate's nodes on the interface interpolates from. The rank above
/// owns such a node if it has solid there too.
struct MeetInterface {
  NodeMap nodes;
  int side;
  /// The offset of that side's first node.
  Index first_node;
  /// Counted from there. `taken` is the list of the rank above, and null on the lower side.
  InterfaceCorners* corners;
  const InterfaceCorners* taken;
  Agglomerate* agglomerates;

  FECONV_HD void operator()(Index element) const {
    Agglomerate& agglomerate = agglomerates[element];
    const int z = side * agglomerate.size[2];
    if (agglomerate.first[2] + z != side * (nodes.size()[2] - 1)) return;
    for (int bit = 0; bit < 25; ++bit) {
      if ((agglomerate.nodes[z] >> bit & 1) == 0) continue;
      const int x = bit % 5;
      const int y = bit / 5;
      const Index node = nodes.offset(nodes.wrapped(agglomerate.at(x, y, z))) - first_node;
      corners[node] =
          interface_corners(element, 1.0 * x / agglomerate.size[0], 1.0 * y / agglomerate.size[1], side);
      if (taken != nullptr && taken[node][0] >= 0) agglomerate.disown(x, y, z);
    }
  }
};

Sides<Buffer<InterfaceCorners>> meet_interface(const DeviceModel& model, Buffer<Agglomerate>& agglomerates) {
  Device& device = model.device();
  const Interface& interface = model.interface();
  Sides<Buffer<InterfaceCorners>> corners = blank_interface_corners(device, interface);
  if (interface.ranks().alone()) return corners;
  const auto meet = [&](int side, const InterfaceCorners* taken) {
    if (corners[side].size() == 0) return;
    for_each(device, agglomerates.size(),
             MeetInterface{model.view().nodes, side, interface.nodes_on(side).begin, corners[side].data(),
                           taken, agglomerates.data()});
  };
  meet(0, nullptr);
  const auto theirs =
      interface.ranks().exchange<InterfaceCorners>(interface.periodic(), {corners[0].download(), {}});
  meet(1, Buffer<InterfaceCorners>(device, theirs[1]).data());
  return corners;
}

}  // namespace

FirstCoarsening coarsen_voxels(const DeviceModel& on_device, const CoarseSpace& space) {
  Device& device = on_device.device();
  const ModelView& model = on_device.view();
  const BrickGrid grid(model.voxels(), space.brick);
  const Specks specks = space.specks;
  const Buffer<std::uint64_t> solid_buffer(device, grid.points.count());
  Buffer<Index> start_buffer(device, grid.points.count() + 1);
  std::uint64_t* solid = solid_buffer.data();
  Index* starts = start_buffer.data();
  const HasElement has_element{model, space.window};
  for_each(device, grid.points.count(), [=] FECONV_HD(Index brick) {
    const Agglomerate whole = grid.empty_agglomerate(grid.points(brick));
    solid[brick] = solid_voxels(has_element, whole);
    if (specks == Specks::dropped)
      solid[brick] = without_specks(has_element, grid.voxels, whole, solid[brick]);
    starts[brick] = 0;
    for (std::uint64_t left = solid[brick]; left != 0; left ^= first_agglomerate(left)) ++starts[brick];
  });

  const Index elements = counts_to_starts(device, start_buffer);
  const UnionFind corners(device, 8 * elements);
  Buffer<Agglomerate> agglomerate_buffer(device, elements);
  Buffer<Brick> brick_buffer(device, elements);
  Agglomerate* agglomerates = agglomerate_buffer.data();
  Brick* bricks = brick_buffer.data();
  for_each(device, grid.points.count(), [=] FECONV_HD(Index brick) {
    const Index3 indices = grid.points(brick);
    Agglomerate agglomerate = grid.empty_agglomerate(indices);
    std::uint64_t left = solid[brick];
    for (Index element = starts[brick]; left != 0; ++element, left ^= agglomerate.voxels) {
      agglomerate.voxels = first_agglomerate(left);
      agglomerate.nodes = touched_nodes(agglomerate.voxels);
      agglomerates[element] = agglomerate;
      for (int axis = 0; axis < 3; ++axis) bricks[element][axis] = static_cast<std::int32_t>(indices[axis]);
    }
  });
  const Periodic periodic{model.periodic(0), model.periodic(1), model.periodic(2)};
  for_each(device, elements,
           JoinAgglomerates{grid, periodic, starts, bricks, agglomerates, corners.joiner()});

  CoarseGrid coarse{{}, model.spacing};
  for (int axis = 0; axis < 3; ++axis) {
    const Index first = axis == 2 ? on_device.host().slab().begin : 0;
    for (Index brick = 0; brick <= grid.counts[axis]; ++brick)
      coarse.bounds[axis].push_back(first + grid.bound(axis, brick));
  }
  SetNumbers nodes = corners.number_sets();
  Interface interface = merge_across_interface(device, on_device.interface(),
                                               meet_interface(on_device, agglomerate_buffer), nodes);
  return {CoarseMesh::from(device, std::move(coarse), std::move(brick_buffer), std::move(nodes),
                           std::move(interface)),
          std::move(agglomerate_buffer)};
}

}  // namespace feconv
