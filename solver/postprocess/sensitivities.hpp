// A periodic cell's stiffness or conductivity as the energy of its solutions, and its derivatives.
//
// With w_i the total displacement under the unit strain i, C_ij = w_i . K w_j / volume. The solutions make
// this stationary. So its error is the square of theirs, and its derivative with respect to a voxel's modulus
// is that voxel's own term: the problem is its own adjoint, and no further solve is needed.
#pragma once

#include "kernels/linear/nodal_vector.hpp"
#include "kernels/stencil/modes.hpp"
#include "solver/postprocess/solution.hpp"

namespace feconv {

/// An array of floats or of doubles, as `bytes` says.
template <class Void>
struct Reals {
  Void* data = nullptr;
  int bytes = 0;

  [[nodiscard]] Reals from(Index first) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
    return {static_cast<Byte*>(data) + first * bytes, bytes};
  }
  FECONV_INLINE double operator[](Index i) const {
    return bytes == sizeof(float) ? static_cast<const float*>(data)[i] : static_cast<const double*>(data)[i];
  }
  FECONV_INLINE void store(Index i, double value) const {
    if (bytes == sizeof(float)) {
      static_cast<float*>(data)[i] = static_cast<float>(value);
    } else {
      static_cast<double*>(data)[i] = value;
    }
  }
};

/// For one rank. The solutions stay on the device, and the Equilibrium that found them must outlast this.
template <int n>
class UnitStrainSolutions {
 public:
  /// Copies the solution under the unit strain with that index in a six-vector.
  void keep(int strain, const Solution& solution);

  /// Once all are kept. `moduli`, as [z][y][x] on the device, stand in for the model's, and must be
  /// proportional to them. Also writes the derivatives by them, [entry][z][y][x], unless their data is null.
  /// The rows and columns of the strains that are `blocked`, as bits, are zero.
  [[nodiscard]] Matrix6 stiffness(Reals<const void> moduli, Reals<void> derivatives,
                                  std::uint8_t blocked) const;

 private:
  const DeviceModel* model_ = nullptr;
  OwnedVector<double, n> solutions_;
};

}  // namespace feconv
