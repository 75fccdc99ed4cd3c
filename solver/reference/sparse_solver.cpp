#include "solver/reference/sparse_solver.hpp"

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/OrderingMethods>
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <unsupported/Eigen/IterativeSolvers>

#include "kernels/runtime/host_memory.hpp"

namespace feconv {
namespace {

constexpr double diagonal_shift = 1e-13;
constexpr double bytes_an_entry = sizeof(double) + sizeof(int);

/// Whether the Cholesky factor, with the nodes eliminated in this order, stays within both limits. A symbolic
/// factorisation counts each row's fill by climbing the elimination tree. Unlike Eigen's own analysis, it
/// stops at a limit and does not allocate the factor.
bool factor_is_affordable(const NodeGraph& graph, const std::vector<int>& order, double n, double most_work,
                          double most_entries) {
  const int count = static_cast<int>(order.size());
  std::vector<int> position(count);
  for (int row = 0; row < count; ++row) position[order[row]] = row;
  std::vector<int> parent(count, -1);
  std::vector<int> last_row(count, -1);
  std::vector<int> blocks_in_column(count);
  double entries = 0;
  double work = 0;
  for (int row = 0; row < count; ++row) {
    for (NodeGraph::InnerIterator neighbour(graph, order[row]); neighbour; ++neighbour) {
      for (int column = position[neighbour.row()]; column < row && last_row[column] != row;
           column = parent[column]) {
        if (parent[column] < 0) parent[column] = row;
        last_row[column] = row;
        entries += n * n;
        work += n * n * n * ++blocks_in_column[column];
      }
    }
    if (work > most_work || entries > most_entries) return false;
  }
  return true;
}

/// Borders K, or the nodes' graph, with the pores. Each counts as one more node, whose first unknown is its
/// pressure. A node has `width` rows.
template <class Matrix>
void add_pores(Matrix& matrix, const SealedPores& pores, Index width) {
  if (pores.count() == 0) return;
  using Scalar = typename Matrix::Scalar;
  std::vector<Eigen::Triplet<Scalar, Index>> entries;
  for (Index pore = 0; pore < pores.count(); ++pore) {
    const Index own = matrix.rows() + width * pore;
    entries.emplace_back(own, own, static_cast<Scalar>(-pores.compliances()[pore]));
    for (Eigen::SparseMatrix<double>::InnerIterator entry(pores.gradients(), pore); entry; ++entry) {
      entries.emplace_back(entry.row() * width / 3, own, static_cast<Scalar>(entry.value()));
      entries.emplace_back(own, entry.row() * width / 3, static_cast<Scalar>(entry.value()));
    }
  }
  const Index size = matrix.rows() + width * pores.count();
  Matrix border(size, size);
  border.setFromTriplets(entries.begin(), entries.end());
  matrix.conservativeResize(size, size);
  Matrix(matrix + border).swap(matrix);
}

/// Appends to `diagonal`, which is zero where an unknown is not free, an estimate of each pressure's pivot.
void add_pore_scales(Eigen::VectorXd& diagonal, const SealedPores& pores) {
  const Index unknowns = diagonal.size();
  diagonal.conservativeResizeLike(Eigen::VectorXd::Zero(unknowns + 3 * pores.count()));
  for (Index pore = 0; pore < pores.count(); ++pore) {
    double& pivot = diagonal[unknowns + 3 * pore] = pores.compliances()[pore];
    for (Eigen::SparseMatrix<double>::InnerIterator entry(pores.gradients(), pore); entry; ++entry) {
      if (diagonal[entry.row()] > 0) pivot += entry.value() * entry.value() / diagonal[entry.row()];
    }
  }
}

/// The order in which to eliminate the nodes, or nothing if a factorisation would cost too much.
std::optional<std::vector<int>> elimination_order(const Model& model, const SealedPores& pores,
                                                  const EigenCheckOptions& options) {
  NodeGraph graph = node_graph(model);
  add_pores(graph, pores, 1);
  Eigen::AMDOrdering<int>::PermutationType permutation;
  Eigen::AMDOrdering<int>()(graph, permutation);
  std::vector<int> order(permutation.indices().begin(), permutation.indices().end());

  const double spare_bytes = static_cast<double>(available_host_bytes()) - eigen_check_bytes(model);
  // Half of what is spare, since the solve that is being checked needs memory too.
  const double most_entries =
      std::min<double>(spare_bytes / 2 / bytes_an_entry, std::numeric_limits<int>::max() / 2.0);
  const int n = model.components();
  const double most_work = options.direct_products * n * n * static_cast<double>(graph.nonZeros());
  if (!factor_is_affordable(graph, order, n, most_work, most_entries)) return std::nullopt;
  return order;
}

/// The rows and columns `unknowns` of K, scaled on both sides. Its first rows, the `displacements`, are
/// shifted.
StiffnessMatrix shifted_matrix(const StiffnessMatrix& stiffness, const std::vector<Index>& unknowns,
                               const std::vector<double>& scales, Index displacements) {
  const int count = static_cast<int>(unknowns.size());
  std::vector<int> equation(stiffness.rows(), -1);
  for (int row = 0; row < count; ++row) equation[unknowns[row]] = row;
  StiffnessMatrix matrix(count, count);
  matrix.reserve(stiffness.nonZeros());
  std::vector<std::pair<int, double>> entries;
  for (int row = 0; row < count; ++row) {
    entries.clear();
    for (StiffnessMatrix::InnerIterator entry(stiffness, unknowns[row]); entry; ++entry) {
      const int column = equation[entry.col()];
      if (column < 0) continue;
      entries.emplace_back(column, entry.value() * (scales[row] * scales[column]) +
                                       (column == row && unknowns[row] < displacements ? diagonal_shift : 0));
    }
    std::sort(entries.begin(), entries.end());
    matrix.startVec(row);
    for (const auto& [column, value] : entries) matrix.insertBack(row, column) = value;
  }
  matrix.finalize();
  return matrix;
}

/// The identity, since the matrix is already Jacobi-scaled. It is the only hook that Eigen's solvers call in
/// every iteration.
struct HeartbeatPreconditioner : Eigen::IdentityPreconditioner {
  const std::function<void()>* heartbeat = nullptr;

