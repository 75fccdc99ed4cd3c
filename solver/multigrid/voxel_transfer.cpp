#include "kernels/runtime/for_each.hpp"
#include "solver/multigrid/transfer.hpp"

namespace feconv {
namespace {

/// Where the nodes of an agglomerate's brick lie in a vector, by their indices in the brick.
template <class T>
struct BrickNodes {
  const NodeMap& nodes;
  Brick first;
  int rows;
  /// From one node to the next, in the brick's coordinates from 0 to 1.
  Triple<T> step;

  FECONV_INLINE BrickNodes(const NodeMap& map, const Agglomerate& agglomerate)
      : nodes(map),
        first(agglomerate.first),
        rows(agglomerate.size[1]),
        step{T{1} / agglomerate.size[0], T{1} / agglomerate.size[1], T{1} / agglomerate.size[2]} {}

  [[nodiscard]] FECONV_INLINE Index plane_index(int z) const { return in_image(2, z) * nodes.plane_pitch(); }
  /// A row past a small brick counts as its last, so that the map may be asked for it.
  [[nodiscard]] FECONV_INLINE int row_index(int y) const {
    return in_image(1, std::min(y, rows)) * static_cast<int>(nodes.row_pitch());
  }
  [[nodiscard]] FECONV_INLINE Index offset(Index plane, int x, int y) const {
    return nodes.offset_at_index(plane + (row_index(y) + in_image(0, x)));
  }

  /// The x at which the brick's rows come round to the image's first node. Most bricks have no such node.
  [[nodiscard]] FECONV_INLINE int wrapping_x() const { return static_cast<int>(nodes.size()[0]) - first[0]; }

 private:
  [[nodiscard]] FECONV_INLINE int in_image(int axis, int index) const {
    return wrap(first[axis] + index, static_cast<int>(nodes.size()[axis]));
  }
};

/// One component, from the fine nodes to the agglomerates' own copies of their corners. The trilinear weights
/// are applied one axis at a time.
template <class T>
struct RestrictToAgglomerate {
  NodeMap nodes;
  const Agglomerate* agglomerates;
  /// The component in the first system, and the step to the next system.
  const T* fine;
  Index system_step;
  /// [corner of an agglomerate, system].
  Columns<T> corners;

  FECONV_HD void operator()(int system, Index element) const {
    const BrickNodes<T> brick(nodes, agglomerates[element]);
    const T* values = fine + system * system_step;
    std::array<T, 8> sums{};
    FECONV_ROLLED
    for (int z = 0; z <= brick_edge; ++z) {
      const std::uint32_t owned = agglomerates[element].nodes[z];
      if (owned == 0) continue;
      const std::array<T, 4> plane = restrict_plane(values, brick, brick.plane_index(z), owned);
      FECONV_UNROLL
      for (int k = 0; k < 4; ++k) {
        sums[k] += (1 - z * brick.step[2]) * plane[k];
        sums[4 + k] += z * brick.step[2] * plane[k];
      }
    }
    FECONV_UNROLL
    for (int k = 0; k < 8; ++k) corners[{8 * element + k, system}] = sums[k];
  }

  static FECONV_INLINE std::array<T, 4> restrict_plane(const T* values, const BrickNodes<T>& brick,
                                                       Index plane_index, std::uint32_t owned) {
    std::array<T, 4> plane{};
    FECONV_UNROLL
    for (int y = 0; y <= brick_edge; ++y) {
#ifndef __CUDA_ARCH__
      if ((owned >> 5 * y & 31) == 0) continue;  // A GPU would rather have all its loads in flight.
#endif
      const Index row = plane_index + brick.row_index(y);
      const Index first = brick.nodes.offset_of_five(row + brick.first[0]);
      const Index wrapped = brick.wrapping_x() <= brick_edge ? brick.nodes.offset_at_index(row) : 0;
      std::array<T, 2> ends{};
      FECONV_UNROLL
      for (int x = 0; x <= brick_edge; ++x) {
        const T value =
            (owned >> (x + 5 * y) & 1) != 0 ? values[x == brick.wrapping_x() ? wrapped : first + x] : 0;
        ends[0] += (1 - x * brick.step[0]) * value;
        ends[1] += x * brick.step[0] * value;
      }
      FECONV_UNROLL
      for (int k = 0; k < 2; ++k) {
        plane[k] += (1 - y * brick.step[1]) * ends[k];
        plane[2 + k] += y * brick.step[1] * ends[k];
      }
    }
    return plane;
  }
};

/// Four threads share an agglomerate, each with a plane of constant x, so that their accesses lie side by
/// side.
template <class T, int n>
struct InterpolateInAgglomerate {
  NodeMap nodes;
  const InverseDiagonal* diagonal;
  const Agglomerate* agglomerates;
  const std::int32_t* node_of_corner;
  NodalVector<const T, n> coarse;
  NodalVector<T, n> fine;

  /// In an entry of Agglomerate::nodes, the bits of the nodes with x = 0.
  static constexpr std::uint32_t line_along_y = 0x108421;

  static FECONV_INLINE T between(T lower, T upper, T t) { return lower + t * (upper - lower); }

