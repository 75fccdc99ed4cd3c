// A virtual mechanical test of a specimen between two rigid plates.
//
// A given strain, displacement or twist takes one solve. A given force takes a trial displacement, whose
// solution is then scaled. Bending superposes the plate's rotation with translations that cancel its net
// force. A pore pressure is one more solve, with the plates at rest, so that the stiffness is still known.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "solver/analyses/boundary/cell.hpp"
#include "solver/analyses/boundary/pressures.hpp"
#include "solver/analyses/case_runner.hpp"
#include "solver/analyses/failure.hpp"
#include "solver/analyses/nullspace/null_space.hpp"
#include "solver/analyses/study.hpp"
#include "solver/analyses/test_steps.hpp"
#include "solver/analyses/warnings.hpp"
#include "solver/materials/small_system.hpp"

namespace feconv::analyses {
namespace {

/// A stiffness below this share of the solid's own is rounding, and marks a mechanism. Even a slender strut
/// is far above it.
constexpr double mechanism_share = 1e-10;
/// In voxels.
constexpr Index least_bending_depth = 8;

void check_test(const MechanicalTest& test) {
  const auto refuse_if = [](bool wrong, const char* message) {
    if (wrong) throw InputError(message);
  };
  const bool has_direction = test.kind == TestKind::shear || test.kind == TestKind::bending;
  refuse_if(has_direction && test.direction == test.axis,
            "The test's 'direction' must lie across its 'axis'. Choose one of the other two axes.");
  refuse_if(plate_turns(test.kind) && test.drive != TestDrive::angle,
            "Bending and torsion are driven by an angle. Give 'angle', in degrees.");
  refuse_if(!plate_turns(test.kind) && test.drive == TestDrive::angle,
            "Only bending and torsion take an angle. Give 'strain', 'displacement' or 'force'.");
  refuse_if(test.amount == 0 || !std::isfinite(test.amount),
            "The test's strain, displacement, force or angle must be a number other than zero.");
  refuse_if(test.ends != TestEnds::bonded && (test.kind == TestKind::shear || test.kind == TestKind::torsion),
            "Sliding ends cannot pass on shear or torsion. Use 'ends: bonded'.");
  refuse_if(test.periodic[test.axis],
            "A test cannot be periodic along its own axis. Take it out of 'periodic'.");
  refuse_if(
      test.kind == TestKind::torsion && test.periodic != Periodic{},
      "Torsion cannot have periodic sides, because the plate moves them differently. Take 'periodic' out.");
  refuse_if(test.kind == TestKind::bending && test.periodic[3 - test.axis - test.direction],
            "Bending can be periodic only along its 'direction', the axis that the plate turns about.");
  check_criterion(test.failure);
}

/// The voxels' centres fall short of a bent specimen's surface.
void warn_of_shallow_bending(Index depth, std::vector<std::string>& warnings) {
  if (depth == 0 || depth >= least_bending_depth) return;
  warnings.push_back(fmt::format(
      "The specimen is {} voxel{} deep. In a scan, or with 'element: full', the failure criterion takes "
      "strains "
      "at the voxels' centres, so {}. Use 'refine' to reach {} voxels.",
      depth, depth == 1 ? "" : "s",
      depth == 1 ? "there is no failure moment"
                 : fmt::format("the failure moment is about {:.0f} % too high", 100 * ratio(1, depth - 1)),
      least_bending_depth));
}

/// A solution that is kept for superposition.
struct StoredSolution {
  std::vector<double> unknowns;
  std::vector<Vector3> reactions;
};

/// What a solution's plate does: how far it travels, and the force or moment that a unit of that takes.
struct Stroke {
  double travel = 0;
  /// Without a value, the solution's whole force is due to the travel.
  std::optional<double> stiffness{};
  /// Along the released axes.
  Vector3 shift{};
};

class TestStudy final : public Study {
 public:
  TestStudy(const MechanicalTest& test, const SolverOptions& options) : test_(&test), options_(options) {
    check_test(test);
  }

  [[nodiscard]] Workload workload() const override {
    const int solves = 1 + static_cast<int>(released_axes(*test_).size()) + (pressed() ? 1 : 0);
    return {
        .periodic = test_->periodic,
        .solves = solves,
        .batch = solves,
        .host_solutions = superposes() ? solves : 0,
        .releases = test_->drive == TestDrive::force ? 1 : static_cast<int>(released_axes(*test_).size())};
  }

