// Small images and problems for the tests of solve(), and ways to compare their results.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "meshes/generators/generators.hpp"
#include "solver/solve.hpp"
#include "tests/support/backends.hpp"

namespace feconv::fixtures {

inline constexpr Face x_min{0, false};
inline constexpr Face x_max{0, true};
inline constexpr Face y_min{1, false};
inline constexpr Face y_max{1, true};
inline constexpr Face z_min{2, false};
inline constexpr Face z_max{2, true};
inline constexpr std::nullopt_t unheld = std::nullopt;
inline constexpr Displacement fixed{{0.0, 0.0, 0.0}};

Image make_image(const Index3& size, const std::function<int(Index, Index, Index)>& label,
                 const Vector3& spacing = {1, 1, 1});
Image block_image(const Index3& size, const Vector3& spacing = {1, 1, 1});
/// Label 0 with the chance `void_share`; else 1 to `labels` alike.
Image random_image(const Index3& size, unsigned seed, double void_share, int labels = 2,
                   const Vector3& spacing = {1, 1, 1});
/// Label 2 inside a sphere at the centre of a cube of label 1. The radius is in cell edges.
Image sphere_image(Index n, double radius);
/// Label 1 in a third of the cube, and `other` in the rest.
Image gyroid_image(Index n, int other = 0);
/// In partial voxels.
Image shape_image(const Generator& generator);
int label_at(const Image& image, const Index3& voxel);

/// It is named "m1" for label 1, and so on.
Material isotropic(int label, double young, double poisson);

Material fluid(int label, double bulk);
/// Label 0 is void, and comes last among the materials.
Problem make_problem(Backend backend, std::vector<Material> materials, Analysis analysis,
                     double tolerance = 1e-9);

/// Fails the test unless the run converges, and passes its validation if it has one.
Result solved(const Image& image, const Problem& problem, const Callbacks& callbacks = {});

/// The last case's fields, solved in double precision.
CaseFields solved_fields(const Image& image, Problem problem, const FieldChoice& choice);
double field_value(const Field& field, const Index3& at, int component);

template <class Value>
Value present(const std::optional<Value>& value) {
  if (!value) throw std::logic_error("the result lacks a part that the test expects");
  return *value;
}

Matrix6 stiffness_of(const Result& result);
TestResult test_of(const Result& result);
Vector3 reaction_of(const Result& result, const std::string& name);

/// The message of the InputError that a survey ends with, or "accepted".
std::string refusal(const Image& image, const Problem& problem);

/// The largest difference, over the reference's largest entry.
double misfit(double value, double reference);
double misfit(const Vector3& value, const Vector3& reference);
double misfit(const Vector6& value, const Vector6& reference);
double misfit(const Matrix6& value, const Matrix6& reference);

/// Keeps the test's largest error as its property "error", which --gtest_output shows.
double recorded(double error);

}  // namespace feconv::fixtures