  FECONV_HD void operator()(int system, Index thread) const {
    const Index element = thread / brick_edge;
    const Agglomerate& agglomerate = agglomerates[element];
    const BrickNodes<T> brick(nodes, agglomerate);
    const auto& planes = agglomerate.nodes;
    const std::uint32_t any = planes[0] | planes[1] | planes[2] | planes[3] | planes[4];
    for (int x = static_cast<int>(thread % brick_edge); x <= brick_edge; x += brick_edge) {
      if ((any >> x & line_along_y) == 0) continue;
      // The values at this x on the brick's four edges along x.
      std::array<NodeValues<T, n>, 4> edges{};
      FECONV_UNROLL
      for (int k = 0; k < 4 * n; ++k) {
        const std::int32_t* ends = node_of_corner + 8 * element + Index{2} * (k % 4);
        const auto values = coarse.system(system);
        edges[k % 4][k / 4] = between(values(k / 4, ends[0]), values(k / 4, ends[1]), x * brick.step[0]);
      }
      FECONV_ROLLED
      for (int z = 0; z <= brick_edge; ++z) {
        const std::uint32_t owned = planes[z] >> x & line_along_y;
        if (owned != 0) add_line(fine.system(system), brick, x, z, owned, edges);
      }
    }
  }

  /// All loads of a line come before its stores, which could alias them and would make each wait.
  FECONV_INLINE void add_line(const NodalVector<T, n>& vector, const BrickNodes<T>& brick, int x, int z,
                              std::uint32_t owned, const std::array<NodeValues<T, n>, 4>& edges) const {
    const Index plane = brick.plane_index(z);
    std::array<NodeValues<T, n>, brick_edge + 1> values{};
    std::array<InverseDiagonal, brick_edge + 1> freedoms{};
    std::array<std::uint32_t, brick_edge + 1> offsets{};
    FECONV_UNROLL
    for (int y = 0; y <= brick_edge; ++y) {
      if ((owned >> 5 * y & 1) == 0) continue;
      offsets[y] = static_cast<std::uint32_t>(brick.offset(plane, x, y));
      freedoms[y] = diagonal[offsets[y]];
      values[y] = vector.at(offsets[y]);
    }
    FECONV_UNROLL
    for (int c = 0; c < n; ++c) {
      const T near = between(edges[0][c], edges[2][c], z * brick.step[2]);
      const T far = between(edges[1][c], edges[3][c], z * brick.step[2]);
      FECONV_UNROLL
      for (int y = 0; y <= brick_edge; ++y) {
        if (freedoms[y].is_free(c))
          vector(c, offsets[y]) = values[y][c] + between(near, far, y * brick.step[1]);
      }
    }
  }
};

template <class T, int n>
class VoxelTransfer final : public Transfer<T, n> {
 public:
  VoxelTransfer(const DeviceModel& model, Buffer<Agglomerate> agglomerates, const CoarseMesh& coarse)
      : model_(model), mesh_(coarse), agglomerates_(std::move(agglomerates)) {}

  /// A component at a time, so that the corners' copies of only one need memory.
  void restrict_to(ConstVector<T, n> fine, NodalVector<T, n> coarse, Scratch& scratch) const override {
    const Lease<T> lease(scratch, mesh_.corners.copy_count() * coarse.systems);
    const auto copies = Columns<T>::dense(lease.data(), {mesh_.corners.copy_count(), coarse.systems});
    for (int c = 0; c < n; ++c) {
      for_each_in_batch(model_.device(), coarse.systems, agglomerates_.size(),
                        RestrictToAgglomerate<T>{model_.view().nodes, agglomerates_.data(), &fine(c, 0),
                                                 fine.length(), copies});
      mesh_.corners.gather(
          Combine::add, copies.read_only(),
          Columns<T>{coarse.data + c * coarse.stride, {coarse.stride, coarse.systems}, {1, coarse.length()}});
    }
  }

  /// A shared node's owner may be on either rank, so the correction is added to an additive vector.
  void interpolate(ConstVector<T, n> coarse, NodalVector<T, n> fine) const override {
    const ModelView& view = model_.view();
    model_.interface().make_additive(fine);
    for_each_in_batch(model_.device(), fine.systems, brick_edge * agglomerates_.size(),
                      InterpolateInAgglomerate<T, n>{view.nodes, view.diagonal, agglomerates_.data(),
                                                     mesh_.node_of_corner.data(), coarse, fine});
    model_.interface().accumulate(fine);
  }

 private:
  const DeviceModel& model_;
  const CoarseMesh& mesh_;
  Buffer<Agglomerate> agglomerates_;
};

}  // namespace

template <class T, int n>
std::unique_ptr<Transfer<T, n>> voxel_transfer(const DeviceModel& model, Buffer<Agglomerate> agglomerates,
                                               const CoarseMesh& coarse) {
  return std::make_unique<VoxelTransfer<T, n>>(model, std::move(agglomerates), coarse);
}

FECONV_INSTANTIATE(voxel_transfer, float);
FECONV_INSTANTIATE(voxel_transfer, double);

}  // namespace feconv
