#include "solver/elasticity.hpp"

#include <fmt/format.h>

#include <Eigen/Geometry>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <string_view>

#include "kernels/errors.hpp"
#include "meshes/voxels/world.hpp"
#include "solver/mandel.hpp"
#include "solver/materials/eigen_maps.hpp"

namespace feconv {
namespace {

/// Differences under this share of a matrix's largest entry are rounding.
constexpr double stiffness_rounding = 1e-13;

/// A matrix copied from another program's output is symmetric only to that program's tolerance.
constexpr double allowed_asymmetry = 1e-4;

/// The tensor indices of each Voigt component.
constexpr std::array<std::array<int, 2>, 6> tensor_indices{{{0, 0}, {1, 1}, {2, 2}, {1, 2}, {0, 2}, {0, 1}}};

void require_positive(double value, std::string_view name) {
  if (!std::isfinite(value) || value <= 0) {
    throw InputError(fmt::format("{} must be positive and finite, but is {}{}", name, value,
                                 value == 0 ? "; for empty space write `void: true`" : ""));
  }
}

void require_shear_modulus(double shear) {
  if (!std::isfinite(shear) || shear < 0) {
    throw InputError(fmt::format("the shear modulus must be positive, or 0 for a fluid, but is {}", shear));
  }
}

Matrix6 isotropic_stiffness(const Lame& lame) {
  Matrix6 stiffness{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) stiffness[i][j] = lame.lambda;
    stiffness[i][i] += 2 * lame.shear;
    stiffness[i + 3][i + 3] = lame.shear;
  }
  return stiffness;
}

double largest_entry(const Matrix6& matrix) {
  double largest = 0;
  for (const Vector6& row : matrix) {
    for (const double entry : row) largest = std::max(largest, std::abs(entry));
  }
  return largest;
}

void require_finite_and_symmetric(const Matrix6& stiffness) {
  const double limit = allowed_asymmetry * largest_entry(stiffness);
  for (int i = 0; i < 6; ++i) {
    for (int j = 0; j < 6; ++j) {
      if (!std::isfinite(stiffness[i][j])) {
        throw InputError(fmt::format("the stiffness must be finite, but row {}, column {} is {}", i + 1,
                                     j + 1, stiffness[i][j]));
      }
      if (std::abs(stiffness[i][j] - stiffness[j][i]) > limit) {
        throw InputError(fmt::format(
            "the stiffness must be symmetric, but row {0}, column {1} is {2} and row {1}, column {0} is {3}; "
            "give both triangles",
            i + 1, j + 1, stiffness[i][j], stiffness[j][i]));
      }
    }
  }
}

/// The sums of a stiffness that no rotation changes are made of these.
struct DiagonalSums {
  double normal = 0;
  double cross = 0;
  double shear = 0;
};

DiagonalSums diagonal_sums(const Matrix6& c) {
  return {c[0][0] + c[1][1] + c[2][2], c[0][1] + c[0][2] + c[1][2], c[3][3] + c[4][4] + c[5][5]};
}

/// Bond's matrix, which turns a stress in Voigt's form.
Matrix6 stress_rotation(const Matrix3& r) {
  Matrix6 bond{};
  for (int row = 0; row < 6; ++row) {
    const auto [i, j] = tensor_indices[row];
    for (int k = 0; k < 3; ++k) {
      for (int l = 0; l < 3; ++l) bond[row][voigt(k, l)] += r[i][k] * r[j][l];
    }
  }
  return bond;
}

}  // namespace

Matrix6 stiffness_from_young(double young, double poisson) {
  require_positive(young, "Young's modulus");
  if (std::isnan(poisson) || poisson <= -1 || poisson >= 0.5) {
    throw InputError(fmt::format(
        "Poisson's ratio must be above -1 and below 0.5, or some strain has negative or infinite energy, "
        "but is {}{}",
        poisson, poisson == 0.5 ? "; for rubber try 0.49, and for a fluid give `bulk` and `shear: 0`" : ""));
  }
  return isotropic_stiffness({.lambda = young * poisson / ((1 + poisson) * (1 - 2 * poisson)),
                              .shear = young / (2 * (1 + poisson))});
}

Matrix6 stiffness_from_bulk(double bulk, double shear) {
  require_positive(bulk, "the bulk modulus");
  require_shear_modulus(shear);
  return isotropic_stiffness({.lambda = bulk - 2 * shear / 3, .shear = shear});
}

Matrix6 stiffness_from_lame(double lambda, double shear) {
  require_shear_modulus(shear);
  require_positive(lambda + 2 * shear / 3, "the bulk modulus, lambda + 2/3 shear,");
  return isotropic_stiffness({.lambda = lambda, .shear = shear});
}

