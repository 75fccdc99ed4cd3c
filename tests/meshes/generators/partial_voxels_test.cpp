// The shares and normals of cut voxels, against closed forms and against counting points.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/meshes/generators/shares.hpp"

namespace feconv::image_tests {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;
using std::numbers::sqrt3;

using ScalarField = std::function<double(const Vector3&)>;

/// Compares some of the voxels with the share of their points at which the field is at most `level`.
void expect_shares_of(const Image& image, const ScalarField& field, double level) {
  const std::vector<double> shares = shares_in(image);
  constexpr int points = 4000;
  for (Index voxel = 0; voxel < std::ssize(shares); voxel += std::ssize(shares) / 23 + 2) {
    double inside = 0;
    scatter_in(voxel, image.size, points,
               [&](const Vector3& point) { inside += field(point) <= level ? 1 : 0; });
    EXPECT_NEAR(shares[voxel], inside / points, 0.01) << "voxel " << voxel;
  }
}

TEST(PartialVoxels, HoldTheVolumeAskedFor) {
  for (const auto& [name, shape] : shape_names) {
    if (shape == Shape::block || shape == Shape::voronoi) continue;
    for (const double fraction : {0.02, 0.55}) {
      const Image image = partial_image({shape, {16, 17, 18}, fraction});
      EXPECT_NEAR(share_of_image(image) / fraction, 1, 5e-4) << name;
      EXPECT_TRUE(image.partial);
      EXPECT_EQ(std::ranges::adjacent_find(image.cuts, std::greater_equal{}, &CutVoxel::voxel),
                image.cuts.end());
      EXPECT_TRUE(std::ranges::all_of(image.cuts, [](const CutVoxel& cut) {
        return cut.share >= 0.5 && cut.share < 1 && std::isfinite(alignment(cut, {1, 1, 1}));
      })) << name;
    }
  }
  for (const Shape shape : {Shape::gyroid, Shape::schwarz_p, Shape::diamond}) {
    const Image sheet =
        partial_image({.shape = shape, .size = {16, 16, 16}, .volume_fraction = 0.02, .sheet = true});
    EXPECT_NEAR(share_of_image(sheet) / 0.02, 1, 5e-4);
  }
  EXPECT_NEAR(share_of_image(partial_image({Shape::gyroid, {20, 1, 9}, 0.3})), 0.3, 1e-4);
  EXPECT_NEAR(share_of_image(partial_image({Shape::fibres, {20, 21, 1}, 0.9})), 0.9, 2e-4);
}

TEST(PartialVoxels, HoldTheClosedFormVolumes) {
  const auto expect_volume = [](Shape shape, double radius, double volume) {
    const Image image = partial_image({.shape = shape, .size = {19, 16, 22}, .radius = radius});
    EXPECT_NEAR(share_of_image(image) / volume, 1, 4e-4) << static_cast<int>(shape) << ", radius " << radius;
  };
  for (const double r : {0.02, 0.15}) {
    expect_volume(Shape::sphere, r, 4 * pi * r * r * r / 3);
    expect_volume(Shape::fibres, r, pi * r * r);
    // Cylinders, less what they share where they cross.
    expect_volume(Shape::cubic, r, 3 * pi * r * r - 8 * sqrt2 * r * r * r);
    expect_volume(Shape::bcc, r, 4 * sqrt3 * pi * r * r - 16 * sqrt2 * sqrt3 * r * r * r);
  }
  // Less six caps.
  expect_volume(Shape::sphere, 0.6, 4 * pi * 0.216 / 3 - 2 * pi * 0.01 * (1.8 - 0.1));
}

/// The distance to the struts that join nodes `span` apart, for nodes at quarters of the cell's edge.
ScalarField distance_to_struts(const std::function<bool(Index3)>& is_node, double span) {
  std::vector<Vector3> nodes;
  for (Index i = 0; i < 125; ++i) {
    const Index3 at = place_of(i, {5, 5, 5});
    const auto quarters = [&](int axis) { return static_cast<double>(at[axis]) / 4; };
    if (is_node(at)) nodes.push_back({quarters(0), quarters(1), quarters(2)});
  }
  std::vector<std::array<Vector3, 2>> struts;
  for (const Vector3& a : nodes) {
    for (const Vector3& b : nodes) {
      if (a < b && std::abs(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) - span) < 1e-9)
        struts.push_back({a, b});
    }
  }
  return [=](const Vector3& point) {
    double nearest = 1;
    for (const auto& [a, b] : struts) {
      double along = 0;
      for (int i = 0; i < 3; ++i) along += (point[i] - a[i]) * (b[i] - a[i]) / (span * span);
      along = std::clamp(along, 0.0, 1.0);
      double squared = 0;
      for (int i = 0; i < 3; ++i) {
        const double offset = point[i] - a[i] - along * (b[i] - a[i]);
        squared += offset * offset;
      }
      nearest = std::min(nearest, squared);
    }
    return std::sqrt(nearest);
  };
}

