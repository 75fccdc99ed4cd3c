// The numbers that engineers read off a 6 x 6 stiffness.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/types.hpp"
#include "solver/mandel.hpp"

namespace feconv {

struct ModulusAverages {
  double voigt = 0;
  double reuss = 0;
  double hill = 0;
};

/// Where a cell has no stiffness against some strain, the moduli that meet it are zero, and what would be
/// infinite has no value.
struct ElasticConstants {
  std::optional<Matrix6> compliance{};
  /// Along x, y and z.
  Vector3 young{};
  /// yz, xz, xy.
  Vector3 shear_moduli{};
  /// poisson[i][j] is -e_j / e_i under stress along i.
  std::array<std::array<std::optional<double>, 3>, 3> poisson{};
  ModulusAverages bulk{};
  ModulusAverages shear{};
  /// The universal index, 5 Gv / Gr + Kv / Kr - 6.
  std::optional<double> anisotropy{};
  /// The rows are the axes in which the stiffness is nearest to orthotropic, stiffest first.
  Matrix3 orthotropic_axes{};
  /// The share of the stiffness, in norm, that is not orthotropic in those axes.
  double orthotropic_misfit = 0;
  /// From the Hill moduli and the density.
  std::optional<double> vp{};
  std::optional<double> vs{};
  /// The strains that meet no stiffness, in words, such as "zz".
  std::vector<std::string> soft_strains{};
  /// The stiffness under which there counted as none.
  double noise = 0;
};

/// Stiffness under `noise`, the solver's error in the same units, counts as none.
ElasticConstants elastic_constants(const Matrix6& stiffness, std::optional<double> density, double noise);

/// A stiffness's inverse, which allows for strains that meet none.
class Compliance {
 public:
  /// `noise` is as above.
  Compliance(const Matrix6& stiffness, double noise);

  /// The strain under a stress, or nothing if the material cannot carry it.
  [[nodiscard]] std::optional<Vector6> strain(const Vector6& stress) const;

  /// Young's modulus along a direction of unit length.
  [[nodiscard]] double young(const Vector3& direction) const;

  /// A basis of the strains that meet no stiffness.
  [[nodiscard]] std::vector<Vector6> soft_strains() const;

 private:
  std::array<KelvinMode, 6> modes_;
  double noise_;
};

}  // namespace feconv
