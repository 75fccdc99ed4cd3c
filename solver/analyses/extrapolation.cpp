// docs/method.md gives the reasons for the two rules and for their margins.
#include "solver/analyses/extrapolation.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace feconv::analyses {
namespace {

/// What a halving of the voxels leaves of the error. That of a smooth solution falls with the square of their
/// size, and none falls faster.
constexpr double least_ratio = 0.25;
/// That at a crack falls with the size itself, which gives 1/2. Hinges are slower still.
constexpr double most_ratio = 0.75;
/// What is assumed until there are two changes to compare.
constexpr double usual_ratio = 0.44;
constexpr double diverging_ratio = 0.9;

/// The share of the step to a limit that may be wrong.
constexpr double doubt_of_geometric_step = 0.27;
constexpr double doubt_of_fitted_step = 0.22;
/// The same for what the last level did to a fitted limit.
constexpr double doubt_of_drift = 0.75;
constexpr double standard_errors = 3;

double reach_of(double ratio) { return ratio / (1 - ratio); }

/// The change to the value that is `back` before the last, from that `levels` before it.
double change_to(std::span<const double> values, std::size_t back, std::size_t levels = 1) {
  const std::size_t last = values.size() - 1 - back;
  return values[last] - values[last - levels];
}

/// That of two successive changes, each over so many levels.
double change_ratio(std::span<const double> values, std::size_t back, std::size_t levels = 1) {
  const double earlier = change_to(values, back + levels, levels);
  return earlier == 0 ? 0 : change_to(values, back, levels) / earlier;
}

/// Aitken's rule: if each change is r times the one before, those still to come add up to r / (1 - r) times
/// the last.
Limit geometric_limit(std::span<const double> values) {
  const std::size_t count = values.size();
  const double reach =
      reach_of(count == 2 ? usual_ratio : std::clamp(change_ratio(values, 0), least_ratio, most_ratio));
  Limit limit{std::vector<double>(count)};
  limit.weights[count - 1] = reach;
  limit.weights[count - 2] = -reach;
  const double last = change_to(values, 0);
  if (count == 2) {
    limit.error = (reach - reach_of(least_ratio)) * std::abs(last);
    return limit;
  }
  // Errors of the first and the second order would give this step. It differs much where the values turn.
  const double of_two_orders = (5 * last - change_to(values, 1)) / 3;
  limit.error = std::max(doubt_of_geometric_step * std::max(reach, 1.0) * std::abs(last),
                         std::abs(reach * last - of_two_orders));
  limit.diverges = count > 3 && std::min(change_ratio(values, 0), change_ratio(values, 1)) > diverging_ratio;
  return limit;
}

/// The least-squares parabola in the voxels' size h, at h = 0, with its standard error. Scatter is taken to
/// fall with the square of h. Two values give a line.
Limit parabola_limit(std::span<const double> values) {
  const Index count = std::ssize(values);
  const Index terms = std::min<Index>(count, 3);
  Eigen::MatrixXd powers(count, terms);
  Eigen::VectorXd trust(count);
  for (Index level = 0; level < count; ++level) {
    const double size = static_cast<double>(level_factor(count - 1, Approach::smooth)) /
                        static_cast<double>(level_factor(level, Approach::smooth));
    trust[level] = 1 / (size * size);
    for (Index term = 0; term < terms; ++term) powers(level, term) = trust[level] * std::pow(size, term);
  }
  const Eigen::MatrixXd fit = (powers.transpose() * powers).ldlt().solve(powers.transpose());
  Limit limit{std::vector<double>(count)};
  for (Index level = 0; level < count; ++level) limit.weights[level] = fit(0, level) * trust[level];
  limit.weights.back() -= 1;
  if (count == terms) return limit;
  const Eigen::VectorXd trusted = trust.cwiseProduct(Eigen::VectorXd::Map(values.data(), count));
  limit.error = (trusted - powers * (fit * trusted)).norm() / std::sqrt(count - terms) * fit.row(0).norm();
  return limit;
}

Limit fitted_limit(std::span<const double> values) {
  const std::size_t count = values.size();
  Limit limit = parabola_limit(values);
  const std::span earlier = values.first(count - 1);
  const double step = limit.step(values);
  const double drift = change_to(values, 0) + step - parabola_limit(earlier).step(earlier);
  // As in Student's t, few levels need wider margins.
  const auto spare = static_cast<double>(count - 2);
  limit.error =
      std::hypot((1 + 10 / std::pow(spare, 3)) * doubt_of_fitted_step * step,
                 (1 + 3 / spare) * std::hypot(doubt_of_drift * drift, standard_errors * limit.error));
  // Two levels make a halving. Even at the slowest steady pace, what is still to come is near its change.
  limit.error = std::min(limit.error, std::abs(step) + 2 * std::abs(change_to(values, 0, 2)));
  limit.diverges = count > 6 && std::ranges::all_of(std::array{0, 1}, [&](int back) {
                     return change_ratio(values, back, 2) > diverging_ratio;
                   });
  return limit;
}

}  // namespace

Index level_factor(std::size_t level, Approach approach) {
  if (approach != Approach::smooth || level == 0) return Index{1} << level;
  return Index{level % 2 == 1 ? 2 : 3} << (level - 1) / 2;
}

double Limit::step(std::span<const double> values) const {
  const auto beyond_last = [&](double weight, double value) { return weight * (value - values.back()); };
  return std::inner_product(weights.begin(), weights.end(), values.begin(), 0.0, std::plus{}, beyond_last);
}

Limit find_limit(std::span<const double> values, Approach approach) {
  if (approach == Approach::nested) return geometric_limit(values);
  // Two sizes of a shape may agree by chance.
  if (values.size() == 2) return {.error = INFINITY};
  if (approach == Approach::smooth) return fitted_limit(values);
  return {.error = std::abs(change_to(values, 0)) + std::abs(change_to(values, 1))};
}

}  // namespace feconv::analyses
