#include "solver/multigrid/levels.hpp"

#include <cmath>
#include <future>
#include <optional>

#include "kernels/linear/finish_pass.hpp"
#include "kernels/linear/slab_operator.hpp"
#include "kernels/runtime/for_each.hpp"
#include "solver/linear/conjugate_step.hpp"
#include "solver/multigrid/block_matrix.hpp"
#include "solver/multigrid/dense_inverse.hpp"
#include "solver/multigrid/gathering.hpp"
#include "solver/multigrid/specks.hpp"
#include "solver/multigrid/transfer.hpp"

namespace feconv {
namespace {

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
template <class T, int n>
class DenseLevel final : public Level<T, n> {
 public:
  DenseLevel(Device& device, CoarseMesh mesh, const ElementMatrices<n>& elements, int systems)
      : Level<T, n>(device, std::move(mesh), systems),
        device_(device),

        // The host inverts while a GPU sets the other levels up.
        inverse_(std::async(device.is_cuda() ? std::launch::async : std::launch::deferred, invert_coarsest<n>,
                            HostLevel<n>(this->mesh(), elements), least_pivot)) {}

  void prepare(const CycleEffort& /*effort*/) override {
    if (!inverse_.valid()) return;
    const InverseRows rows = inverse_.get();
    starts_ = Buffer<Index>(device_, rows.starts);
    columns_ = Buffer<std::int32_t>(device_, rows.columns);
    values_ = Buffer<double>(device_, rows.values);
  }

  void solve(int systems) override {
    const Index unknowns = starts_.size() - 1;
    sum_rows(device_, systems, unknowns, starts_.data(),
             ApplyInverse<T>{unknowns, columns_.data(), values_.data(), this->rhs(systems).data,
                             this->solution(systems).data});
  }

 private:
  /// A smaller one would turn the rounding in the right-hand side into a large motion.
  static constexpr double least_pivot = sizeof(T) == sizeof(float) ? 1e-10 : 1e-12;

  Device& device_;

  std::future<InverseRows> inverse_;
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

/// Smoothing around a correction from the next level: a cycle. An accelerated level takes two steps of
/// flexible CG, each preconditioned by that cycle.
template <class T, int n>
class SmoothedLevel final : public Level<T, n> {
 public:
  SmoothedLevel(const LevelContext& context, CoarseMesh mesh, ElementMatrices<n> elements, int depth)
      : Level<T, n>(context.reduction->device(), std::move(mesh), context.systems),

        may_accelerate_(std::exp2(depth) <= context.most_visits),
        probes_(context.reduction->device(), Index{2} * context.systems) {
    Device& device = context.reduction->device();
    const Interface& interface = this->mesh().interface;
    auto part = std::make_unique<BlockMatrix<T, n>>(device, this->mesh(), elements);
    space_ = {context.reduction, context.systems, this->mesh().node_count(), part->diagonal(), &interface};
    const Buffer<std::int32_t> speck_centres = find_speck_centres(device, this->mesh());
    if (context.specks == Specks::on_springs) specks_.emplace(this->mesh(), speck_centres, *part, space_);
    matrix_ = across_ranks<T, n>(std::move(part), *context.reduction, interface);
    Coarsening<n> coarser = coarsen_mesh(device, this->mesh(), elements, speck_centres);
    elements.clear();
    this->drop_bricks();
    next_ = make_level<T, n>(context, std::move(coarser.mesh), std::move(coarser.elements), depth + 1);
    transfer_ = node_transfer<T, n>(device, interface, coarser.points, next_->mesh());
    smoother_.emplace(*matrix_, space_);
  }

  void prepare(const CycleEffort& effort) override {
    smoother_->use(effort.smoothing);
    accelerated_ = may_accelerate_ && effort.accelerated;
    next_->prepare(effort);
  }

  void solve(int systems) override {
    const Vector residual = this->rhs(systems);
    const Vector first = this->solution(systems);
    const Vector second = this->other(1, systems);
    Sums* first_probes = probes_.data();
    Sums* second_probes = first_probes + systems;
    const Index length = residual.length();
    space_.interface->accumulate(residual);
    if (!accelerated_) return cycle(first);
    search(first, {}, first_probes);
    for_each_in_batch(space_.device(), systems, length,
                      FirstInnerStep<T>{length, first_probes, product(systems).data, residual.data});
    search(second, first, second_probes);
    for_each_in_batch(space_.device(), systems, length,
                      SecondInnerStep<T>{length, first_probes, second_probes, second.data, first.data});
  }

 private:
  using Vector = NodalVector<T, n>;

  /// K times the last direction. During a cycle, it is the cycle's work vector.
  [[nodiscard]] Vector product(int systems) const { return this->other(2, systems); }

