#include "solver/multigrid/multigrid.hpp"

#include <cmath>
#include <optional>

#include "kernels/linear/finish_pass.hpp"
#include "kernels/linear/slab_operator.hpp"
#include "kernels/runtime/for_each.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/linear/chebyshev.hpp"
#include "solver/linear/conjugate_step.hpp"
#include "solver/multigrid/block_matrix.hpp"
#include "solver/multigrid/dense_inverse.hpp"
#include "solver/multigrid/gathering.hpp"
#include "solver/multigrid/schwarz/schwarz.hpp"
#include "solver/multigrid/transfer.hpp"
#include "solver/multigrid/voxel_galerkin.hpp"

namespace feconv {
namespace {

/// A coarse level. It is handed its right-hand side in `rhs`, additive across ranks, and leaves a consistent
/// answer in `solution`.
template <class T>
class Level {
 public:
  using Vector = NodalVector<T, dofs>;

  Level(Device& device, CoarseMesh mesh, int systems)
      : mesh_(std::move(mesh)),
        rhs_(device, mesh_.node_count(), systems),
        others_(Buffer<T>::zeros(device, std::max(3 * rhs_.size(), mesh_.corners.copy_count() * systems))),
        idle_(device, others_.data(), others_.size() * sizeof(T)) {}
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  virtual ~Level() = default;

  virtual void solve() = 0;

  [[nodiscard]] const CoarseMesh& mesh() const { return mesh_; }
  [[nodiscard]] Vector rhs() const { return rhs_; }
  [[nodiscard]] Vector solution() const { return other(0); }
  /// For the restriction to this level, during which all vectors but `rhs` are idle.
  [[nodiscard]] Scratch& scratch() { return idle_; }

 protected:
  /// One of three.
  [[nodiscard]] Vector other(int k) const {
    return {others_.data() + k * rhs_.size(), rhs_.stride, rhs_.systems};
  }
  void drop_bricks() { mesh_.brick_of_element = {}; }

 private:
  CoarseMesh mesh_;
  OwnedVector<T, dofs> rhs_;
  Buffer<T> others_;
  Scratch idle_;
};

/// Smoothing on one level, around a correction from the next.
template <class T>
struct Cycle final : Preconditioner<T, dofs> {
  std::unique_ptr<Level<T>> next;
  std::unique_ptr<Transfer<T>> transfer;
  std::optional<ChebyshevSmoother<T, dofs>> smoother;

  void apply(ConstVector<T, dofs> r, NodalVector<T, dofs> z, NodalVector<T, dofs> work) override {
    smoother->presmooth(r, z, work);
    transfer->restrict_to(work, next->rhs(), next->scratch());
    next->solve();
    transfer->interpolate(next->solution(), z);
    smoother->postsmooth(r, z, work);
  }
};

template <class T>
struct ApplyInverse {
  Index unknowns;
  const std::int32_t* columns;
  const double* values;
  const T* rhs;
  T* solution;

  [[nodiscard]] FECONV_HD std::array<double, 1> term(int system, Index /*row*/, Index entry) const {
    return std::array{values[entry] * rhs[system * unknowns + columns[entry]]};
  }
  FECONV_HD void finish(int system, Index row, const std::array<double, 1>& sum) const {
    solution[system * unknowns + row] = static_cast<T>(sum[0]);
  }
};

/// The last level, which is solved directly.
template <class T>
class DenseLevel final : public Level<T> {
 public:
  DenseLevel(Device& device, CoarseMesh mesh, const ElementMatrices& elements, int systems)
      : Level<T>(device, std::move(mesh), systems), device_(device), systems_(systems) {
    // A smaller pivot would turn the rounding in the right-hand side into a large motion.
    const InverseRows rows =
        invert_coarsest(this->mesh(), elements, sizeof(T) == sizeof(float) ? 1e-10 : 1e-12);
    starts_ = Buffer<Index>(device, rows.starts);
    columns_ = Buffer<std::int32_t>(device, rows.columns);
    values_ = Buffer<double>(device, rows.values);
  }

  void solve() override {
    const Index unknowns = starts_.size() - 1;
    sum_rows(
        device_, systems_, unknowns, starts_.data(),
        ApplyInverse<T>{unknowns, columns_.data(), values_.data(), this->rhs().data, this->solution().data});
  }

