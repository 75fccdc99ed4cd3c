#include "solver/linear/conjugate_gradients.hpp"

#include <cmath>

#include "kernels/runtime/for_each.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/linear/conjugate_step.hpp"

namespace feconv {
namespace {

/// What the host reads after a step, in one copy: a system's residual pass, and the step that it took.
struct StepOutcome {
  Sums residual;
  ConjugateStep step;
};

/// Arrays with an entry a system.
struct ChooseSteps {
  /// The residual is stored over its scale, to keep it well inside float's range. 0 marks a system at rest.
  const double* scales;
  const Sums* probes;
  /// Of the step before, whose x was p.
  const Sums* residuals;
  double rounding;
  ConjugateStep* steps;
  double* alphas;

  FECONV_HD void operator()(Index system) const {
    const double curvature = residuals[system][ResidualSum::x_kx];
    steps[system] =
        scales[system] > 0 ? ConjugateStep::from(probes[system], curvature, rounding) : ConjugateStep{};
    alphas[system] = steps[system].alpha;
  }
};

struct CollectOutcomes {
  const Sums* residuals;
  const ConjugateStep* steps;
  StepOutcome* outcomes;

  FECONV_HD void operator()(Index system) const { outcomes[system] = {residuals[system], steps[system]}; }
};

/// p = z + beta p, and u += alpha p.
template <class T, class Solved, int n>
struct Advance {
  const InverseDiagonal* diagonal;
  const double* scales;
  const ConjugateStep* steps;
  NodalVector<const T, n> z;
  NodalVector<T, n> p;
  NodalVector<Solved, n> u;

  FECONV_HD void operator()(int system, Index node) const {
#ifdef __CUDA_ARCH__
    if (diagonal[node].bits == 0) return;  // Voids cost the GPU no traffic; a CPU would lose its vectors.
#endif
    const double alpha = steps[system].alpha;
    const auto beta = static_cast<T>(steps[system].beta);
    const auto length =
        static_cast<Solved>(sizeof(Solved) == sizeof(double) ? alpha * scales[system] : alpha);
    const std::array<T, n> preconditioned = z.system(system).at(node);
    std::array<T, n> direction = p.system(system).at(node);
    std::array<Solved, n> solution = u.system(system).at(node);
    FECONV_UNROLL
    for (int c = 0; c < n; ++c) {
      // Masking, not multiplying, so that a NaN from a breakdown gets no further.
      using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
      const T next = preconditioned[c] + beta * direction[c];
      direction[c] = same_bits<T>(same_bits<Bits>(next) & (Bits{0} - Bits{alpha != 0}));
      solution[c] += length * direction[c];
    }
    p.system(system).store(node, direction);
    u.system(system).store(node, solution);
  }
};

/// Neighbouring systems of a batch.
struct SystemRange {
  int first;
  int count;
};

/// Recording a step anew takes a GPU about as long as a step on so many nodes.
constexpr Index nodes_worth_a_recording = Index{1} << 24;

template <class T, class Solved, int n>
class ConjugateGradients final : public KrylovSolver<n> {
  using Vector = NodalVector<T, n>;

 public:
  ConjugateGradients(const VectorSpace<n>& space, PreconditionedMatrix<T, n> matrix,
                     const NodalVector<Solved, n>& solutions)
      : space_(space),
        matrix_(std::move(matrix.matrix)),
        preconditioner_(std::move(matrix.preconditioner)),
        vectors_(space.device(), space.stride, 4 * space.systems),
        r_(batch(0)),
        p_(batch(1)),
        z_(batch(2)),
        work_(batch(3)),
        u_(solutions),
        scratch_(space.device(), z_.data, z_.length() * sizeof(double)),
        spare_(space.device(), z_.data - z_.length() * sizeof(double) / sizeof(T),
               z_.length() * sizeof(double)),
        probes_(space.device(), space.systems),
        residuals_(Buffer<Sums>::zeros(space.device(), space.systems)),
        steps_(space.device(), space.systems),
        alphas_(space.device(), space.systems),
        outcomes_(Buffer<StepOutcome>::zeros(space.device(), space.systems)),
        scales_(Buffer<double>::zeros(space.device(), space.systems)),
        host_outcomes_(space.systems),
        host_scales_(space.systems),
        reports_(space.systems),
        running_{0, space.systems},
        launch_(record_step()) {}

  Scratch& scratch() override { return scratch_; }
  Scratch& spare() override { return spare_; }

  void set_residual(int system, ConstVector<double, n> residual, double scale) override {
    if (scale == 0) return rest(system);
    set_scale(system, scale);
    copy_scaled(space_.device(), 1 / scale, residual, r_.system(system));
  }

  void get_residual(int system, NodalVector<double, n> residual) override {
    copy_scaled<T>(space_.device(), host_scales_[system], ConstVector<T, n>(r_.system(system)), residual);
  }

  void rest(int system) override {
    set_scale(system, 0);
    r_.system(system).zero(space_.device());
  }

  void restart() override {
    p_.zero(space_.device());
    residuals_.zero();
  }

