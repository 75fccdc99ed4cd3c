// What the benchmarks time. Each function here sets a piece of work up, outside the timing.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/runtime/device.hpp"
#include "meshes/image.hpp"
#include "solver/model/model.hpp"
#include "solver/problem.hpp"

namespace feconv::bench {

struct Work {
  /// On a GPU, it may only queue the work.
  std::function<void()> run{};
  /// That one run covers, with each load case counted.
  Index nodes = 0;
  /// Of the last run, and the same for feconv and its baselines: K x by [node][component], or a force.
  std::function<std::vector<double>()> answer{};
};

/// A component of the x of every product: without pattern, and exact in float.
inline double trial_value(Index node, int component) {
  auto bits = static_cast<std::uint64_t>(3 * node + component) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9U;
  return static_cast<double>(bits >> 40) / 0x1p23 - 1;
}

/// The same by [node][component], as the assembled matrix numbers it.
template <class T>
std::vector<T> trial_vector(Index nodes) {
  std::vector<T> x(3 * nodes);
  for (Index k = 0; k < 3 * nodes; ++k) x[k] = static_cast<T>(trial_value(k / 3, static_cast<int>(k % 3)));
  return x;
}

/// K x for `cases` fields on each image. The images have one size and one table of phases.
template <class T>
Work stencil_product(Device& device, std::span<const Model> images, int cases, OperatorForm form);

/// Reads one field and writes another, which is the least that a product can do.
template <class T>
Work field_copy(Device& device, Index nodes, int components);

/// A matrix by compressed rows.
struct CompressedRows {
  std::shared_ptr<const void> owner;
  std::span<const int> starts;
  std::span<const int> columns;
  std::span<const double> values;
};

CompressedRows assembled_stiffness(const Model& model);

template <class T>
Work eigen_product(const CompressedRows& matrix);

template <class T>
Work cusparse_product(Device& device, const CompressedRows& matrix);

enum class EigenPreconditioner { jacobi, incomplete_cholesky };

/// Assembles K for the default MechanicalTest on an image without voids, and solves it with Eigen's CG.
Work eigen_compression(const Image& image, const Problem& problem, EigenPreconditioner preconditioner);

}  // namespace feconv::bench
