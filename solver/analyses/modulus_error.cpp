#include "solver/analyses/modulus_error.hpp"

#include <algorithm>

#include "solver/constants.hpp"

namespace feconv::analyses {

double error_of_young(const Matrix6& stiffness, double noise, std::span<const ErrorEstimate, 6> columns) {
  const auto sketched_error = [&](const Vector6& strain) {
    double squares = 0;
    for (std::size_t k = 0; k < columns[0].sketch.size(); ++k) {
      double sum = 0;
      for (int i = 0; i < 6; ++i) sum += strain[i] * columns[i].sketch[k];
      squares += sum * sum;
    }
    return squares;
  };
  // The sketches get their scale from the columns' own estimates.
  double estimated = 0;
  double sketched = 0;
  for (int i = 0; i < 3; ++i) {
    Vector6 unit{};
    unit[i] = 1;
    estimated += columns[i].relative * stiffness[i][i];
    sketched += sketched_error(unit);
  }
  const Compliance compliance(stiffness, noise);
  double largest = 0;
  for (int axis = 0; axis < 3 && sketched > 0; ++axis) {
    Vector6 stress{};
    stress[axis] = 1;
    if (const std::optional<Vector6> strain = compliance.strain(stress))
      largest = std::max(largest, estimated / sketched * sketched_error(*strain) / (*strain)[axis]);
  }
  return std::min(1.0, largest);
}

}  // namespace feconv::analyses