  void prepare(Specimen& specimen, std::vector<std::string>& warnings) override {
    rig_ = std::make_unique<TestRig>(specimen, *test_, warnings);
    failure_ = std::make_unique<FailureCheck>(specimen, test_->failure, plates().fillers(), options_);
    supports_ = plates().set().supports();
    seal_pores(specimen.model(), supports_);
    null_space_ = find_null_space(specimen, supports_);
    if (pressed())
      require_resisted(specimen, supports_, null_space_, pressed_load(specimen, "pore pressure", {}));

    const Vector3 box = position_of(specimen.model().size, specimen.model().spacing);
    least_stiffness_ = stiffness_noise(specimen, {.tolerance = mechanism_share}) * box[0] * box[1] * box[2] /
                       box[test_->axis] / plates().length() *
                       (plate_turns(test_->kind) ? plates().area() : 1);

    if (test_->kind == TestKind::bending && failure_->sampling() == StrainSampling::centres) {
      const VoxelBox solid = bounding_box(specimen.solid());
      const int across = 3 - test_->axis - test_->direction;
      bending_depth_ = solid.end[across] - solid.begin[across];
      warn_of_shallow_bending(*bending_depth_, warnings);
    }
  }

  void run(CaseRunner& runner) override {
    std::vector<Load> loads{plates().load("solution", first_travel() * rig_->unit_motion())};
    for (const int axis : released_axes(*test_)) {
      loads.push_back(plates().load(fmt::format("plate along {}", axis_name(axis)), {unit_vector(axis), {}}));
    }
    if (pressed()) loads.push_back(pressed_load(runner.specimen(), "pore pressure", {}));
    runner.support(supports_, null_space_.free_bodies, loads.size());
    Stroke stroke{first_travel()};
    if (superposes()) {
      stroke = solve_by_superposition(runner, loads);
    } else {
      runner.solve(loads, reporter(runner, stroke));
    }
    if (!runner.problem().is_plastic()) return;
    // The releases are translations, even where the plate turns.
    const double least = least_stiffness_ / (plate_turns(test_->kind) ? plates().area() : 1);
    load_test_in_steps(runner, *rig_, supports_, null_space_.free_bodies,
                       {.elastic = whole_load(runner.specimen(), stroke), .least_stiffness = least},
                       stroke.travel);
  }

 private:
  [[nodiscard]] const Plates& plates() const { return rig_->plates(); }
  [[nodiscard]] bool pressed() const { return test_->pore_pressure != 0; }
  [[nodiscard]] bool superposes() const {
    return test_->drive == TestDrive::force || test_->kind == TestKind::bending || pressed();
  }

  /// The upper plate's motion, with the pore pressure.
  [[nodiscard]] Load pressed_load(const Specimen& specimen, std::string name,
                                  const RigidMotion& motion) const {
    Load load = plates().load(std::move(name), motion);
    add_pore_pressure(specimen, supports_, test_->pore_pressure, load);
    return load;
  }

  /// The plate's travel in the first solve: a displacement, or an angle in radians. Under a given force it is
  /// a trial value.
  [[nodiscard]] double first_travel() const {
    if (test_->drive == TestDrive::strain) return test_->amount * plates().length();
    if (test_->drive == TestDrive::angle) return test_->amount * radians_per_degree;
    return test_->drive == TestDrive::displacement ? test_->amount : plates().length();
  }

  /// The loads are the first travel, a unit shift along each released axis, and the pore pressure.
  Stroke solve_by_superposition(CaseRunner& runner, const std::vector<Load>& loads) const {
    std::vector<StoredSolution> parts(loads.size());
    std::vector<Convergence> convergence(loads.size());
    runner.solve(loads, [&](std::size_t i, const Convergence& outcome, Solution& solution) {
      parts[i] = {solution.saved(), solution.reactions()};
      convergence[i] = outcome;
      if (i == 0 && test_->drive == TestDrive::force) require_resistance(outcome, solution);
    });
    const auto effort = [&](const StoredSolution& part) { return rig_->effort(part.reactions); };
    const std::vector<int> released = released_axes(*test_);
    Vector3 shift = releasing_shift(parts, parts.front());
    double trial_effort = effort(parts.front());
    for (std::size_t k = 0; k < released.size(); ++k)
      trial_effort += shift[released[k]] * effort(parts[k + 1]);

    std::vector<double> weights(parts.size(), 1);
    if (test_->drive == TestDrive::force && trial_effort > 0)
      weights[0] = (test_->amount - (pressed() ? effort(parts.back()) : 0)) / trial_effort;
    if (pressed()) shift = shift + releasing_shift(parts, parts.back());
    for (std::size_t k = 0; k < released.size(); ++k) weights[k + 1] = shift[released[k]];
    std::vector<double>& sum = parts[0].unknowns;
#pragma omp parallel for
    for (std::size_t i = 0; i < sum.size(); ++i) {
      sum[i] *= weights[0];
      for (std::size_t k = 1; k < parts.size(); ++k) sum[i] += weights[k] * parts[k].unknowns[i];
    }
    parts.resize(1);

    Stroke stroke{.travel = weights[0] * first_travel(), .shift = shift};
    if (pressed()) stroke.stiffness = trial_effort / first_travel();
    runner.superpose(whole_load(runner.specimen(), stroke), sum, convergence, reporter(runner, stroke));
    return stroke;
  }

