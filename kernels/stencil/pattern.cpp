#include "kernels/stencil/pattern.hpp"

#include "kernels/linear/finish_pass.hpp"
#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// The element matrix: the forces at all corners when one component of one corner moves.
template <int n>
using ElementColumns = std::array<NodeValues<Corners<double, n>, n>, 8>;

template <int n>
ElementColumns<n> element_columns(Device& device, const VoxelMaterials<double>& materials, Index phase) {
  return with_element<n>(materials.element, [&]<class Element>(Element) {
    typename Element::template Constants<double> constants{};
    device.copy(constants.data(), materials.table + phase * Element::constant_count, sizeof(constants));
    ElementColumns<n> columns{};
    for (int k = 0; k < 8 * n; ++k) {
      Corners<double, n> unit{};
      unit[k / n][k % n] = 1;
      columns[k / n][k % n] = corners_of(Element::forces(modes_of(unit), constants, materials.factors));
    }
    return columns;
  });
}

/// Bit k of a pattern is the voxel that has the node as its corner k.
template <class T, int n>
std::vector<typename PatternStencil<T, n>::StoredBlock> pattern_blocks(const ElementColumns<n>& columns) {
  std::vector<typename PatternStencil<T, n>::StoredBlock> blocks(27 * 256);
  for (int pattern = 0; pattern < 256; ++pattern) {
    std::array<Block<n>, 27> sums{};
    for (int pair = 0; pair < 64; ++pair) {
      const int own = pair / 8;
      const int other = pair % 8;
      if ((pattern >> own & 1) == 0) continue;
      int neighbour = 0;
      for (int axis = 2; axis >= 0; --axis) {
        neighbour = 3 * neighbour + 1 + corner_side(other, axis) - corner_side(own, axis);
      }
      for (int k = 0; k < n * n; ++k) sums[neighbour][k] += columns[other][k % n][own][k / n];
    }
    for (int neighbour = 0; neighbour < 27; ++neighbour) {
      std::ranges::copy(sums[neighbour], blocks[neighbour * 256 + pattern].values.begin());
    }
  }
  return blocks;
}

std::vector<std::array<Index, 3>> axis_neighbours(Index nodes, bool periodic, Index stride) {
  std::vector<std::array<Index, 3>> table(nodes);
  for (Index node = 0; node < nodes; ++node) {
    for (int side = 0; side < 3; ++side) {
      const Index index = node + side - 1;
      table[node][side] = periodic || (index >= 0 && index < nodes) ? wrap(index, nodes) * stride : -1;
    }
  }
  return table;
}

Buffer<std::uint8_t> find_patterns(Device& device, const NodeMap nodes,
                                   const VoxelMaterials<double> materials, int images) {
  const ContiguousIndex<2> points({nodes.stride(), images});
  auto buffer = Buffer<std::uint8_t>::zeros(device, points.count());
  std::uint8_t* patterns = buffer.data();
  for_each(device, points.count(), [=] FECONV_HD(Index node) {
    const auto [offset, image] = points(node);
    if (offset >= nodes.count() || !nodes.contains(nodes.point(offset))) return;
    const GridMap& voxels = materials.voxels;
    unsigned pattern = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const Index3 voxel = nodes.voxel_at(nodes.point(offset), corner);
      if (voxels.contains(voxel) && materials.phase(image * voxels.stride() + voxels.offset(voxel)) != 0)
        pattern |= 1U << corner;
    }
    patterns[node] = static_cast<std::uint8_t>(pattern);
  });
  return buffer;
}

/// A thread applies each block to `together` load cases, to pay for loading it. Knowing that the map has no
/// table, the compiler keeps more loads in flight.
template <class T, int n, int together, bool has_table>
struct PatternProduct {
  using StoredBlock = typename PatternStencil<T, n>::StoredBlock;

  /// [node among the rows, group of cases, image].
  ContiguousIndex<3> points;
  NodeMap nodes;
  int cases;
  const StoredBlock* blocks;
  Triple<const std::array<Index, 3>*> neighbours;
  const std::uint8_t* patterns;
  Index first_node;
  const T* x;
  /// As in a pass. Plain numbers leave the compiler the registers to keep a neighbour's loads in flight.
  T* out;
  Index out_stride;
  Index first_row;

