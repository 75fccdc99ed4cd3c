#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/meshes/support.hpp"

namespace feconv::image_tests {
namespace {

Index solid_voxels(const Generator& generator) {
  return std::ranges::count(std::get<0>(generate_image(generator).values), 1);
}

double solid_fraction(const Generator& generator) {
  return static_cast<double>(solid_voxels(generator)) / static_cast<double>(product(generator.size));
}

/// The image of a formula in the coordinates of the unit cell.
Image shape_from(const Index3& size, const std::function<bool(Vector3)>& solid) {
  const auto centre = [&](Index i, int axis) {
    return (static_cast<double>(i) + 0.5) / static_cast<double>(size[axis]);
  };
  return image_from(size, [&](Index x, Index y, Index z) {
    return solid({centre(x, 0), centre(y, 1), centre(z, 2)}) ? 1 : 0;
  });
}

TEST(Generators, CubicLatticeHasThePublishedCount) {
  EXPECT_EQ(solid_voxels({.shape = Shape::cubic, .size = {40, 40, 40}, .radius = 0.1}), 5472);
}

TEST(Generators, EveryShapeApproachesItsVolumeFraction) {
  EXPECT_EQ(solid_voxels({.shape = Shape::block, .size = {3, 4, 5}}), 60);
  for (const auto& [name, shape] : std::span(shape_names).subspan(1)) {
    if (shape == Shape::spheres || shape == Shape::voronoi) continue;
    for (const double fraction : {0.1, 0.85}) {
      EXPECT_NEAR(solid_fraction({shape, {97, 89, 100}, fraction}), fraction, 0.002) << name;
    }
  }
}

TEST(Generators, SphereAndFibreHaveTheirClosedFormVolumes) {
  const double disc = std::numbers::pi * 0.3 * 0.3;
  EXPECT_NEAR(solid_fraction({.shape = Shape::sphere, .size = {90, 91, 92}, .radius = 0.3}), 0.4 * disc,
              3e-4);
  EXPECT_NEAR(solid_fraction({.shape = Shape::fibres, .size = {301, 302, 1}, .radius = 0.3}), disc, 3e-4);
}

TEST(Generators, MinimalSurfacesFollowTheirFormulas) {
  const Index3 size{7, 11, 12};
  const auto sin = [](double t) { return std::sin(2 * std::numbers::pi * t); };
  const auto cos = [](double t) { return std::cos(2 * std::numbers::pi * t); };
  // Both surfaces halve the cell at the level 0, and no centre of this grid lies close to them.
  expect_same_voxels(generate_image({Shape::schwarz_p, size, 0.5}),
                     shape_from(size, [&](Vector3 p) { return cos(p[0]) + cos(p[1]) + cos(p[2]) < 0; }));
  expect_same_voxels(generate_image({Shape::gyroid, {8, 3, 5}, 0.5}), shape_from({8, 3, 5}, [&](Vector3 p) {
                       return sin(p[0]) * cos(p[1]) + sin(p[1]) * cos(p[2]) + sin(p[2]) * cos(p[0]) < 0;
                     }));
}

TEST(Generators, LevelDoesNotDependOnTheResolution) {
  for (const Shape shape : {Shape::gyroid, Shape::schwarz_p}) {
    // The coarse centres are every third of the fine ones.
    const std::vector<double> fine = values_in(generate_image({shape, {30, 30, 30}, 0.3}));
    expect_same_voxels(generate_image({shape, {10, 10, 10}, 0.3}),
                       image_from({10, 10, 10}, [&](Index x, Index y, Index z) {
                         return fine[flat_index({3 * x + 1, 3 * y + 1, 3 * z + 1}, {30, 30, 30})];
                       }));
  }
}

double distance_to_strut(const Vector3& point, const Vector3& a, const Vector3& b) {
  double along = 0;
  for (int i = 0; i < 3; ++i) along += 2 * (point[i] - a[i]) * (b[i] - a[i]);
  const auto gap = [&](int i) { return point[i] - a[i] - std::clamp(along, 0.0, 1.0) * (b[i] - a[i]); };
  return std::hypot(gap(0), gap(1), gap(2));
}

TEST(Generators, OctetJoinsNearestNeighboursOfTheFaceCentredLattice) {
  std::vector<Vector3> nodes;
  for (int i = 0; i < 27; i += 2)
    nodes.push_back({(i % 3) / 2.0, std::floor(i % 9 / 3.0) / 2, std::floor(i / 9.0) / 2});
  const auto near_a_strut = [&](Vector3 point) {
    for (const Vector3& a : nodes) {
      for (const Vector3& b : nodes) {
        const double length = std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
        if (length > 0 && length < 0.8 && distance_to_strut(point, a, b) < 0.09) return true;
      }
    }
    return false;
  };
  expect_same_voxels(generate_image({.shape = Shape::octet, .size = {11, 12, 13}, .radius = 0.09}),
                     shape_from({11, 12, 13}, near_a_strut));
}

TEST(Generators, LayersAndFibresFollowTheirAxis) {
  const Index3 size{8, 12, 16};
  for (int axis = 0; axis < 3; ++axis) {
    expect_same_voxels(
        generate_image({.shape = Shape::laminate, .size = size, .volume_fraction = 0.25, .axis = axis}),
        shape_from(size, [&](Vector3 p) { return p[axis] < 0.25; }));
    expect_same_voxels(generate_image({.shape = Shape::fibres, .size = size, .radius = 0.3, .axis = axis}),
                       shape_from(size, [&](Vector3 p) {
                         return std::hypot(p[(axis + 1) % 3] - 0.5, p[(axis + 2) % 3] - 0.5) < 0.3;
                       }));
  }
}

TEST(Generators, CellsRepeatExactly) {
  const std::vector<double> cell = values_in(generate_image({Shape::gyroid, {6, 7, 8}}));
  expect_same_voxels(generate_image({.shape = Shape::gyroid, .size = {12, 21, 8}, .cells = {2, 3, 1}}),
                     image_from({12, 21, 8}, [&](Index x, Index y, Index z) {
                       return cell[flat_index({x % 6, y % 7, z}, {6, 7, 8})];
                     }));
}

TEST(Generators, RandomFibresDoNotOverlapAndFollowTheirSeed) {
  Generator generator{
      .shape = Shape::fibres, .size = {300, 300, 1}, .volume_fraction = 0.7, .count = 30, .seed = 1};
  EXPECT_NEAR(solid_fraction(generator), 0.7, 0.002);
  const Image first = generate_image(generator);
  EXPECT_TRUE(generate_image(generator).values == first.values);
  generator.seed = 2;
  EXPECT_FALSE(generate_image(generator).values == first.values);
}

TEST(Generators, RefuseKeysThatAreOutOfRangeOrDoNotApply) {
  const auto refuses = [](const Generator& generator, std::string_view phrase) {
    expect_refusal({.generate = generator}, {phrase});
  };
  const Index3 size{4, 4, 4};
  refuses({Shape::block, {4, 0, 4}}, "generate.size");
  refuses({Shape::block, size, 0.5}, "volume_fraction means nothing to the shape block");
  refuses({Shape::gyroid, size, 30}, "between 0 and 1");
  refuses({Shape::gyroid, size, std::nan("")}, "between 0 and 1");
  refuses({Shape::sphere, size, 0.3, 0.3}, "one of them");
  refuses({.shape = Shape::gyroid, .size = size, .radius = 0.1}, "radius means nothing");
  refuses({.shape = Shape::sphere, .size = size, .axis = 1}, "axis means nothing");
  refuses({.shape = Shape::sphere, .size = size, .cells = {1, 5, 1}}, "generate.cells");
  refuses({.shape = Shape::fibres, .size = size, .seed = 1}, "needs a count");
  refuses({.shape = Shape::fibres, .size = size, .volume_fraction = 0.95, .count = 9}, "without overlap");
  EXPECT_THAT(refusal<ResourceError>({.generate = Generator{Shape::gyroid, {100000, 100000, 100000}}}),
              HasSubstr("needs 1 PB"));
}

}  // namespace
}  // namespace feconv::image_tests