  [[nodiscard]] Load whole_load(const Specimen& specimen, const Stroke& stroke) const {
    return pressed_load(specimen, "solution",
                        stroke.travel * rig_->unit_motion() + RigidMotion{stroke.shift, {}});
  }

  /// Whether the plate's travel meets a stiffness that is more than the solver's error. That error is far
  /// smaller in the energy than in the force, so the energy decides where the force is small.
  [[nodiscard]] bool is_resisted(double stiffness, double travel, const Solution& solution) const {
    return stiffness > least_stiffness_ && (stiffness > 1e5 * least_stiffness_ ||
                                            solution.twice_energy() > least_stiffness_ * travel * travel);
  }

  void require_resistance(const Convergence& convergence, const Solution& trial) const {
    const double force = rig_->effort(trial.reactions());
    if (!convergence.converged || is_resisted(force / first_travel(), first_travel(), trial)) return;
    throw InputError(
        "Nothing resists the test's force: the specimen has no stiffness in that direction. Check that "
        "solid joins the plates, or a fluid that is sealed in.");
  }

  /// The translation of the upper plate that cancels its net force in one of the parts.
  [[nodiscard]] Vector3 releasing_shift(const std::vector<StoredSolution>& parts,
                                        const StoredSolution& of) const {
    const std::vector<int> released = released_axes(*test_);
    Matrix6 stiffness{};
    Vector6 force{};
    for (const int row : released) {
      const RigidMotion along{unit_vector(row), {}};
      force[row] = -plates().work(of.reactions, along);
      for (std::size_t k = 0; k < released.size(); ++k) {
        stiffness[row][released[k]] = plates().work(parts[k + 1].reactions, along);
      }
    }
    const double rounding = 1e-13 * std::abs(stiffness[test_->axis][test_->axis]);
    const Vector6 shift = solve_small_system(stiffness, force, released, rounding);
    return {shift[0], shift[1], shift[2]};
  }

  [[nodiscard]] SolutionSink reporter(CaseRunner& runner, const Stroke& stroke) const {
    return [this, &runner, stroke](std::size_t, const Convergence& convergence, Solution& solution) {
      const std::vector<Vector3> reactions = solution.reactions();
      CaseResult& entry = runner.report("solution", convergence, solution);
      rig_->share_out(solution, reactions, entry);
      entry.places = rig_->places(solution, reactions);

      const double effort = rig_->effort(reactions);
      entry.twice_energy = pressed() ? solution.twice_energy() : effort * stroke.travel;
      const double stiffness = stroke.stiffness.value_or(effort / stroke.travel);
      const bool resists = !convergence.converged || is_resisted(stiffness, stroke.travel, solution);
      std::vector<std::string>& warnings = runner.result().warnings;
      const double moved =
          std::abs(stroke.travel) * (plate_turns(test_->kind) ? std::sqrt(plates().area()) : 1);
      if (resists && bending_depth_ != 1)
        failure_->evaluate(solution, moved / plates().length(), entry, warnings);
      TestResult& result =
          runner.result().test.emplace(test_result(stroke.travel, effort, stiffness, entry.failure_factor));
      result.failure_criterion = failure_->applied_to(entry);
      if (!runner.problem().is_plastic()) warn_of_large_strain(entry, result.strain.value_or(0), warnings);
      if (!resists) {
        entry.meets_no_stiffness = true;
        entry.resolution_error = 0;
        warnings.emplace_back(
            "The specimen has no stiffness in this test, and the figures are rounding. Check that solid "
            "joins the plates, or a fluid that is sealed in.");
      }
    };
  }

  /// `effort` is the plate's force or moment.
  [[nodiscard]] TestResult test_result(double travel, double effort, double stiffness,
                                       std::optional<double> failure) const {
    TestResult result{.stiffness = stiffness, .length = plates().length(), .area = plates().area()};
    if (failure) *failure *= effort;
    if (plate_turns(test_->kind)) {
      result.moment = effort;
      result.angle = test_->amount;
      result.failure_moment = failure;
    } else {
      result.force = effort;
      result.displacement = travel;
      result.strain = travel / result.length;
      result.apparent_modulus = stiffness * result.length / result.area;
      result.failure_load = failure;
    }
    return result;
  }

  const MechanicalTest* test_;
  SolverOptions options_;
  std::unique_ptr<TestRig> rig_;
  std::unique_ptr<FailureCheck> failure_;
  Supports supports_;
  NullSpace null_space_;
  /// In voxels, where their centres stand for a bent specimen.
  std::optional<Index> bending_depth_;
  /// A stiffness up to this counts as zero.
  double least_stiffness_ = 0;
};

}  // namespace

std::unique_ptr<Study> make_study(const MechanicalTest& analysis, const Problem& problem) {
  return std::make_unique<TestStudy>(analysis, problem.solver);
}

}  // namespace feconv::analyses
