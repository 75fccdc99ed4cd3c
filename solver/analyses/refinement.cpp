#include "solver/analyses/refinement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/errors.hpp"
#include "solver/mandel.hpp"

namespace feconv::analyses {
namespace {

/// An image's estimate from one solve is too low by this factor at most.
constexpr double margin_of_image = 2;

/// Levels may agree by chance, so an extrapolation from so many leaves at least this share of it.
double least_left(std::size_t levels) { return 3 / std::pow(levels, 2); }

void refine_place(Where& where, Index factor) {
  if (auto* box = std::get_if<NodeBox>(&where)) {
    for (Index3* node : {&box->from, &box->to}) {
      for (Index& index : *node) index *= factor;
    }
  }
  if (auto* surface = std::get_if<Surface>(&where)) surface->depth *= factor;
  if (auto* combination = std::get_if<Combination>(&where)) {
    for (Where& part : combination->parts) refine_place(part, factor);
  }
}

double inner(const Vector6& a, const Vector6& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Extrapolates numbers of the levels, and keeps the worst relative error of those that it watches.
class Extrapolator {
 public:
  using Quantity = std::function<double(const RefinementLevel&)>;

  Extrapolator(std::span<const RefinementLevel> levels, Approach approach)
      : levels_(levels), approach_(approach) {}

  [[nodiscard]] const RefinementLevel& finest() const { return levels_.back(); }

  /// What takes a quantity from the finest level to its limit, if it approaches that as another one does.
  [[nodiscard]] double step(const Quantity& of, const Limit& like) const { return like.step(values(of)); }

  [[nodiscard]] Limit limit(const Quantity& of) const {
    Limit found = find_limit(values(of), approach_);
    // Nothing that is extrapolated here can change its sign, so so large a step says that it is too early.
    const double length = std::abs(step(of, found));
    if (2 * length > std::abs(of(finest()))) return {{}, found.error + length, found.diverges};
    return found;
  }

  /// A quantity up to `noise` counts as zero: it takes no step, and has no relative error.
  Limit watch(const Quantity& of, double noise) {
    if (std::abs(of(finest())) <= noise) return {};
    Limit found = limit(of);
    note(found.error / std::abs(of(finest()) + step(of, found)), found.diverges);
    return found;
  }

  /// For a quantity that stays the finest level's.
  void watch_as_it_is(const Quantity& of) {
    if (of(finest()) == 0) return;
    const Limit found = limit(of);
    note((found.error + std::abs(step(of, found))) / std::abs(of(finest())), found.diverges);
  }

  [[nodiscard]] double error() const { return error_; }
  /// Whether the quantity with that error does.
  [[nodiscard]] bool diverges() const { return diverges_; }

 private:
  [[nodiscard]] std::vector<double> values(const Quantity& of) const {
    std::vector<double> all(levels_.size());
    std::ranges::transform(levels_, all.begin(), of);
    return all;
  }

  void note(double error, bool diverges) {
    if (error > error_) std::tie(error_, diverges_) = std::pair(error, diverges);
  }

  std::span<const RefinementLevel> levels_;
  Approach approach_;
  double error_ = 0;
  bool diverges_ = false;
};

/// Columns that were not solved are zero.
Matrix6 stiffness_of(const std::array<std::optional<Vector6>, 6>& columns) {
  Matrix6 stiffness{};
  for (int ij = 0; ij < 36; ++ij) stiffness[ij / 6][ij % 6] = columns[ij % 6].value_or(Vector6{})[ij / 6];
  return stiffness;
}

/// Works in the finest level's Kelvin modes, so that a soft one is not lost beside a stiff one, as rubber's
/// shear would be beside its bulk.
void extrapolate_stiffness(Extrapolator& levels, Result& result) {
  const std::array<KelvinMode, 6> modes = kelvin_modes(stiffness_of(result.stiffness_columns));
  const auto entry = [&](int i, int j) {
    return [&, i, j](const RefinementLevel& level) {
      const Matrix6 mandel = mandel_form(stiffness_of(level.stiffness_columns));
      double sum = 0;
      for (int row = 0; row < 6; ++row) sum += modes[i].strain[row] * inner(mandel[row], modes[j].strain);
      return sum;
    };
  };
  std::array<Limit, 6> limits;
  for (int i = 0; i < 6; ++i) limits[i] = levels.watch(entry(i, i), result.stiffness_noise);
  for (int ij = 0; ij < 36; ++ij) {
    const int i = ij / 6;
    const int j = ij % 6;
    const double step = (levels.step(entry(i, j), limits[i]) + levels.step(entry(i, j), limits[j])) / 2;
    for (int kl = 0; kl < 36; ++kl) {
      (*result.stiffness_columns[kl % 6])[kl / 6] += step * modes[i].strain[kl / 6] *
                                                     modes[j].strain[kl % 6] / mandel_factor(kl / 6) /
                                                     mandel_factor(kl % 6);
    }
  }
  result.constants = elastic_constants(stiffness_of(result.stiffness_columns), result.survey.density,
                                       result.stiffness_noise);
}

double pressure_of(const Vector6& stress) { return (stress[0] + stress[1] + stress[2]) / 3; }

/// A lone column has no modes, so its pressure and its deviator go apart.
void extrapolate_column(Extrapolator& levels, int index, Result& result) {
  const auto pressure = [index](const RefinementLevel& level) {
    return pressure_of(*level.stiffness_columns[index]);
  };
  const auto deviator = [&](int row) {
    return [&, row](const RefinementLevel& level) {
      return (*level.stiffness_columns[index])[row] - (row < 3 ? pressure(level) : 0);
    };
  };
  const Limit of_deviator = levels.watch(deviator(index), result.stiffness_noise);
  const Limit of_pressure = index < 3 ? levels.watch(pressure, result.stiffness_noise) : of_deviator;
  for (int row = 0; row < 6; ++row) {
    (*result.stiffness_columns[index])[row] +=
        levels.step(deviator(row), of_deviator) + (row < 3 ? levels.step(pressure, of_pressure) : 0);
  }
}

void extrapolate_test(Extrapolator& levels, TestDrive drive, Result& result) {
  TestResult& test = *result.test;
  const auto stiffness = [](const RefinementLevel& level) { return level.test->stiffness; };
  const double noise = result.cases.front().meets_no_stiffness ? INFINITY : 0;
  const Limit limit = levels.watch(stiffness, noise);
  const double step = levels.step(stiffness, limit);
  const double factor = step == 0 ? 1 : 1 + step / test.stiffness;
  test.stiffness += step;
  if (test.apparent_modulus) *test.apparent_modulus *= factor;
  // A quantile of the strain moves too unevenly to show its own pace.
  for (const auto member : {&TestResult::failure_load, &TestResult::failure_moment}) {
    const auto failure = [&](const RefinementLevel& level) { return (*level.test.*member).value_or(0); };
    if (test.*member) *(test.*member) += levels.step(failure, limit);
  }
  // A curve stays the finest level's.
  if (result.curve() != nullptr) return;
  if (test.moment) {
    *test.moment *= factor;
  } else if (drive == TestDrive::force) {
    *test.displacement /= factor;
    *test.strain /= factor;
  } else {
    *test.force += step * *test.displacement;
  }
}

/// An entry approaches its limit as the two on the diagonal do that share its row and its column.
void extrapolate_conductivity(Extrapolator& levels, Conductivity& conductivity) {
  const auto entry = [](int row, int column) {
    return [=](const RefinementLevel& level) {
      return level.conductivity.value_or(Conductivity{}).columns[column].value_or(Vector3{})[row];
    };
  };
  std::array<Limit, 3> limits;
  for (int axis = 0; axis < 3; ++axis) limits[axis] = levels.watch(entry(axis, axis), 0);
  for (int k = 0; k < 9; ++k) {
    const int row = k / 3;
    const int column = k % 3;
    const Limit& of_row = limits[conductivity.columns[row] ? row : column];
    std::optional<Vector3>& values = conductivity.columns[column];
    if (values && (*values)[row] != 0)
      (*values)[row] +=
          (levels.step(entry(row, column), of_row) + levels.step(entry(row, column), limits[column])) / 2;
  }
}

void extrapolate(Extrapolator& levels, const Analysis& analysis, Result& result) {
  if (result.conductivity) return extrapolate_conductivity(levels, *result.conductivity);
  if (result.constants) return extrapolate_stiffness(levels, result);
  if (result.test) return extrapolate_test(levels, std::get<MechanicalTest>(analysis).drive, result);
  for (int index = 0; index < 6; ++index) {
    if (result.stiffness_columns[index]) extrapolate_column(levels, index, result);
  }
  if (result.stiffness_columns != Result().stiffness_columns) return;
  for (std::size_t k = 0; k < result.cases.size(); ++k)
    levels.watch_as_it_is([k](const RefinementLevel& level) { return level.twice_energies[k]; });
}

/// A level's own estimate, for all that is watched. In rubber, nearly all of a lone column is its pressure,
/// and nearly all of the error is its deviator's.
double estimate_of(const Result& result) {
  double estimate = result.resolution_error;
  for (int i = 0; i < 3 && !result.constants; ++i) {
    const Vector6 column = result.stiffness_columns[i].value_or(Vector6{});
    const double deviator = column[i] - pressure_of(column);
    if (deviator > result.stiffness_noise)
      estimate = std::max(estimate, result.resolution_error * column[i] / deviator / 2);
  }
  return estimate;
}

/// A finer level is told its choices, so only the first one knows their reasons.
void carry_over(const Result& coarser, Result& finer) {
  finer.survey.element_reason = coarser.survey.element_reason;
  finer.survey.boundary_reason = coarser.survey.boundary_reason;
  finer.survey.backend_reason = coarser.survey.backend_reason;
  finer.validation = coarser.validation;
  finer.peak_device_bytes = std::max(finer.peak_device_bytes, coarser.peak_device_bytes);
  for (const auto seconds :
       {&Result::start_seconds, &Result::setup_seconds, &Result::solve_seconds, &Result::field_seconds})
    finer.*seconds += coarser.*seconds;
}

}  // namespace

Problem on_finer_voxels(Problem problem, Index factor) {
  if (auto* general = std::get_if<StaticAnalysis>(&problem.analysis)) {
    for (Condition& condition : general->conditions) refine_place(condition.where, factor);
  }
  if (auto* conduction = std::get_if<ConductionAnalysis>(&problem.analysis)) {
    for (Condition& condition : conduction->conditions) refine_place(condition.where, factor);
  }
  if (auto* test = std::get_if<MechanicalTest>(&problem.analysis)) {
    if (test->lower) refine_place(*test->lower, factor);
    if (test->upper) refine_place(*test->upper, factor);
  }
  return problem;
}

void settle_boundary(const Survey& survey, Analysis& analysis) {
  if (!survey.boundary) return;
  if (auto* cell = std::get_if<Homogenization>(&analysis)) cell->boundary = *survey.boundary;
  if (auto* conduction = std::get_if<ConductionAnalysis>(&analysis)) conduction->boundary = *survey.boundary;
}

RefinementStudy::RefinementStudy(Problem problem, double accuracy, Approach approach)
    : problem_(std::move(problem)), approach_(approach), refinement_{accuracy} {
  const auto* cell = std::get_if<Homogenization>(&problem_.analysis);
  if (cell != nullptr && cell->cases.empty() && !cell->load)
    throw InputError("'accuracy' is that of a stiffness. Give the homogenization some 'cases', or a 'load'.");
}

Problem RefinementStudy::problem() const {
  Problem finer = on_finer_voxels(problem_, factor());
  if (refinement_.levels.empty()) return finer;
  const Survey& survey = extrapolated_.survey;
  // So a GPU whose memory ends does not hand a far longer solve to the CPU.
  finer.solver.backend = survey.backend;
  finer.solver.element = survey.element;
  finer.validate = false;
  settle_boundary(survey, finer.analysis);
  return finer;
}

bool RefinementStudy::add(const Result& result, const Index3& size, const Vector3& spacing) {
  std::vector<RefinementLevel>& levels = refinement_.levels;
  levels.push_back({size,
                    spacing,
                    result.stiffness_columns,
                    result.constants,
                    result.test,
                    {},
                    result.resolution_error,
                    result.conductivity});
  // Which axes have a case may change from level to level.
  if (!result.conductivity) {
    for (const CaseResult& solved : result.cases) levels.back().twice_energies.push_back(solved.twice_energy);
  }
  const Result coarser = std::exchange(extrapolated_, result);
  if (levels.size() > 1) carry_over(coarser, extrapolated_);
  if (!result.converged) {
    give_up("a case did not converge");
    return false;
  }
  const double estimate = estimate_of(result);
  // That of a shape may miss what its voxels do not show.
  if (levels.size() == 1)
    return approach_ != Approach::nested || margin_of_image * estimate > refinement_.accuracy;

  Extrapolator extrapolator(levels, approach_);
  extrapolate(extrapolator, problem_.analysis, extrapolated_);
  // A zero has no relative error, but a shape's finer voxels may yet open a path.
  if (std::isinf(extrapolator.error()) || (approach_ != Approach::nested && levels.size() < 3)) return true;
  extrapolated_.resolution_error = std::max(extrapolator.error(), least_left(levels.size()) * estimate);
  if (extrapolated_.resolution_error <= refinement_.accuracy) return false;
  if (extrapolator.diverges()) {
    give_up(fmt::format(
        "the {} does not settle, as under {} on a point or a line, or where parts meet only at an edge",
        property_of(problem_.physics()),
        problem_.physics() == Physics::conduction ? "a condition" : "a load or a support"));
  }
  return !extrapolator.diverges();
}

}  // namespace feconv::analyses
