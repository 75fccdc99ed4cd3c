// What a plastic law is given, and what it gives back. docs/plasticity.md has the equations.
//
// A law is a struct in a file of its own, which laws.hpp lists. It has
//   name, parameters and takes_curve: its keys in a config;
//   words: how many floats its softening takes;
//   project(constants, trial, accumulated): one step of backward Euler, which is the closest-point
//     projection of the trial stress on the yield surface;
//   soften(softening, strain): the derivative of that step's relief, along a strain.
// The consistent tangent is the elastic stiffness less the softening.
#pragma once

#include <cmath>
#include <string_view>

#include "kernels/plasticity/tensors.hpp"

namespace feconv::plasticity {

/// A key of a config.
struct Parameter {
  std::string_view key;
  /// A strength must be given, and be positive. Any other is 0 by default.
  bool is_strength = true;
};

/// An equivalent plastic strain, and the yield stress there.
using CurvePoint = std::array<double, 2>;

/// An isotropic material at one point. All have the unit of stress.
struct LawConstants {
  double bulk = 0;
  double shear = 0;
  std::array<double, 2> parameters{};
  /// By ascending strain, from 0. It takes the place of the parameters, if it has points.
  const CurvePoint* curve = nullptr;
  int curve_points = 0;
};

template <int words>
struct Projection {
  /// If not, the rest is zero.
  bool yields = false;
  /// The trial stress less the stress.
  Vector6 relief{};
  std::array<float, words> softening{};
};

/// A stress as its mean, its deviator, and von Mises's measure of that.
struct Invariants {
  double mean;
  Vector6 deviator;
  double von_mises;

  FECONV_INLINE explicit Invariants(const Vector6& stress)
      : mean(trace(stress) * (1.0 / 3)), deviator(stress) {
    double squares = 0;
    FECONV_UNROLL
    for (int k = 0; k < 3; ++k) {
      deviator[k] -= mean;
      squares += 1.5 * deviator[k] * deviator[k] + 3 * deviator[3 + k] * deviator[3 + k];
    }
    von_mises = sqrt(squares);
  }

  /// The deviator over von Mises's measure goes into the first five words. Its trace gives the sixth.
  template <std::size_t words>
  FECONV_INLINE void store_direction(std::array<float, words>& softening) const {
    const double scale = 1 / von_mises;
    FECONV_UNROLL
    for (int k = 0; k < 5; ++k) softening[k] = static_cast<float>(scale * deviator[k + 1]);
  }
};

template <class T, std::size_t words>
FECONV_INLINE Tensor<T> stored_direction(const std::array<T, words>& softening) {
  return {-softening[0] - softening[1], softening[0], softening[1], softening[2], softening[3], softening[4]};
}

}  // namespace feconv::plasticity