  void cycle(Vector x) {
    const Vector work = product(x.systems);
    smoother_->presmooth(this->rhs(x.systems), x, work);
    if (specks_) specks_->correct(work, x);
    transfer_->restrict_to(work, next_->rhs(x.systems), next_->scratch());
    next_->solve(x.systems);
    transfer_->interpolate(next_->solution(x.systems), x);
    smoother_->postsmooth(this->rhs(x.systems), x, work);
  }

  /// Preconditions the residual into a direction, and takes the sums from which CG finds its step.
  void search(Vector direction, ConstVector<T, n> previous, Sums* probes) {
    cycle(direction);
    matrix_->apply({.x = direction, .out = product(direction.systems)});
    const Pass<T, n> probe{.kind = PassKind::probe,
                           .x = direction,
                           .rhs = this->rhs(direction.systems),
                           .other = previous,
                           .sums = probes,
                           .rows = {0, space_.interface->owned()}};
    finish_pass(*space_.reduction, probe, product(direction.systems));
  }

  bool may_accelerate_;
  bool accelerated_ = false;
  std::unique_ptr<LinearOperator<T, n>> matrix_;
  VectorSpace<n> space_{};
  Buffer<Sums> probes_;
  std::optional<RigidSpecks<T, n>> specks_;
  std::unique_ptr<Level<T, n>> next_;
  std::unique_ptr<Transfer<T, n>> transfer_;
  std::optional<ChebyshevSmoother<T, n>> smoother_;
};

/// Every rank solves the whole level, and keeps its own part of the answer.
template <class T, int n>
class GatheredLevel final : public Level<T, n> {
 public:
  GatheredLevel(const LevelContext& context, CoarseMesh mesh, GatheredMesh<n> whole, int depth)
      : Level<T, n>(context.reduction->device(), std::move(mesh), 1),
        device_(context.reduction->device()),
        lengths_(std::move(whole.lengths)),
        plan_(std::move(whole.copies)),
        copies_(device_, plan_.copy_count()),
        own_(this->rhs(1).size()),
        whole_(make_level<T, n>({&context.reduction->on_rank(), 1, context.specks, context.most_visits},
                                std::move(whole.mesh), std::move(whole.elements), depth)) {}

  void prepare(const CycleEffort& effort) override {
    whole_->prepare(effort);
    solve_whole_ = device_.record([this] { queue_whole(); });
  }

  void solve(int /*systems*/) override {
    const Communicator& ranks = this->mesh().interface.ranks();
    const std::size_t bytes = own_.size() * sizeof(T);
    device_.copy(own_.data(), this->rhs(1).data, bytes);
    copies_.upload(ranks.joined<T>(own_, lengths_));
    solve_whole_();
    const Index first = std::reduce(lengths_.begin(), lengths_.begin() + ranks.rank());
    device_.copy(this->solution(1).data, copies_.data() + first, bytes);
  }

 private:
  void queue_whole() {
    const auto column = [](T* values, Index length) { return Columns<T>::dense(values, {length, 1}); };
    const Columns<T> copies = column(copies_.data(), copies_.size());
    plan_.gather(Combine::add, copies.read_only(), column(whole_->rhs(1).data, plan_.unknown_count()));
    whole_->solve(1);
    plan_.scatter(column(whole_->solution(1).data, plan_.unknown_count()).read_only(), copies);
  }

  Device& device_;
  std::vector<Index> lengths_;
  GatherScatter plan_;
  Buffer<T> copies_;
  std::vector<T> own_;
  std::unique_ptr<Level<T, n>> whole_;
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

}  // namespace

template <class T, int n>
std::unique_ptr<Level<T, n>> make_level(const LevelContext& context, CoarseMesh mesh,
                                        ElementMatrices<n> elements, int depth) {
  Device& device = context.reduction->device();
  const bool shared = !mesh.interface.ranks().alone();
  if (shared && worth_gathering(device, mesh, depth)) {
    GatheredMesh<n> whole = gather_mesh(device, mesh, elements);
    return std::make_unique<GatheredLevel<T, n>>(context, std::move(mesh), std::move(whole), depth);
  }
  // Each level is visited twice as often as the one before, so a larger inverse pays the deeper it lies.
  const double max_dense_nodes = 100 * std::cbrt(std::min(std::exp2(depth), context.most_visits));
  if (!shared && (static_cast<double>(mesh.node_count()) <= max_dense_nodes || product(mesh.bricks()) == 1)) {
    return std::make_unique<DenseLevel<T, n>>(device, std::move(mesh), elements, context.systems);
  }
  return std::make_unique<SmoothedLevel<T, n>>(context, std::move(mesh), std::move(elements), depth);
}

FECONV_INSTANTIATE(make_level, float);
FECONV_INSTANTIATE(make_level, double);

}  // namespace feconv
