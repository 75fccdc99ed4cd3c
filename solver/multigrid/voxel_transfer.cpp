#include "kernels/for_each.hpp"
#include "solver/multigrid/transfer.hpp"

namespace feconv {
namespace {

/// Between the fine nodes and the pieces' own copies of their corners.
template <class T>
struct PieceValues {
  GridLayout nodes;
  const InverseDiagonal* diagonal;
  const CellPiece* pieces;
  /// [system][component][piece][corner].
  T* corners;
  Index corner_stride;

  [[nodiscard]] FECONV_INLINE Index row_offset(const CellPiece& piece, int y, int z) const {
    return nodes.offset(
        {0, wrap<Index>(piece.first[1] + y, nodes.size[1]), wrap<Index>(piece.first[2] + z, nodes.size[2])});
  }
};

template <class T>
struct RestrictToPiece : PieceValues<T> {
  const T* fine;

  FECONV_HD void operator()(int system, Index element) const {
    const CellPiece piece = this->pieces[element];
    const Triple<T> step{T{1} / piece.size[0], T{1} / piece.size[1], T{1} / piece.size[2]};
    Corners<T> sums{};
    FECONV_UNROLL
    for (int z = 0; z <= cell_edge; ++z) {
      if (piece.nodes[z] == 0) continue;
      const std::array<Triple<T>, 4> plane = restrict_plane(system, piece, z, piece.nodes[z], step);
      FECONV_UNROLL
      for (int k = 0; k < 12; ++k) {
        sums[k / 3][k % 3] += (1 - z * step[2]) * plane[k / 3][k % 3];
        sums[4 + k / 3][k % 3] += z * step[2] * plane[k / 3][k % 3];
      }
    }
    FECONV_UNROLL
    for (int k = 0; k < 24; ++k) {
      this->corners[(3 * system + k / 8) * this->corner_stride + 8 * element + k % 8] = sums[k % 8][k / 8];
    }
  }

  [[nodiscard]] FECONV_INLINE std::array<Triple<T>, 4> restrict_plane(int system, const CellPiece& piece,
                                                                      int z, std::uint32_t owned,
                                                                      const Triple<T>& step) const {
    const Index stride = this->nodes.stride;
    std::array<Triple<T>, 4> plane{};
    for (int y = 0; owned != 0; ++y, owned >>= 5) {
      const T* row = fine + Index{3} * system * stride + this->row_offset(piece, y, z);
      std::array<Triple<T>, 2> ends{};
      FECONV_UNROLL
      for (int x = 0; x <= cell_edge; ++x) {
        if ((owned >> x & 1) == 0) continue;
        const T* at = row + wrap<Index>(piece.first[0] + x, this->nodes.size[0]);
        for (int c = 0; c < 3; ++c) {
          ends[0][c] += (1 - x * step[0]) * at[c * stride];
          ends[1][c] += x * step[0] * at[c * stride];
        }
      }
      FECONV_UNROLL
      for (int k = 0; k < 6; ++k) {
        plane[k / 3][k % 3] += (1 - y * step[1]) * ends[k / 3][k % 3];
        plane[2 + k / 3][k % 3] += y * step[1] * ends[k / 3][k % 3];
      }
    }
    return plane;
  }
};

/// Four threads share a piece, each with a plane of constant x, so that their accesses lie side by side.
template <class T>
struct InterpolateInPiece : PieceValues<T> {
  T* fine;

  FECONV_HD void operator()(int system, Index thread) const {
    const Index element = thread / cell_edge;
    const CellPiece piece = this->pieces[element];
    for (int x = static_cast<int>(thread % cell_edge); x <= cell_edge; x += cell_edge) {
      const std::uint32_t any =
          piece.nodes[0] | piece.nodes[1] | piece.nodes[2] | piece.nodes[3] | piece.nodes[4];
      if ((any >> x & 0x108421) != 0) interpolate_plane(system, element, piece, x);
    }
  }

