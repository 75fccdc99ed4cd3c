#include "solver/drivers/plastic_equilibrium.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "solver/drivers/line_search.hpp"
#include "solver/drivers/releases.hpp"
#include "solver/drivers/unbalance.hpp"
#include "solver/linear/true_residual.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

constexpr int most_newton_iterations = 50;
/// CG need not take a residual under this share of what the tolerance allows.
constexpr double negligible_share = 1e-3;
/// Strains that grow a hundredfold within a step have no equilibrium to go to.
constexpr double runaway_work = 1e4;
/// The releases' elastic solutions must be so exact that K does not couple them with the nodes.
constexpr double release_tolerance = 1e-9;

SolverOptions inner_options(SolverOptions options, const SteppedLoad& load) {
  if (options.precision == Precision::single_precision) options.precision = Precision::mixed;
  if (!load.releases.empty()) options.tolerance = std::min(options.tolerance, release_tolerance);
  return options;
}

/// The work of strains that take the whole box past the end of any hardening curve. Up to there, a plateau
/// may still end.
double work_past_curves(const DeviceModel& model) {
  double strain = 0;
  for (const std::optional<Plasticity>& law : model.host().plastic.laws) {
    if (law && !law->curve.empty()) strain = std::max(strain, 2 * law->curve.back()[0]);
  }
  const Vector3& edges = model.host().spacing;
  const double volume = static_cast<double>(product(model.host().size)) * edges[0] * edges[1] * edges[2];
  return strain * strain * volume * model.view().stress_unit / model.view().force_unit;
}

/// How cautious the next iteration of Newton's method is, from how the last one went.
struct Damping {
  static constexpr double loosest_forcing = 0.1;
  static constexpr double least_kept = 1e-5;

  /// What CG may leave of the residual.
  double forcing = loosest_forcing;
  /// The share of a point's lost stiffness that the tangent keeps. Without any, that of a solid which does
  /// not harden could be singular.
  double kept_stiffness = least_kept;

  /// `length` is the line search's, and `fall` is what it has left of the residual.
  void learn(double length, double fall) {
    // Eisenstat and Walker's second choice: the faster the residual falls, the more a linear solve is worth.
    forcing = fall < 1 ? std::clamp(0.9 * fall * fall, 0.01, loosest_forcing) : loosest_forcing;
    // As in Levenberg and Marquardt's method, a step that had to be shortened calls for a stiffer tangent.
    if (length < 0.3) kept_stiffness = std::min(10 * kept_stiffness, 0.01);
    if (length >= 1) kept_stiffness = std::max(kept_stiffness / 5, least_kept);
  }
};

}  // namespace

class PlasticEquilibrium::Implementation {
  using Vector = NodalVector<double, dofs>;

 public:
  Implementation(Device& device, const Model& model, const Supports& supports,
                 std::span<const FreeBody> bodies, const SolverOptions& options, const SteppedLoad& load,
                 const Monitor& monitor)
      : device_(device),
        options_(options),
        load_(load),
        matrix_(device, model, supports, bodies, inner_options(options, load), load),
        space_(matrix_.space()),
        system_(matrix_, inner_options(options, load)),
        u_(device, space_.stride),
        start_(device, space_.stride),
        trend_(device, space_.stride),
        releases_(matrix_, load),
        elastic_solution_(trend_.size()) {
    solve_elastic(load.elastic, trend_, monitor);
    device.copy(elastic_solution_.data(), trend_.data, trend_.size() * sizeof(float));
    Matrix6 stiffness{};
    for (int k = 0; k < releases_.count(); ++k)
      solve_elastic(load.releases[k].unit, releases_.shape(k), monitor);
    for (int k = 0; k < releases_.count(); ++k) {
      copy_scaled(device, 1, releases_.shape(k).read_only(), u_);
      impose(load.releases[k].unit);
      stiffness[k] = plasticity::plus({}, -1, elastic_unbalance().releases);
    }
    releases_.set_elastic_stiffness(stiffness);
    u_.zero(device);
    impose(load_at(load, {.factor = 1}));
    whole_force_ = elastic_unbalance().nodes.norm;
    return_to_start();
  }

  StepAttempt advance(double factor, const Monitor& monitor) {
    StepAttempt attempt;
    try {
      predict(factor);
      iterate(attempt, monitor);
    } catch (...) {
      return_to_start();
      throw;
    }
    attempt.converged ? commit() : return_to_start();
    return attempt;
  }

  [[nodiscard]] const LoadState& state() const { return reached_; }

  void inspect(const std::function<void(const Solution&)>& use) {
    SolvedState solved = solved_state(
        {matrix_.model(), matrix_.exact(), *imposed_, u_, system_.scratch(), options_.precision}, host_load_);
    solved.plastic = &matrix_.plastic;
    use(Solution(solved));
  }

