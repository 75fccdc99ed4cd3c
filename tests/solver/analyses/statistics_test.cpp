// Each material's statistics, against those that the host finds from the fields.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/solver/analyses/fixtures.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(Statistics);

/// [label]: one component of the field, in that label's voxels, ascending.
std::vector<std::vector<double>> sorted_by_label(const Image& image, int labels, const Field& field,
                                                 int component) {
  std::vector<std::vector<double>> values(labels + 1);
  for (Index z = 0; z < image.size[2]; ++z) {
    for (Index y = 0; y < image.size[1]; ++y) {
      for (Index x = 0; x < image.size[0]; ++x)
        values[label_at(image, {x, y, z})].push_back(field_value(field, {x, y, z}, component));
    }
  }
  for (std::vector<double>& of_label : values) std::ranges::sort(of_label);
  return values;
}

void expect_moments(const std::vector<double>& values, double mean, double deviation) {
  const auto count = static_cast<double>(values.size());
  const double expected = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - expected) * (value - expected);
  const double scale = std::max(-values.front(), values.back());
  EXPECT_NEAR(mean, expected, 1e-12 * scale);
  EXPECT_NEAR(deviation, std::sqrt(squares / count), 1e-7 * scale);
}

void expect_distribution(const std::vector<double>& ascending, const Distribution& found) {
  expect_moments(ascending, found.mean, found.deviation);
  EXPECT_DOUBLE_EQ(found.max, ascending.back());
  for (std::size_t k = 0; k < percentile_levels.size(); ++k) {
    const double place = percentile_levels[k] / 100 * static_cast<double>(ascending.size() - 1);
    const double expected =
        std::lerp(ascending[static_cast<std::size_t>(place)],
                  ascending[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
    EXPECT_NEAR(found.percentiles[k], expected, 2e-7 * expected);
  }
}

// One material fills most of the image, and the others have from none to some tens of scattered voxels.
TEST_P(Statistics, AgreeWithTheFieldsForMaterialsOfAnySize) {
  constexpr int labels = 250;
  const Image image = make_image({37, 36, 35}, [](Index x, Index y, Index z) {
    if (x > 8 && x < 30 && y > 20 && z > 20) return 0;
    if (z > 2) return 100;
    const auto scattered = static_cast<int>((x * 37 + y * 101 + z * 7) % 3001);
    return 1 + static_cast<int>(240 * std::pow(scattered / 3001.0, 0.4));
  });
  std::vector<Material> materials;
  for (int label = 1; label <= labels; ++label) materials.push_back(isotropic(label, 1 + label % 7, 0.3));
  Problem problem = make_problem(GetParam(), materials, Homogenization{.cases = {0}}, 1e-3);
  problem.solver.precision = Precision::double_precision;
  problem.fields = {.stress = true, .von_mises = true};
  CaseFields kept;
  const Result result = solved(image, problem, {.fields = [&](const CaseFields& fields) { kept = fields; }});

  const auto field = [&](const char* name) { return *std::ranges::find(kept.fields, name, &Field::name); };
  const auto shear = sorted_by_label(image, labels, field("stress"), 4);
  const auto von_mises = sorted_by_label(image, labels, field("von_mises"), 0);
  for (int label = 1; label <= labels; ++label) {
    SCOPED_TRACE(label);
    const MaterialStatistics& found = result.cases.at(0).materials.at(label - 1);
    ASSERT_EQ(found.voxels, std::ssize(shear[label]));
    if (found.voxels == 0) continue;
    expect_moments(shear[label], found.mean_stress[4], found.stress_deviation[4]);
    expect_distribution(von_mises[label], found.von_mises);
  }
}

}  // namespace
}  // namespace feconv::fixtures