TEST(PartialVoxels, OfLatticesHaveTheirShares) {
  const auto how_many = [](const Index3& at, Index quarters) { return std::ranges::count(at, quarters); };
  const auto on_faces = [&](const Index3& at) { return how_many(at, 0) + how_many(at, 4); };
  const auto corner = [&](Index3 at) { return on_faces(at) == 3; };
  const auto fcc = [&](Index3 at) { return corner(at) || (on_faces(at) == 1 && how_many(at, 2) == 2); };
  const auto kelvin = [&](Index3 at) { return on_faces(at) == 1 && how_many(at, 2) == 1; };
  for (const auto& [shape, distance] : {std::pair{Shape::bcc, distance_to_struts(corner, sqrt3)},
                                        {Shape::fcc, distance_to_struts(corner, sqrt2)},
                                        {Shape::octet, distance_to_struts(fcc, sqrt2 / 2)},
                                        {Shape::kelvin, distance_to_struts(kelvin, sqrt2 / 4)}}) {
    SCOPED_TRACE(static_cast<int>(shape));
    for (const double radius : {0.03, 0.13})
      expect_shares_of(partial_image({.shape = shape, .size = {7, 9, 10}, .radius = radius}), distance,
                       radius);
  }
}

double surface_formula(Shape shape, const Vector3& point) {
  using std::cos;
  using std::sin;
  const double x = 2 * pi * point[0];
  const double y = 2 * pi * point[1];
  const double z = 2 * pi * point[2];
  switch (shape) {
    case Shape::diamond:
      return sin(x) * cos(y - z) + cos(x) * sin(y + z);
    case Shape::neovius:
      return 3 * (cos(x) + cos(y) + cos(z)) + 4 * cos(x) * cos(y) * cos(z);
    case Shape::iwp:
      return cos(2 * x) + cos(2 * y) + cos(2 * z) - 2 * (cos(x) * cos(y) + cos(y) * cos(z) + cos(z) * cos(x));
    case Shape::lidinoid:
      return 0.15 +
             (sin(2 * x) * cos(y) * sin(z) + sin(2 * y) * cos(z) * sin(x) + sin(2 * z) * cos(x) * sin(y)) /
                 2 -
             (cos(2 * x) * cos(2 * y) + cos(2 * y) * cos(2 * z) + cos(2 * z) * cos(2 * x)) / 2;
    default:
      return sin(x) * cos(y) + sin(y) * cos(z) + sin(z) * cos(x);
  }
}

TEST(PartialVoxels, OfMinimalSurfacesHaveTheirShares) {
  for (const Shape shape : {Shape::gyroid, Shape::diamond, Shape::neovius, Shape::iwp, Shape::lidinoid}) {
    for (const bool sheet : {false, true}) {
      SCOPED_TRACE(fmt::format("{}, sheet {}", static_cast<int>(shape), sheet));
      const ScalarField field = [=](const Vector3& point) {
        return sheet ? std::abs(surface_formula(shape, point)) : surface_formula(shape, point);
      };
      constexpr int points = 200'000;
      constexpr double level = 0.2;
      double inside = 0;
      scatter_in(0, {1, 1, 1}, points,
                 [&](const Vector3& point) { inside += field(point) <= level ? 1 : 0; });
      const Generator generator{
          .shape = shape, .size = {7, 9, 10}, .volume_fraction = inside / points, .sheet = sheet};
      expect_shares_of(partial_image(generator), field, level);
    }
  }
}

TEST(PartialVoxels, OfLaminatesAreExact) {
  Generator laminate{.shape = Shape::laminate, .size = {2, 10, 1}, .volume_fraction = 0.3, .axis = 1};
  EXPECT_THAT(partial_image(laminate).cuts, testing::IsEmpty());
  EXPECT_THAT(partial_image({Shape::block, {3, 4, 5}}).cuts, testing::IsEmpty());
  laminate.size = {1, 5, 1};
  laminate.cells = {1, 2, 1};
  const Image image = partial_image(laminate);
  EXPECT_THAT(shares_in(image), Pointwise(DoubleNear(1e-7), {0.75, 0.0, 0.5, 0.25, 0.0}));
  EXPECT_THAT(values_in(image), testing::ElementsAre(1, 0, 1, 0, 0));
  for (const CutVoxel& cut : image.cuts) EXPECT_EQ(alignment(cut, {0, 1, 0}), 1);
}

