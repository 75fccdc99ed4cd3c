#include "kernels/runtime/for_each.hpp"
#include "solver/multigrid/transfer.hpp"

namespace feconv {
namespace {

/// A ParentPoint in the precision of the iteration.
template <class T>
struct StoredPoint {
  Triple<T> point;
  std::int32_t element;
};

template <class T, int n>
struct RestrictNodes {
  const StoredPoint<T>* points;
  /// As `list_children` has them.
  const std::int32_t* entries;
  NodalVector<const T, n> fine;
  NodalVector<T, n> coarse;

  [[nodiscard]] FECONV_HD NodeValues<T, n> term(int system, Index /*row*/, Index entry) const {
    const Index node = entries[entry] / 8;
    const T weight = corner_weight(entries[entry] % 8, points[node].point);
    NodeValues<T, n> values = fine.system(system).at(node);
    FECONV_UNROLL
    for (int c = 0; c < n; ++c) values[c] *= weight;
    return values;
  }
  FECONV_HD void finish(int system, Index row, const NodeValues<T, n>& sum) const {
    coarse.system(system).store(row, sum);
  }
};

template <class T, int n>
struct InterpolateNodes {
  const StoredPoint<T>* points;
  const std::int32_t* node_of_corner;
  NodalVector<const T, n> coarse;
  NodalVector<T, n> fine;

  FECONV_HD void operator()(int system, Index node) const {
    const StoredPoint<T> in_parent = points[node];
    if (in_parent.element < 0) return;
    NodeValues<T, n> sum = fine.system(system).at(node);
    FECONV_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const T weight = corner_weight(corner, in_parent.point);
      const NodeValues<T, n> values =
          coarse.system(system).at(node_of_corner[8 * Index{in_parent.element} + corner]);
      for (int c = 0; c < n; ++c) sum[c] += weight * values[c];
    }
    fine.system(system).store(node, sum);
  }
};

/// For each coarse node, those of the first `owned` fine nodes that it has weight at, as 8 * fine node +
/// corner.
GatherScatter list_children(Device& device, Index owned, const Buffer<ParentPoint>& point_buffer,
                            const CoarseMesh& coarse) {
  const Buffer<std::int32_t> parent_buffer(device, 8 * owned);
  std::int32_t* parents = parent_buffer.data();
  const ParentPoint* points = point_buffer.data();
  const std::int32_t* node_of_corner = coarse.node_of_corner.data();
  for_each(device, parent_buffer.size(), [=] FECONV_HD(Index k) {
    const ParentPoint& in_parent = points[k / 8];
    const int corner = static_cast<int>(k % 8);
    parents[k] = in_parent.element >= 0 && corner_weight(corner, in_parent.point) > 0
                     ? node_of_corner[8 * Index{in_parent.element} + corner]
                     : -1;
  });
  return {device, parent_buffer, coarse.node_count()};
}

template <class T>
Buffer<StoredPoint<T>> store_points(Device& device, const Buffer<ParentPoint>& point_buffer) {
  Buffer<StoredPoint<T>> buffer(device, point_buffer.size());
  StoredPoint<T>* stored = buffer.data();
  const ParentPoint* points = point_buffer.data();
  for_each(device, buffer.size(), [=] FECONV_HD(Index node) {
    stored[node].element = points[node].element;
    for (int axis = 0; axis < 3; ++axis) stored[node].point[axis] = static_cast<T>(points[node].point[axis]);
  });
  return buffer;
}

template <class T, int n>
class NodeTransfer final : public Transfer<T, n> {
 public:
  NodeTransfer(Device& device, const Interface& fine, const Buffer<ParentPoint>& points,
               const CoarseMesh& coarse)
      : device_(device),
        node_of_corner_(coarse.node_of_corner.data()),
        children_(list_children(device, fine.owned(), points, coarse)),
        points_(store_points<T>(device, points)) {}

  void restrict_to(ConstVector<T, n> fine, NodalVector<T, n> coarse, Scratch& /*scratch*/) const override {
    const CopyLists lists = children_.lists();
    sum_rows(device_, coarse.systems, coarse.stride, lists.starts,
             RestrictNodes<T, n>{points_.data(), lists.copies, fine, coarse});
  }

  void interpolate(ConstVector<T, n> coarse, NodalVector<T, n> fine) const override {
    for_each_in_batch<Simd::no>(device_, fine.systems, fine.stride,
                                InterpolateNodes<T, n>{points_.data(), node_of_corner_, coarse, fine});
  }

 private:
  Device& device_;
  const std::int32_t* node_of_corner_;
  GatherScatter children_;
  Buffer<StoredPoint<T>> points_;
};

}  // namespace

template <class T, int n>
std::unique_ptr<Transfer<T, n>> node_transfer(Device& device, const Interface& fine,
                                              const Buffer<ParentPoint>& points, const CoarseMesh& coarse) {
  return std::make_unique<NodeTransfer<T, n>>(device, fine, points, coarse);
}

FECONV_INSTANTIATE(node_transfer, float);
FECONV_INSTANTIATE(node_transfer, double);

}  // namespace feconv