  [[nodiscard]] const Eigen::VectorXd& solve(const Eigen::VectorXd& residual) const {
    if (*heartbeat) (*heartbeat)();
    return residual;
  }
};

}  // namespace

struct ShiftedSolver::Factor
    : Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>, Eigen::Upper, Eigen::NaturalOrdering<int>> {};

ShiftedSolver::ShiftedSolver(const Model& model, const Supports& supports, const SealedPores& pores,
                             const EigenCheckOptions& options, const StiffnessMatrix* tangent)
    : options_(options), indefinite_(pores.count() > 0) {
  const int n = model.components();
  Eigen::VectorXd diagonal = stiffness_scales(model);
  for (std::size_t support = 0; support < supports.nodes.size(); ++support) {
    for (int i = 0; i < n; ++i) {
      if (((supports.held[support] >> i) & 1) != 0) diagonal[n * supports.nodes[support] + i] = 0;
    }
  }
  const Index displacements = diagonal.size();
  add_pore_scales(diagonal, pores);
  const auto order = elimination_order(model, pores, options);
  for (Index position = 0; position < diagonal.size(); ++position) {
    const Index unknown = order ? n * Index{(*order)[position / n]} + position % n : position;
    if (diagonal[unknown] <= 0) continue;
    unknowns_.push_back(unknown);
    scales_.push_back(1 / std::sqrt(diagonal[unknown]));
  }
  // Eigen's sparse matrices are swapped, since they cannot be moved.
  (tangent != nullptr ? StiffnessMatrix(*tangent) : assemble_stiffness(model)).swap(matrix_);
  add_pores(matrix_, pores, 3);
  shifted_matrix(matrix_, unknowns_, scales_, displacements).swap(matrix_);
  if (!order) return;

  factor_ = std::make_unique<Factor>();
  const Eigen::SparseMatrix<double> upper = matrix_.triangularView<Eigen::Upper>();
  StiffnessMatrix().swap(matrix_);
  if (!unknowns_.empty()) factor_->compute(upper);
}

ShiftedSolver::~ShiftedSolver() = default;

ShiftedSolver::Step ShiftedSolver::solve(const Eigen::VectorXd& forces, double reduction) const {
  const Index count = std::ssize(unknowns_);
  Step step{Eigen::VectorXd::Zero(forces.size()), true};
  Eigen::VectorXd scaled(count);
  for (Index row = 0; row < count; ++row)
    scaled[row] = unknowns_[row] < forces.size() ? scales_[row] * forces[unknowns_[row]] : 0;
  if (count == 0) return step;

  Eigen::VectorXd solution;
  if (direct()) {
    if (options_.heartbeat) options_.heartbeat();
    step.converged = factor_->info() == Eigen::Success;
    if (!step.converged) return step;
    solution = factor_->solve(scaled);
  } else {
    const auto iterate = [&](auto&& solver) {
      solver.preconditioner().heartbeat = &options_.heartbeat;
      solver.setTolerance(reduction).setMaxIterations(options_.max_iterations);
      solution = solver.solve(scaled);
      step.converged = solver.info() == Eigen::Success;
    };
    constexpr int whole = Eigen::Lower | Eigen::Upper;
    if (indefinite_) {
      iterate(Eigen::MINRES<StiffnessMatrix, whole, HeartbeatPreconditioner>(matrix_));
    } else {
      iterate(Eigen::ConjugateGradient<StiffnessMatrix, whole, HeartbeatPreconditioner>(matrix_));
    }
  }
  for (Index row = 0; row < count; ++row) {
    if (unknowns_[row] < forces.size()) step.displacement[unknowns_[row]] = scales_[row] * solution[row];
  }
  return step;
}

}  // namespace feconv
