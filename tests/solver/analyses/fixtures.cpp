#include "tests/solver/analyses/fixtures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include "kernels/errors.hpp"
#include "solver/elasticity.hpp"

namespace feconv::fixtures {
namespace {

double misfit_of(const double* values, const double* references, int count) {
  double difference = 0;
  double scale = 0;
  for (int i = 0; i < count; ++i) {
    if (!std::isfinite(values[i])) return INFINITY;
    difference = std::max(difference, std::abs(values[i] - references[i]));
    scale = std::max(scale, std::abs(references[i]));
  }
  return difference / scale;
}

double centre_of(Index i, Index n) { return (static_cast<double>(i) + 0.5) / static_cast<double>(n); }

}  // namespace

Image make_image(const Index3& size, const std::function<int(Index, Index, Index)>& label,
                 const Vector3& spacing) {
  std::vector<std::uint8_t> labels;
  for (Index z = 0; z < size[2]; ++z) {
    for (Index y = 0; y < size[1]; ++y) {
      for (Index x = 0; x < size[0]; ++x) labels.push_back(label(x, y, z));
    }
  }
  return {.size = size, .spacing = spacing, .values = labels};
}

Image block_image(const Index3& size, const Vector3& spacing) {
  return make_image(
      size, [](Index, Index, Index) { return 1; }, spacing);
}

Image random_image(const Index3& size, unsigned seed, double void_share, int labels, const Vector3& spacing) {
  std::mt19937 random(seed);
  const auto label = [&](Index, Index, Index) {
    return static_cast<double>(random() % 1000) < 1000 * void_share ? 0
                                                                    : 1 + static_cast<int>(random() % labels);
  };
  return make_image(size, label, spacing);
}

Image sphere_image(Index n, double radius) {
  return make_image({n, n, n}, [&](Index x, Index y, Index z) {
    return std::hypot(centre_of(x, n) - 0.5, centre_of(y, n) - 0.5, centre_of(z, n) - 0.5) < radius ? 2 : 1;
  });
}

Image gyroid_image(Index n, int other) {
  return make_image({n, n, n}, [&](Index i, Index j, Index k) {
    const auto angle = [&](Index at) { return 2 * std::numbers::pi * centre_of(at, n); };
    const auto term = [&](Index a, Index b) { return std::sin(angle(a)) * std::cos(angle(b)); };
    return term(i, j) + term(j, k) + term(k, i) > 0.5 ? 1 : other;
  });
}

Image shape_image(const Generator& generator) {
  Image image{
      .size = generator.size, .values = std::vector<std::uint8_t>(product(generator.size)), .partial = true};
  generate_shape(generator, Voxels::partial).shape.sample({generator.size}, image);
  return image;
}

int label_at(const Image& image, const Index3& voxel) {
  return std::get<std::vector<std::uint8_t>>(image.values)[flat_index(voxel, image.size)];
}

Material isotropic(int label, double young, double poisson) {
  return {.name = fmt::format("m{}", label),
          .labels = {static_cast<double>(label)},
          .stiffness = stiffness_from_young(young, poisson)};
}

Material fluid(int label, double bulk) {
  Material material = isotropic(label, 1, 0);
  material.stiffness = stiffness_from_bulk(bulk, 0);
  return material;
}

Problem make_problem(Backend backend, std::vector<Material> materials, Analysis analysis, double tolerance) {
  materials.push_back({.name = "void", .labels = {0}});
  return {.materials = std::move(materials),
          .analysis = std::move(analysis),
          .solver = {.backend = backend, .tolerance = tolerance}};
}

Result solved(const Image& image, const Problem& problem, const Callbacks& callbacks) {
  Result result = solve(image, problem, callbacks);
  std::string reasons;
  for (const CaseResult& entry : result.cases) reasons += entry.convergence.reason;
  EXPECT_TRUE(result.converged) << reasons;
  if (problem.validate) {
    const Validation validation = present(result.validation);
    EXPECT_TRUE(validation.passed) << "differs from Eigen by " << validation.relative_error;
    recorded(validation.relative_error);
  }
  return result;
}

CaseFields solved_fields(const Image& image, Problem problem, const FieldChoice& choice) {
  problem.fields = choice;
  problem.solver.precision = Precision::double_precision;
  CaseFields last;
  solved(image, problem, {.fields = [&](CaseFields fields) { last = std::move(fields); }});
  return last;
}

double field_value(const Field& field, const Index3& at, int component) {
  return std::get<std::shared_ptr<double[]>>(
      field.values)[flat_index(at, field.size) * field.components + component];
}

Matrix6 stiffness_of(const Result& result) {
  Matrix6 matrix{};
  for (int column = 0; column < 6; ++column) {
    for (int row = 0; row < 6; ++row) matrix[row][column] = present(result.stiffness_columns[column])[row];
  }
  return matrix;
}

TestResult test_of(const Result& result) { return present(result.test); }

Vector3 reaction_of(const Result& result, const std::string& name) {
  for (const auto& [holder, force] : result.cases.at(0).reactions) {
    if (holder == name) return force;
  }
  throw std::logic_error("no reaction is named " + name);
}

std::string refusal(const Image& image, const Problem& problem) {
  try {
    survey(image, problem);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

double misfit(double value, double reference) { return misfit_of(&value, &reference, 1); }
double misfit(const Vector3& value, const Vector3& reference) {
  return misfit_of(value.data(), reference.data(), 3);
}
double misfit(const Vector6& value, const Vector6& reference) {
  return misfit_of(value.data(), reference.data(), 6);
}

double misfit(const Matrix6& value, const Matrix6& reference) {
  std::array<double, 36> values{};
  std::array<double, 36> references{};
  for (int i = 0; i < 36; ++i) {
    values[i] = value[i / 6][i % 6];
    references[i] = reference[i / 6][i % 6];
  }
  return misfit_of(values.data(), references.data(), 36);
}

double recorded(double error) {
  static std::map<const testing::TestInfo*, double> largest;
  double& so_far = largest[testing::UnitTest::GetInstance()->current_test_info()];
  so_far = std::max(so_far, error);
  testing::Test::RecordProperty("error", fmt::format("{:.2g}", so_far));
  return error;
}

}  // namespace feconv::fixtures