 private:
  Device& device_;
  int systems_;
  Buffer<Index> starts_;
  Buffer<std::int32_t> columns_;
  Buffer<double> values_;
};

/// Once a singular level has converged, its right-hand side is mostly rounding in the null space. CG's step
/// along that is without bound, where a sound one is a small number. So the curvature is raised to limit the
/// step.
constexpr double longest_inner_step = 10;

FECONV_INLINE double inner_curvature(const Sums& probe) {
  return fmax(probe[ProbeSum::x_kx], fabs(probe[ProbeSum::x_rhs]) / longest_inner_step);
}

FECONV_INLINE ConjugateStep inner_step(Sums probe, double curvature) {
  probe[ProbeSum::x_kx] = inner_curvature(probe);
  ConjugateStep step = ConjugateStep::from(probe, curvature, 1e-4);
  step.alpha = fmax(-longest_inner_step, fmin(step.alpha, longest_inner_step));
  return step;
}

/// Updates the residual for the step along the first direction.
template <class T>
struct FirstInnerStep {
  Index length;
  const Sums* probes;
  const T* product;
  T* residual;

  FECONV_HD void operator()(int system, Index i) const {
    const auto alpha = static_cast<T>(inner_step(probes[system], 0).alpha);
    residual[system * length + i] -= alpha * product[system * length + i];
  }
};

/// Combines the two directions.
template <class T>
struct SecondInnerStep {
  Index length;
  const Sums* first_probes;
  const Sums* second_probes;
  const T* second;
  /// Becomes the solution.
  T* first;

  FECONV_HD void operator()(int system, Index i) const {
    const double alpha = inner_step(first_probes[system], 0).alpha;
    const ConjugateStep step = inner_step(second_probes[system], inner_curvature(first_probes[system]));
    const Index at = system * length + i;
    first[at] = static_cast<T>((alpha + step.alpha * step.beta) * first[at] + step.alpha * second[at]);
  }
};

template <class T>
std::unique_ptr<Level<T>> make_level(Reduction& reduction, CoarseMesh mesh, ElementMatrices elements,
                                     int systems, int depth);

/// The K-cycle: two steps of flexible CG, each preconditioned by this level's cycle.
template <class T>
class KrylovLevel final : public Level<T> {
 public:
  KrylovLevel(Reduction& reduction, CoarseMesh mesh, ElementMatrices elements, int systems, int depth)
      : Level<T>(reduction.device(), std::move(mesh), systems),
        probes_(reduction.device(), Index{2} * systems) {
    const Interface& interface = this->mesh().interface;
    auto part = std::make_unique<BlockMatrix<T>>(reduction.device(), this->mesh(), elements);
    space_ = {&reduction, systems, this->mesh().node_count(), part->diagonal(), &interface};
    matrix_ = across_ranks<T, dofs>(std::move(part), reduction, interface);
    Coarsening coarser = coarsen_mesh(reduction.device(), this->mesh(), elements, Specks::dropped);
    elements.clear();
    this->drop_bricks();
    cycle_.next =
        make_level<T>(reduction, std::move(coarser.mesh), std::move(coarser.elements), systems, depth + 1);
    cycle_.transfer = node_transfer<T>(reduction.device(), interface, coarser.points, cycle_.next->mesh());
    cycle_.smoother.emplace(*matrix_, space_);
  }

  void solve() override {
    const Vector residual = this->rhs();
    const Vector first = this->solution();
    const Vector second = this->other(1);
    Sums* first_probes = probes_.data();
    Sums* second_probes = first_probes + space_.systems;
    const Index length = residual.length();
    space_.interface->accumulate(residual);
    search(first, {}, first_probes);
    for_each_in_batch(space_.device(), space_.systems, length,
                      FirstInnerStep<T>{length, first_probes, product().data, residual.data});
    search(second, first, second_probes);
    for_each_in_batch(space_.device(), space_.systems, length,
                      SecondInnerStep<T>{length, first_probes, second_probes, second.data, first.data});
  }

 private:
  using Vector = NodalVector<T, dofs>;

  /// K times the last direction. During a cycle, it is the cycle's work vector.
  [[nodiscard]] Vector product() const { return this->other(2); }

  /// Preconditions the residual into a direction, and takes the sums from which CG finds its step.
  void search(Vector direction, ConstVector<T, dofs> previous, Sums* probes) {
    cycle_.apply(this->rhs(), direction, product());
    matrix_->apply({.x = direction, .out = product()});
    const Pass<T, dofs> probe{.kind = PassKind::probe,
                              .x = direction,
                              .rhs = this->rhs(),
                              .other = previous,
                              .sums = probes,
                              .rows = {0, space_.interface->owned()}};
    finish_pass(*space_.reduction, probe, product());
  }