  FECONV_INLINE void interpolate_plane(int system, Index element, const CellPiece& piece, int x) const {
    const Triple<T> step{T{1} / piece.size[0], T{1} / piece.size[1], T{1} / piece.size[2]};
    const auto between = [](T lower, T upper, T t) { return lower + t * (upper - lower); };
    std::array<Triple<T>, 4> edges{};
    FECONV_UNROLL
    for (int k = 0; k < 12; ++k) {
      const T* ends = this->corners + (3 * system + k / 4) * this->corner_stride + 8 * element + 2 * (k % 4);
      edges[k % 4][k / 4] = between(ends[0], ends[1], x * step[0]);
    }
    const Index stride = this->nodes.stride;
    const auto column = wrap<Index>(piece.first[0] + x, this->nodes.size[0]);
    T* field = fine + Index{3} * system * stride;
    FECONV_UNROLL
    for (int z = 0; z <= cell_edge; ++z) {
      // All loads of a line come before its stores, which could alias them and would make each wait.
      const std::uint32_t owned = piece.nodes[z] >> x;
      std::array<Triple<T>, cell_edge + 1> values{};
      FECONV_UNROLL
      for (int y = 0; y <= cell_edge; ++y) {
        if ((owned >> 5 * y & 1) == 0) continue;
        const Index node = this->row_offset(piece, y, z) + column;
        const InverseDiagonal freedom = this->diagonal[node];
        for (int c = 0; c < 3; ++c) {
          const T value = between(between(edges[0][c], edges[2][c], z * step[2]),
                                  between(edges[1][c], edges[3][c], z * step[2]), y * step[1]);
          values[y][c] = field[c * stride + node] + (freedom.is_free(c) ? value : 0);
        }
      }
      FECONV_UNROLL
      for (int y = 0; y <= cell_edge; ++y) {
        if ((owned >> 5 * y & 1) == 0) continue;
        for (int c = 0; c < 3; ++c) field[c * stride + this->row_offset(piece, y, z) + column] = values[y][c];
      }
    }
  }
};

template <class T>
class VoxelTransfer final : public Transfer<T> {
 public:
  VoxelTransfer(const DeviceModel& model, Buffer<CellPiece> pieces, const GatherScatter& corners, int systems)
      : device_(model.device()),
        seams_(model.seams()),
        systems_(systems),
        plan_(corners),
        pieces_(std::move(pieces)),
        copies_(device_, 3 * corners.copy_count() * systems),
        values_{model.view().nodes, model.view().diagonal, pieces_.data(), copies_.data(),
                corners.copy_count()} {}

  void restrict_to(const T* fine, T* coarse) const override {
    for_each_in_batch<Vectors::no>(device_, systems_, pieces_.size(), RestrictToPiece<T>{values_, fine});
    plan_.gather(Combine::add, copies().read_only(), nodes(coarse));
  }

  void interpolate(const T* coarse, T* fine) const override {
    plan_.scatter(nodes(coarse), copies());
    seams_.split(fine, values_.nodes.stride);
    for_each_in_batch<Vectors::no>(device_, systems_, cell_edge * pieces_.size(),
                                   InterpolateInPiece<T>{values_, fine});
    seams_.join(fine, values_.nodes.stride);
  }

 private:
  [[nodiscard]] Columns<T> copies() const {
    return Columns<T>::dense(copies_.data(), {plan_.copy_count(), 3 * systems_});
  }
  template <class Value>
  [[nodiscard]] Columns<Value> nodes(Value* coarse) const {
    return Columns<Value>::dense(coarse, {plan_.unknown_count(), 3 * systems_});
  }

  Device& device_;
  const Seams& seams_;
  int systems_;
  const GatherScatter& plan_;
  Buffer<CellPiece> pieces_;
  Buffer<T> copies_;
  PieceValues<T> values_;
};

}  // namespace

template <class T>
std::unique_ptr<Transfer<T>> voxel_transfer(const DeviceModel& model, Buffer<CellPiece> pieces,
                                            const GatherScatter& corners, int systems) {
  return std::make_unique<VoxelTransfer<T>>(model, std::move(pieces), corners, systems);
}

template std::unique_ptr<Transfer<float>> voxel_transfer(const DeviceModel&, Buffer<CellPiece>,
                                                         const GatherScatter&, int);
template std::unique_ptr<Transfer<double>> voxel_transfer(const DeviceModel&, Buffer<CellPiece>,
                                                          const GatherScatter&, int);

}  // namespace feconv