TEST(PartialVoxels, HaveTheNormalsOfTheSurfaceInCubicVoxels) {
  const Index3 size{20, 30, 45};
  const auto expect_normals = [&](const Generator& generator,
                                  const std::function<Vector3(Vector3)>& gradient) {
    const Image image = partial_image(generator);
    ASSERT_GT(image.cuts.size(), 100U);
    for (const CutVoxel& cut : image.cuts) {
      Vector3 normal = gradient(point_in(cut.voxel, size));
      for (int axis = 0; axis < 3; ++axis) normal[axis] /= static_cast<double>(size[axis]);
      ASSERT_GT(alignment(cut, normal), 0.97) << static_cast<int>(generator.shape);
    }
  };
  expect_normals({Shape::sphere, size, 0.3}, [](Vector3 p) {
    return Vector3{p[0] - 0.5, p[1] - 0.5, p[2] - 0.5};
  });
  for (int axis = 0; axis < 3; ++axis) {
    expect_normals({.shape = Shape::fibres, .size = size, .radius = 0.4, .axis = axis}, [=](Vector3 p) {
      p[axis] = 0.5;
      return Vector3{p[0] - 0.5, p[1] - 0.5, p[2] - 0.5};
    });
  }
  // Both faces of this sheet lie in most of its voxels.
  expect_normals({.shape = Shape::schwarz_p, .size = size, .volume_fraction = 0.02, .sheet = true},
                 [](Vector3 p) {
                   return Vector3{std::sin(2 * pi * p[0]), std::sin(2 * pi * p[1]), std::sin(2 * pi * p[2])};
                 });
}

TEST(PartialVoxels, KeepMirrorsAndRepeatedCells) {
  for (const Shape shape : {Shape::sphere, Shape::octet, Shape::kelvin, Shape::neovius}) {
    const Index3 size{12, 9, 10};
    const std::vector<double> cell = shares_in(partial_image({shape, size, 0.2}));
    const Image twice =
        partial_image({.shape = shape, .size = {24, 9, 20}, .volume_fraction = 0.2, .cells = {2, 1, 2}});
    const std::vector<double> shares = shares_in(twice);
    for (Index i = 0; i < std::ssize(shares); ++i) {
      const auto [x, y, z] = place_of(i, twice.size);
      ASSERT_NEAR(shares[i], cell[flat_index({11 - x % 12, 8 - y, z % 10}, size)], 2e-6);
    }
  }
}

TEST(PartialVoxels, GrowWithoutSteps) {
  std::vector<double> last;
  for (int step = 0; step < 30; ++step) {
    // The surface moves by a 500th of a voxel.
    const std::vector<double> shares =
        shares_in(partial_image({.shape = Shape::octet, .size = {10, 10, 10}, .radius = 0.09 + 2e-4 * step}));
    for (std::size_t i = 0; i < last.size(); ++i) ASSERT_NEAR(shares[i] - last[i], 0.003, 0.003 + 1e-6);
    last = shares;
  }
}

TEST(PartialVoxels, AreMadeAnewByRefineAndCoarsen) {
  const auto source = [](Index edge, Index from, Index count) {
    return MeshSource{.generate = Generator{Shape::gyroid, {edge, edge, edge}, 0.3},
                      .spacing = Vector3{1, 2, 3},
                      .crop = Crop{{from, 0, from}, {count, count, count}}};
  };
  MeshSource coarse = source(12, 2, 5);
  MeshSource fine = source(36, 6, 15);
  const std::vector<double> coarse_shares = shares_in(load_image(coarse).image);
  const std::vector<double> fine_shares = shares_in(load_image(fine).image);
  coarse.refine = 3;
  fine.coarsen = 3;
  const Image refined = load_image(coarse).image;
  EXPECT_EQ(shares_in(refined), fine_shares);
  EXPECT_EQ(shares_in(load_image(fine).image), coarse_shares);
  EXPECT_EQ(refined.refinement, 1);
  EXPECT_EQ(refined.origin, (Vector3{2, 0, 6}));
  EXPECT_EQ(refined.spacing[2], 1);
  const std::vector<double> all = shares_in(partial_image(*coarse.generate));
  for (Index i = 0; i < std::ssize(coarse_shares); ++i) {
    const auto [x, y, z] = place_of(i, {5, 5, 5});
    ASSERT_EQ(coarse_shares[i], all[flat_index({x + 2, y, z + 2}, {12, 12, 12})]);
  }
}

TEST(PartialVoxels, AreNotCutUnderAMask) {
  ScratchFolder folder;
  MeshSource source{.generate = Generator{Shape::sphere, {4, 4, 4}}, .refine = 2};
  const std::size_t unmasked = load_image(source).image.cuts.size();
  source.mask = folder.write("mask.raw", std::string(32, '\1') + std::string(32, '\0'));
  const Image image = load_image(source).image;
  ASSERT_EQ(image.cuts.size(), unmasked / 2);
  EXPECT_LT(image.cuts.back().voxel, 256);
}

TEST(PartialVoxels, AreOnlyForShapesThatAskForThem) {
  const Generator sphere{Shape::sphere, {6, 6, 6}};
  const Image whole = load_image({.generate = sphere, .refine = 2, .voxels = Voxels::whole}).image;
  EXPECT_FALSE(whole.partial);
  EXPECT_EQ(whole.refinement, 2);
  expect_same_voxels(whole, refine_image(generate_image(sphere), 2, {0, 12}));
  ScratchFolder folder;
  MeshSource file{.file = folder.write("a.raw", "a"), .size = Index3{1, 1, 1}, .voxels = Voxels::whole};
  EXPECT_FALSE(load_image(file).image.partial);
  file.voxels = Voxels::partial;
  expect_refusal(file, {"mesh.voxels: partial needs an exact shape"});
}

}  // namespace
}  // namespace feconv::image_tests