  FECONV_HD void operator()(Index thread) const {
    const auto [in_rows, group, image] = points(thread);
    const Index first = image * cases + group * together;
    const Index node = first_node + in_rows;
    const int pattern = patterns[image * nodes.stride() + node];
    std::array<NodeValues<T, n>, together> forces{};
    if (pattern != 0) add_forces(node, pattern, x + Index{n} * first * nodes.stride(), forces);
    FECONV_UNROLL
    for (int k = 0; k < n * together; ++k)
      out[(n * first + k) * out_stride + node - first_row] = forces[k / n][k % n];
  }

  /// A row of K adds up to zero, so it may act on differences: a translation then cancels exactly.
  FECONV_INLINE void add_forces(Index node, int pattern, const T* fields,
                                std::array<NodeValues<T, n>, together>& forces) const {
    const Index3 at = nodes.point(node);
    std::array<NodeValues<T, n>, together> centre{};
    FECONV_UNROLL
    for (int k = 0; k < n * together; ++k) {
      centre[k / n][k % n] = fields[k * nodes.stride() + node];
    }
    for (int neighbour = 0; neighbour < 27; ++neighbour) {
      const Index dx = neighbours[0][at[0]][neighbour % 3];
      const Index dy = neighbours[1][at[1]][neighbour / 3 % 3];
      const Index dz = neighbours[2][at[2]][neighbour / 9];
      if (neighbour == 13 || (dx | dy | dz) < 0) continue;
      const StoredBlock block = blocks[neighbour * 256 + pattern];
      const Index other = has_table ? nodes.offset_at_index(dx + dy + dz) : dx + dy + dz;
      FECONV_UNROLL
      for (int k = 0; k < n * together; ++k) {
        const T difference = fields[k * nodes.stride() + other] - centre[k / n][k % n];
        FECONV_UNROLL
        for (int c = 0; c < n; ++c) forces[k / n][c] += block.values[n * c + k % n] * difference;
      }
    }
  }
};

}  // namespace

template <class T, int n>
PatternStencil<T, n>::PatternStencil(Reduction& reduction, const NodeMap& nodes,
                                     const VoxelMaterials<double>& materials, Index solid_phase, int images,
                                     int cases)
    : reduction_(reduction), nodes_(nodes), cases_(cases) {
  Device& device = reduction.device();
  blocks_ =
      Buffer<StoredBlock>(device, pattern_blocks<T, n>(element_columns<n>(device, materials, solid_phase)));
  const Index3 strides{1, nodes.row_pitch(), nodes.plane_pitch()};
  for (int axis = 0; axis < 3; ++axis) {
    const bool periodic = materials.voxels.size()[axis] == nodes.size()[axis];
    neighbours_[axis] =
        Buffer<Neighbours>(device, axis_neighbours(nodes.size()[axis], periodic, strides[axis]));
  }
  patterns_ = find_patterns(device, nodes, materials, images);
  product_ = {device, nodes.stride(), images * cases};
}

template <class T, int n>
void PatternStencil<T, n>::apply(const Pass<T, n>& pass) const {
  const bool direct = pass.kind == PassKind::product;
  const bool alone = direct && pass.writes_rows_alone();
  const NodalVector<T, n> out = direct ? pass.out : product_;
  const int cases = std::min(cases_, pass.x.systems);
  const NodeRange rows = pass.rows.within(nodes_.count());
  const auto multiply = [&]<int together, bool has_table>() {
    if (rows.count() == 0) return;
    const ContiguousIndex<3> points({rows.count(), cases / together, pass.x.systems / cases});
    for_each(reduction_.device(), points.count(),
             PatternProduct<T, n, together, has_table>{
                 points,
                 nodes_,
                 cases,
                 blocks_.data(),
                 {neighbours_[0].data(), neighbours_[1].data(), neighbours_[2].data()},
                 patterns_.data(),
                 rows.begin,
                 pass.x.data,
                 out.data,
                 out.stride,
                 alone ? pass.rows.begin : 0});
  };
  const auto multiply_cases = [&]<bool has_table>() {
    cases % 6 == 0 ? multiply.template operator()<6, has_table>()
                   : multiply.template operator()<1, has_table>();
  };
  nodes_.groups() != nullptr ? multiply_cases.template operator()<true>()
                             : multiply_cases.template operator()<false>();
  if (!direct) finish_pass(reduction_, pass, {out.data + pass.rows.begin, out.stride, pass.x.systems});
}

FECONV_INSTANTIATE_CLASS(PatternStencil, float);
FECONV_INSTANTIATE_CLASS(PatternStencil, double);

}  // namespace feconv
