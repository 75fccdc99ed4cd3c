// Batches of images with a Young's modulus in every voxel: their stiffness operator, their homogenization,
// and the derivatives of both. This is for design and learning, where the moduli change from call to call.
//
// All arrays are dense, belong to the caller, and lie where the batch says. Nothing here prints.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <variant>
#include <vector>

#include "solver/problem.hpp"

namespace feconv {

struct ImageBatch {
  /// [image][z][y][x], with 0 for void.
  std::variant<const float*, const double*> young{};
  Index images = 1;
  /// Of one image.
  Index3 voxels{};
  double poisson = 0.3;
  Vector3 spacing{1, 1, 1};
  Periodic periodic{};
  /// The ordinal of the GPU that holds the arrays, or none for main memory.
  std::optional<int> gpu{};
  /// The cudaStream_t that orders the work on them. Null is the default stream.
  void* stream = nullptr;
  Formulation element = Formulation::full;

  [[nodiscard]] Index3 nodes() const { return node_counts(voxels, periodic); }
};

/// Throws InputError if the batch cannot be used, as each function here does. It does not read the moduli.
void check_batch(const ImageBatch& batch);

// T is float or double, and `u`, `v` and the forces are [image][case][component][z][y][x] over the nodes. On
// a GPU, these two only queue work.

/// The nodal forces K u, with no supports. They must not overlap `u`.
template <class T>
void apply_stiffness(const ImageBatch& batch, Index cases, const T* u, T* forces);

/// The derivative of v . K u, summed over the cases, with respect to each modulus: [image][z][y][x].
template <class T>
void modulus_gradient(const ImageBatch& batch, Index cases, const T* u, const T* v, T* gradient);

/// A cell's solve ended short of the tolerance. The message says which, and why.
struct NotConverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The entries of a stiffness's upper triangle, row by row.
inline constexpr int stiffness_entries = 21;

/// Room for the derivative of each entry with respect to each modulus, [image][entry][z][y][x], or none.
using StiffnessDerivatives = std::variant<std::monostate, float*, double*>;

/// The effective stiffness of each image, which must be periodic along all axes. Voids, and pieces that do
/// not join up with their periodic copy, add nothing and have derivatives of zero. The batch, not `options`,
/// chooses the back end and the element. `poll` is called often, on the caller's thread, and may throw to end
/// the work.
std::vector<Matrix6> homogenize_cells(const ImageBatch& batch, const SolverOptions& options = {},
                                      StiffnessDerivatives derivatives = {},
                                      const std::function<void()>& poll = {});

/// The entries of a conductivity's upper triangle.
inline constexpr int conductivity_entries = 6;

/// The same for the effective conductivity, with `young` taken as each voxel's conductivity. The batch's
/// `poisson` and `element` have no effect.
std::vector<Matrix3> conduct_cells(const ImageBatch& batch, const SolverOptions& options = {},
                                   StiffnessDerivatives derivatives = {},
                                   const std::function<void()>& poll = {});

}  // namespace feconv