  std::unique_ptr<LinearOperator<T, dofs>> matrix_;
  VectorSpace<dofs> space_{};
  Buffer<Sums> probes_;
  Cycle<T> cycle_;
};

/// Every rank solves the whole level, and keeps its own part of the answer.
template <class T>
class GatheredLevel final : public Level<T> {
 public:
  GatheredLevel(Reduction& reduction, CoarseMesh mesh, GatheredMesh whole, int depth)
      : Level<T>(reduction.device(), std::move(mesh), 1),
        device_(reduction.device()),
        lengths_(std::move(whole.lengths)),
        plan_(std::move(whole.copies)),
        copies_(device_, plan_.copy_count()),
        own_(this->rhs().size()),
        whole_(
            make_level<T>(reduction.on_rank(), std::move(whole.mesh), std::move(whole.elements), 1, depth)),
        solve_whole_(device_.record([this] { queue_whole(); })) {}

  void solve() override {
    const Communicator& ranks = this->mesh().interface.ranks();
    const std::size_t bytes = own_.size() * sizeof(T);
    device_.copy(own_.data(), this->rhs().data, bytes);
    copies_.upload(ranks.joined<T>(own_, lengths_));
    solve_whole_();
    const Index first = std::reduce(lengths_.begin(), lengths_.begin() + ranks.rank());
    device_.copy(this->solution().data, copies_.data() + first, bytes);
  }

 private:
  void queue_whole() {
    const auto column = [](T* values, Index length) { return Columns<T>::dense(values, {length, 1}); };
    const Columns<T> copies = column(copies_.data(), copies_.size());
    plan_.gather(Combine::add, copies.read_only(), column(whole_->rhs().data, plan_.unknown_count()));
    whole_->solve();
    plan_.scatter(column(whole_->solution().data, plan_.unknown_count()).read_only(), copies);
  }

  Device& device_;
  std::vector<Index> lengths_;
  GatherScatter plan_;
  Buffer<T> copies_;
  std::vector<T> own_;
  std::unique_ptr<Level<T>> whole_;
  std::function<void()> solve_whole_;
};

/// Whether a product on the whole level takes about as long as an exchange. The first level is never
/// gathered.
bool worth_gathering(const Device& device, const CoarseMesh& mesh, int depth) {
  const Communicator& ranks = mesh.interface.ranks();
  const Index most_nodes = device.is_cuda() ? 30000 : 1000;
  return depth > 0 &&
         (ranks.sum(mesh.interface.owned()) <= most_nodes || ranks.max(product(mesh.bricks())) == 1);
}

template <class T>
std::unique_ptr<Level<T>> make_level(Reduction& reduction, CoarseMesh mesh, ElementMatrices elements,
                                     int systems, int depth) {
  const bool shared = !mesh.interface.ranks().alone();
  if (shared && worth_gathering(reduction.device(), mesh, depth)) {
    GatheredMesh whole = gather_mesh(reduction.device(), mesh, elements);
    return std::make_unique<GatheredLevel<T>>(reduction, std::move(mesh), std::move(whole), depth);
  }
  // Each level is visited twice as often as the one before, so a larger inverse pays the deeper it lies.
  const double max_dense_nodes = 100 * std::cbrt(std::exp2(depth));
  if (!shared && (static_cast<double>(mesh.node_count()) <= max_dense_nodes || product(mesh.bricks()) == 1)) {
    return std::make_unique<DenseLevel<T>>(reduction.device(), std::move(mesh), elements, systems);
  }
  return std::make_unique<KrylovLevel<T>>(reduction, std::move(mesh), std::move(elements), systems, depth);
}

}  // namespace

template <class T>
std::unique_ptr<Preconditioner<T, dofs>> multigrid_preconditioner(const DeviceModel& model,
                                                                  const LinearOperator<T, dofs>& matrix,
                                                                  const VectorSpace<dofs>& space) {
  const Trace trace("multigrid set-up");
  FirstCoarsening first = coarsen_voxels(model, Specks::dropped);
  auto cycle = std::make_unique<Cycle<T>>();
  cycle->next = make_level<T>(*space.reduction, std::move(first.mesh),
                              integrate_agglomerates(model.device(), model.view(), first.agglomerates,
                                                     elements_at_once(space.stride)),
                              space.systems, 0);
  cycle->transfer = voxel_transfer<T>(model, std::move(first.agglomerates), cycle->next->mesh());
  cycle->smoother.emplace(matrix, space);
  return with_schwarz<T>(std::move(cycle), model, space);
}

template std::unique_ptr<Preconditioner<float, dofs>> multigrid_preconditioner(
    const DeviceModel&, const LinearOperator<float, dofs>&, const VectorSpace<dofs>&);
template std::unique_ptr<Preconditioner<double, dofs>> multigrid_preconditioner(
    const DeviceModel&, const LinearOperator<double, dofs>&, const VectorSpace<dofs>&);

}  // namespace feconv