Matrix6 orthotropic_stiffness(const Vector3& young, const PlaneValues& poisson, const PlaneValues& shear) {
  const Vector3 shear_moduli{shear.yz, shear.xz, shear.xy};
  for (int i = 0; i < 3; ++i) {
    require_positive(young[i], fmt::format("Young's modulus along {}", "xyz"[i]));
    require_positive(shear_moduli[i], fmt::format("the shear modulus {}", std::array{"yz", "xz", "xy"}[i]));
  }
  const Eigen::Matrix3d s{{1 / young[0], -poisson.xy / young[0], -poisson.xz / young[0]},
                          {-poisson.xy / young[0], 1 / young[1], -poisson.yz / young[1]},
                          {-poisson.xz / young[0], -poisson.yz / young[1], 1 / young[2]}};
  // Sylvester's criterion, for the compliance.
  const bool definite =
      s.topLeftCorner<2, 2>().determinant() > 0 && s.determinant() > stiffness_rounding * s.diagonal().prod();
  if (!definite) {
    throw InputError(fmt::format(
        "Poisson's ratios xy {}, xz {} and yz {} give some strain negative or infinite energy with these "
        "Young's moduli; xy is the contraction along y under stress along x, so check that none is the "
        "reverse ratio",
        poisson.xy, poisson.xz, poisson.yz));
  }
  const Eigen::Matrix3d normal = s.inverse();
  Matrix6 stiffness{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) stiffness[i][j] = normal(i, j);
    stiffness[i + 3][i + 3] = shear_moduli[i];
  }
  return checked_stiffness(stiffness);
}

Matrix6 checked_stiffness(const Matrix6& stiffness) {
  require_finite_and_symmetric(stiffness);
  if (largest_entry(stiffness) == 0) {
    throw InputError("the stiffness is all zero; for empty space write `void: true`");
  }
  const auto modes = kelvin_modes(stiffness);
  if (modes.front().modulus < -stiffness_rounding * modes.back().modulus) {
    throw InputError(fmt::format(
        "the stiffness gives some strain negative energy (it has the eigenvalue {:.4g}); check its signs, "
        "and that its order is xx, yy, zz, yz, xz, xy",
        modes.front().modulus));
  }
  const Matrix6 symmetric = symmetric_part(stiffness);
  const auto lame = lame_constants(symmetric);
  return lame ? isotropic_stiffness(*lame) : symmetric;
}

std::optional<Lame> lame_constants(const Matrix6& stiffness) {
  const Lame lame{.lambda = stiffness[0][1], .shear = std::max(0.0, stiffness[3][3])};
  const Matrix6 isotropic = isotropic_stiffness(lame);
  const double limit = stiffness_rounding * largest_entry(stiffness);
  for (int i = 0; i < 6; ++i) {
    for (int j = 0; j < 6; ++j) {
      const bool matches = std::abs(stiffness[i][j] - isotropic[i][j]) <= limit;
      if (!matches) return std::nullopt;
    }
  }
  return lame;
}

double voigt_bulk(const Matrix6& stiffness) {
  const DiagonalSums sums = diagonal_sums(stiffness);
  return (sums.normal + 2 * sums.cross) / 9;
}

double voigt_shear(const Matrix6& stiffness) {
  const DiagonalSums sums = diagonal_sums(stiffness);
  return (sums.normal - sums.cross + 3 * sums.shear) / 15;
}

double voigt_young(const Matrix6& stiffness) {
  const double bulk = voigt_bulk(stiffness);
  const double shear = voigt_shear(stiffness);
  return shear > 0 ? 9 * bulk * shear / (3 * bulk + shear) : 0;
}

Matrix3 quaternion_rotation(const std::array<double, 4>& quaternion) {
  const auto [w, x, y, z] = quaternion;
  return as_array(Eigen::Quaterniond(w, x, y, z).normalized().toRotationMatrix());
}

Matrix3 bunge_rotation(const Vector3& euler) {
  return matrix_product(rotation_about(2, euler[0]),
                        matrix_product(rotation_about(0, euler[1]), rotation_about(2, euler[2])));
}

Matrix3 rotation_from_x(const Vector3& direction) {
  // Both senses of a fibre give the same rotation, and it never comes near a half turn.
  const double sense = direction < Vector3{} ? -1 : 1;
  const double length = sense * std::hypot(direction[0], direction[1], direction[2]);
  const double x = direction[0] / length;
  const double y = direction[1] / length;
  const double z = direction[2] / length;
  return {
      {{x, -y, -z}, {y, 1 - y * y / (1 + x), -y * z / (1 + x)}, {z, -y * z / (1 + x), 1 - z * z / (1 + x)}}};
}

Matrix6 rotated_stiffness(const Matrix6& stiffness, const Matrix3& rotation) {
  if (lame_constants(stiffness)) return stiffness;
  const Matrix6 bond = stress_rotation(rotation);
  return symmetric_part(as_array(as_eigen(bond) * as_eigen(stiffness) * as_eigen(bond).transpose()));
}

Vector6 rotated_expansion(const Vector3& expansion, const Matrix3& rotation) {
  // Only what differs from the first axis is turned, so an isotropic expansion is left as it is.
  Vector6 strain{expansion[0], expansion[0], expansion[0], 0, 0, 0};
  for (int axis = 1; axis < 3; ++axis) {
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        strain[voigt(i, j)] += (expansion[axis] - expansion[0]) * rotation[i][axis] * rotation[j][axis];
      }
    }
  }
  return strain;
}

}  // namespace feconv