 private:
  void solve_elastic(const Load& load, const NodalVector<float, dofs>& solution, const Monitor& monitor) {
    const DeviceLoad<dofs> rhs(*space_.reduction, matrix_.model(), matrix_.projector(), load);
    const LinearSystem<dofs>::Task task{&rhs};
    system_.solve(
        {&task, 1}, [&](int /*iteration*/, double residual) { monitor(0, residual); },
        [&](std::size_t, const Convergence&, ConstVector<double, dofs> u, Scratch&) {
          copy_scaled(device_, 1, u, solution);
        });
  }

  /// Makes that the load, and gives `u_` its Dirichlet values.
  void impose(Load load) {
    host_load_ = std::move(load);
    imposed_.emplace(*space_.reduction, matrix_.model(), matrix_.projector(), host_load_);
    keep_free(space_, u_);
    imposed_->add_held_values(u_);
  }

  void return_to_start() {
    residual_.reset();
    now_ = reached_;
    copy_scaled(device_, 1, start_.read_only(), u_);
    impose(load_at(load_, now_));
  }

  /// The last step goes on as it went. Where the load turns back, the solid starts to unload elastically.
  void predict(double factor) {
    const double change = factor - reached_.factor;
    if (change * trend_state_.factor < 0 || trend_state_.factor == 0) {
      device_.copy(trend_.data, elastic_solution_.data(), trend_.size() * sizeof(float));
      trend_state_ = {.factor = 1};
    }
    const double ratio = change / trend_state_.factor;
    add_scaled(device_, ratio, trend_.read_only(), u_);
    now_ = {factor, plasticity::plus(reached_.amounts, ratio, trend_state_.amounts)};
    impose(load_at(load_, now_));
  }

  void commit() {
    residual_.reset();
    matrix_.plastic.commit(imposed_->strain(), u_);
    if (now_.factor != reached_.factor) {
      add_scaled(device_, -1, u_.read_only(), start_);
      copy_scaled(device_, -1, start_.read_only(), trend_);
      trend_state_ = {now_.factor - reached_.factor, plasticity::plus(now_.amounts, -1, reached_.amounts)};
    }
    copy_scaled(device_, 1, u_.read_only(), start_);
    reached_ = now_;
  }

  Unbalance elastic_unbalance() {
    const Unbalance found = find_unbalance(false);
    residual_.reset();
    return found;
  }

  /// That of `u_` under the load that is imposed. It leaves the nodes' part in `residual_`. Unless it is
  /// `plastic`, the solid is elastic and the releases' forces are not counted.
  Unbalance find_unbalance(bool plastic) {
    residual_.reset();
    const Vector& r = residual_.emplace(system_.scratch(), space_.stride);
    const double magnitude = imposed_->assemble(r);
    {
      const LeasedVector<double, dofs> product(system_.spare(), space_.stride);
      product.zero(device_);
      matrix_.exact().apply({.x = u_, .out = product});
      add_scaled(device_, -1, product.read_only(), r);
    }
    const EigenstressSums eigenstress =
        plastic ? matrix_.plastic.add_forces(imposed_->strain(), u_, r) : EigenstressSums{};
    Unbalance found{.strain_work = imposed_->twice_energy(u_)};
    found.work = found.strain_work - eigenstress.work;
    const Vector6 stress = load_.releases_strain()
                               ? plasticity::plus(imposed_->stress_integral(u_), -1, eigenstress.integral)
                               : Vector6{};
    found.releases = releases_.unbalance(plastic ? now_.factor : 0, releases_.forces(r, stress));
    found.release_energy = releases_.energy_of(found.releases);
    found.nodes = residual_at_zero(space_, u_, magnitude, r);
    return found;
  }

