#include "solver/multigrid/dense_inverse.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "kernels/runtime/cpu/simd.hpp"

namespace feconv {
namespace {

/// The lower triangle of a symmetric matrix. Its changes of rank one are made several at a time, because
/// moving the matrix takes longer than the arithmetic.
class DelayedMatrix {
 public:
  DelayedMatrix(std::vector<double>& matrix, Index n) : matrix_(matrix), n_(n), vectors_(delay * n) {}

  void read_column(Index k, std::vector<double>& column) const {
    for (Index i = 0; i < n_; ++i) column[i] = matrix_[std::max(i, k) * n_ + std::min(i, k)];
    for (int w = 0; w < waiting_; ++w) {
      const double factor = weights_[w] * vectors_[w * n_ + k];
      for (Index i = 0; i < n_; ++i) column[i] -= factor * vectors_[w * n_ + i];
    }
  }

  /// Takes away weight v v^T.
  void subtract(const std::vector<double>& v, double weight) {
    std::ranges::copy(v, vectors_.begin() + waiting_ * n_);
    weights_[waiting_++] = weight;
    if (waiting_ == delay) catch_up();
  }

  void catch_up() {
    for (Index i = 0; i < n_; ++i) {
      std::array<double, delay> factors{};
      for (int w = 0; w < waiting_; ++w) factors[w] = weights_[w] * vectors_[w * n_ + i];
      FECONV_INDEPENDENT
      for (Index j = 0; j <= i; ++j) {
        double entry = matrix_[i * n_ + j];
        FECONV_UNROLL
        for (int w = 0; w < delay; ++w) entry -= factors[w] * vectors_[w * n_ + j];
        matrix_[i * n_ + j] = entry;
      }
    }
    waiting_ = 0;
  }

 private:
  static constexpr int delay = 8;

  std::vector<double>& matrix_;
  Index n_;
  std::vector<double> vectors_;
  std::array<double, delay> weights_{};
  int waiting_ = 0;
};

/// Inverts in place by the sweep operator (symmetric Gauss-Jordan elimination), for a diagonal of about 1. It
/// pivots on the largest diagonal entry of the Schur complement, and so reveals the rank. Rows that are not
/// swept come out as zero. Eigen's LDLT would not do: it chooses its pivots from the diagonal as it was
/// given.
void invert_semidefinite(std::vector<double>& matrix, Index n, double least_pivot) {
  DelayedMatrix delayed(matrix, n);
  std::vector<char> swept(n);
  std::vector<double> column(n);
  std::vector<double> pivots(n);
  for (Index i = 0; i < n; ++i) pivots[i] = matrix[i * (n + 1)];
  for (;;) {
    const Index k = std::ranges::max_element(pivots) - pivots.begin();
    const double pivot = pivots[k];
    if (!(pivot > least_pivot)) break;
    swept[k] = 1;
    delayed.read_column(k, column);
    for (Index i = 0; i < n; ++i) pivots[i] -= column[i] / pivot * column[i];
    pivots[k] = 0;
    // So the same change also divides row and column k by the pivot, and leaves -1 / pivot where they cross.
    column[k] = pivot - 1;
    matrix[k * (n + 1)] -= 2;
    delayed.subtract(column, 1 / pivot);
  }
  delayed.catch_up();
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      matrix[i * n + j] = matrix[j * n + i] = swept[i] != 0 && swept[j] != 0 ? -matrix[i * n + j] : 0;
    }
  }
}

struct CoarseBody {
  std::vector<std::int32_t> nodes;
  std::vector<Index> elements;
  /// By n * index in `nodes` + component.
  std::vector<double> inverse;
};

struct NodeInBody {
  CoarseBody* body;
  Index index;
};

std::vector<NodeInBody> find_bodies(const std::vector<std::int32_t>& node_of_corner, Index nodes,
                                    std::map<std::int32_t, CoarseBody>& bodies) {
  std::vector<std::int32_t> parents(nodes);
  std::iota(parents.begin(), parents.end(), 0);
  const Joiner sets{parents.data()};
  for (std::size_t k = 0; k < node_of_corner.size(); ++k)
    sets.join(node_of_corner[k], node_of_corner[k / 8 * 8]);
  std::vector<NodeInBody> members;
  for (std::int32_t node = 0; node < nodes; ++node) {
    CoarseBody& body = bodies[sets.root(node)];
    members.push_back({&body, std::ssize(body.nodes)});
    body.nodes.push_back(node);
  }
  for (Index element = 0; element < std::ssize(node_of_corner) / 8; ++element) {
    members[node_of_corner[8 * element]].body->elements.push_back(element);
  }
  return members;
}

/// `index_of_corner` is [element][corner].
template <int n>
void invert_body(CoarseBody& body, const std::vector<CoarseElement<n>>& elements,
                 const std::vector<Index>& index_of_corner, double least_pivot) {
  const Index size = n * std::ssize(body.nodes);
  std::vector<double>& matrix = body.inverse;
  matrix.resize(size * size);
  std::vector<double> scales(size);
  for (const Index element : body.elements) {
    for (int pair = 0; pair < 64; ++pair) {
      Block<n> block{};
      elements[element].add_block(pair / 8, pair % 8, 1, block);
      const Index row = n * index_of_corner[8 * element + pair / 8];
      const Index column = n * index_of_corner[8 * element + pair % 8];
      for (int k = 0; k < n * n; ++k) matrix[(row + k / n) * size + column + k % n] += block[k];
      for (Index c = 0; c < n && pair / 8 == pair % 8; ++c) scales[row + c] += block[(n + 1) * c];
    }
  }
  for (double& scale : scales) scale = scale > 0 ? 1 / std::sqrt(scale) : 0;
  const auto apply_scales = [&] {
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) matrix[i * size + j] *= scales[i] * scales[j];
    }
  };
  apply_scales();
  cpu::vectorised([&] { invert_semidefinite(matrix, size, least_pivot); });
  apply_scales();
}

}  // namespace

template <int n>
InverseRows invert_coarsest(const HostLevel<n>& level, double least_pivot) {
  const Index nodes = level.nodes;
  const std::vector<std::int32_t>& node_of_corner = level.node_of_corner;
  std::map<std::int32_t, CoarseBody> bodies;
  const std::vector<NodeInBody> members = find_bodies(node_of_corner, nodes, bodies);
  std::vector<Index> index_of_corner(node_of_corner.size());
  std::ranges::transform(node_of_corner, index_of_corner.begin(),
                         [&](Index node) { return members[node].index; });

  for (auto& [root, body] : bodies) invert_body(body, level.elements, index_of_corner, least_pivot);

  InverseRows rows{{0}, {}, {}};
  std::size_t entries = 0;
  for (const auto& [root, body] : bodies) entries += body.inverse.size();
  rows.columns.reserve(entries);
  rows.values.reserve(entries);
  for (Index unknown = 0; unknown < n * nodes; ++unknown) {
    const auto [body, index] = members[unknown % nodes];
    const Index size = n * std::ssize(body->nodes);
    for (Index j = 0; j < size; ++j) {
      rows.columns.push_back(static_cast<std::int32_t>(j % n * nodes + body->nodes[j / n]));
      rows.values.push_back(body->inverse[(n * index + unknown / nodes) * size + j]);
    }
    rows.starts.push_back(std::ssize(rows.values));
  }
  return rows;
}

FECONV_INSTANTIATE(invert_coarsest);

}  // namespace feconv