  Adaptation adapt(const Pace& pace) override {
    scratch_.reclaim();
    const Adaptation outcome = preconditioner_->adapt(pace, running(p_), work_);
    if (outcome == Adaptation::changed) {
      // A direction from the old preconditioner would keep all later ones from being conjugate.
      restart();
      launch_ = record_step();
    }
    return outcome;
  }

  std::span<const StepReport> step() override {
    const Trace trace("iteration");
    scratch_.reclaim();
    choose_running();
    launch_();
    outcomes_.download(host_outcomes_);
    for (int system = 0; system < space_.systems; ++system) {
      const double scale = host_scales_[system];
      const auto& [residual, taken] = host_outcomes_[system];
      reports_[system] = {scale * std::sqrt(residual[ResidualSum::out_out]), scale * scale * taken.gain,
                          taken.alpha == 0};
    }
    return reports_;
  }

 private:
  [[nodiscard]] Vector batch(Index k) const { return vectors_.system(k * space_.systems, space_.systems); }

  template <class Value>
  [[nodiscard]] NodalVector<Value, n> running(const NodalVector<Value, n>& batch) const {
    return batch.system(running_.first, running_.count);
  }

  /// Leaves out the systems at rest at either end of the batch, where that pays.
  void choose_running() {
    int first = 0;
    int end = space_.systems;
    while (first + 1 < end && host_scales_[first] == 0) ++first;
    while (first + 1 < end && host_scales_[end - 1] == 0) --end;
    const bool covered = running_.first <= first && end <= running_.first + running_.count;
    const Index spared = (running_.count - (end - first)) * space_.stride;
    if (covered && spared < (space_.device().is_cuda() ? nodes_worth_a_recording : 1)) return;
    running_ = {first, end - first};
    launch_ = record_step();
  }

  void set_scale(int system, double scale) {
    host_scales_[system] = scale;
    scales_.upload(host_scales_);
  }

  std::function<void()> record_step() {
    const std::function<void()> work = [this] { queue_step(); };
    // A graph cannot hold the host's part in an exchange.
    return space_.ranks().alone() ? space_.device().record(work) : work;
  }

  /// K p is never stored. One traversal finds all the step's scalars from K z, and another updates the
  /// residual.
  void queue_step() {
    const Device& device = space_.device();
    const auto [first, count] = running_;
    const Vector r = running(r_);
    const Vector p = running(p_);
    const Vector z = running(z_);
    const double* scales = scales_.data() + first;
    Sums* residuals = residuals_.data() + first;
    preconditioner_->apply(r, z, work_.system(0, count));
    matrix_->apply({.kind = PassKind::probe,
                    .x = z,
                    .rhs = r,
                    .other = p,
                    .diagonal = space_.diagonal,
                    .sums = probes_.data()});
    for_each(device, count,
             ChooseSteps{scales, probes_.data(), residuals, 8 * std::numeric_limits<T>::epsilon(),
                         steps_.data(), alphas_.data()});
    for_each_in_batch(device, count, space_.stride,
                      Advance<T, Solved, n>{space_.diagonal, scales, steps_.data(), z, p, running(u_)});
    matrix_->apply({.kind = PassKind::residual,
                    .x = p,
                    .rhs = r,
                    .out = r,
                    .diagonal = space_.diagonal,
                    .steps = alphas_.data(),
                    .sums = residuals});
    for_each(device, count, CollectOutcomes{residuals, steps_.data(), outcomes_.data() + first});
  }

  VectorSpace<n> space_;
  std::unique_ptr<LinearOperator<T, n>> matrix_;
  std::unique_ptr<Preconditioner<T, n>> preconditioner_;
  OwnedVector<T, n> vectors_;
  /// The residual, the direction, the preconditioned residual and the preconditioner's own, in that order.
  Vector r_, p_, z_, work_;
  NodalVector<Solved, n> u_;
  /// The memory from z on, and that before it.
  Scratch scratch_;
  Scratch spare_;
  Buffer<Sums> probes_;
  Buffer<Sums> residuals_;
  Buffer<ConjugateStep> steps_;
  Buffer<double> alphas_;
  Buffer<StepOutcome> outcomes_;
  Buffer<double> scales_;
  std::vector<StepOutcome> host_outcomes_;
  std::vector<double> host_scales_;
  std::vector<StepReport> reports_;
  /// It takes in all that are not at rest.
  SystemRange running_;
  std::function<void()> launch_;
};

}  // namespace

template <class T, class Solved, int n>
std::unique_ptr<KrylovSolver<n>> conjugate_gradients(const VectorSpace<n>& space,
                                                     PreconditionedMatrix<T, n> matrix,
                                                     const NodalVector<Solved, n>& solutions) {
  return std::make_unique<ConjugateGradients<T, Solved, n>>(space, std::move(matrix), solutions);
}

FECONV_INSTANTIATE(conjugate_gradients, float, float);
FECONV_INSTANTIATE(conjugate_gradients, float, double);
FECONV_INSTANTIATE(conjugate_gradients, double, double);

}  // namespace feconv