  void iterate(StepAttempt& attempt, const Monitor& monitor) {
    Unbalance unbalance = find_unbalance(true);
    UnbalanceScales scales = scales_;
    // In a cell of one material the right-hand side is zero, but the elements' forces on a node are not.
    const double element_forces = std::sqrt(scales.including(unbalance).energy / matrix_.contrast());
    scales.force = std::max({scales.force, std::abs(now_.factor) * whole_force_, element_forces});
    const double most_work = std::max(runaway_work * std::max(unbalance.strain_work, scales.work),
                                      work_past_curves(matrix_.model()));
    const auto tell = [&](int /*iteration*/, double norm) {
      attempt.history.push_back(scales.relative(norm));
      monitor(attempt.iterations + 1, attempt.history.back());
    };
    for (Damping damping;; ++attempt.iterations) {
      const double before = unbalance.nodes.norm;
      attempt.ran_away = unbalance.strain_work > most_work;
      if (!std::isfinite(before) || attempt.ran_away) return;
      const double excess = scales.excess(unbalance, options_.tolerance);
      if (excess <= 1) {
        scales_ = scales.including(unbalance);
        attempt.residual = scales.relative(before);
        attempt.converged = true;
        return;
      }
      const int linear_left = options_.max_iterations - static_cast<int>(attempt.history.size());
      if (attempt.iterations == most_newton_iterations || linear_left <= 0) return;
      // A linear solve need not go further than the tolerance asks.
      const LinearSystem<dofs>::Goal goal{std::clamp(0.5 / excess, damping.forcing, 0.3),
                                          negligible_share * options_.tolerance * element_forces,
                                          linear_left};
      matrix_.plastic.keep_stiffness(damping.kept_stiffness);
      const Direction direction = find_direction(unbalance, goal, tell);
      if (!(direction.fall > 0)) return;
      const double length = follow(direction, unbalance);
      damping.learn(length, unbalance.nodes.norm / before);
    }
  }

  /// Where Newton's method would go.
  struct Direction {
    /// Without what the releases' shapes add.
    NodalVector<const double, dofs> nodes;
    Vector6 amounts;
    /// How fast the step's energy falls along it.
    double fall;
  };

  Direction find_direction(const Unbalance& unbalance, const LinearSystem<dofs>::Goal& goal,
                           const LinearSystem<dofs>::Monitor& monitor) {
    const double of_releases = releases_.condense(unbalance.releases, *residual_);
    system_.start_correction(*residual_);
    residual_.reset();
    const auto [nodes, of_nodes] = system_.find_correction(goal, monitor);
    return {nodes, releases_.expand(unbalance.releases, nodes), of_nodes + of_releases};
  }

  /// Moves along it as far as the line search says, and finds the unbalance there. Returns that length.
  double follow(const Direction& direction, Unbalance& unbalance) {
    double reached = 0;
    search_line([&](double length) {
      const double further = length - std::exchange(reached, length);
      add_scaled(device_, further, direction.nodes, u_);
      if (releases_.count() > 0) {
        releases_.move(plasticity::plus({}, further, direction.amounts), u_);
        now_.amounts = plasticity::plus(now_.amounts, further, direction.amounts);
        impose(load_at(load_, now_));
      }
      unbalance = find_unbalance(true);
      return (dot(space_, direction.nodes, residual_->read_only()) +
              plasticity::work(unbalance.releases, direction.amounts)) /
             direction.fall;
    });
    return reached;
  }

  Device& device_;
  SolverOptions options_;
  const SteppedLoad& load_;
  TangentSystem matrix_;
  VectorSpace<dofs> space_;
  LinearSystem<dofs> system_;

  /// The iterate, with its load.
  OwnedVector<double, dofs> u_;
  LoadState now_;
  Load host_load_;
  std::optional<DeviceLoad<dofs>> imposed_;
  /// It lies in CG's scratch memory, and so must end before CG goes on.
  std::optional<LeasedVector<double, dofs>> residual_;

  /// Where the step began, and what the one before it changed.
  OwnedVector<double, dofs> start_;
  LoadState reached_;
  OwnedVector<float, dofs> trend_;
  LoadState trend_state_;
  UnbalanceScales scales_;

  Releases releases_;
  /// Under the whole load. The force is the norm of its right-hand side.
  std::vector<float> elastic_solution_;
  double whole_force_ = 0;
};

PlasticEquilibrium::PlasticEquilibrium(Device& device, const Model& model, const Supports& supports,
                                       std::span<const FreeBody> bodies, const SolverOptions& options,
                                       const SteppedLoad& load, const Monitor& monitor)
    : implementation_(
          std::make_unique<Implementation>(device, model, supports, bodies, options, load, monitor)) {}

PlasticEquilibrium::~PlasticEquilibrium() = default;

StepAttempt PlasticEquilibrium::advance(double factor, const Monitor& monitor) {
  return implementation_->advance(factor, monitor);
}

const LoadState& PlasticEquilibrium::state() const { return implementation_->state(); }

void PlasticEquilibrium::inspect(const std::function<void(const Solution&)>& use) {
  implementation_->inspect(use);
}

std::size_t plastic_bytes(const Model& model, Index stored, Index solid, int releases) {
  const auto nodes = static_cast<double>(stored);
  const auto voxels = static_cast<double>(solid);
  const double vectors = dofs * (2 * sizeof(double) + (1 + 2.0 * releases) * sizeof(float)) * nodes;
  return static_cast<std::size_t>(vectors + (releases > 0 ? sizeof(Vector6) * voxels : 0) +
                                  PlasticVoxels::bytes_for(model, nodes, voxels, voxels / 3));
}

}  // namespace feconv
