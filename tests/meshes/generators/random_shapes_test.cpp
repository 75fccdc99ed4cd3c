// Packings of fibres and spheres, and Voronoi grains.
#include <algorithm>
#include <cmath>

#include "meshes/generators/packing.hpp"
#include "tests/meshes/generators/shares.hpp"

namespace feconv::image_tests {
namespace {

Vector3 periodic_offset(const Vector3& a, const Vector3& b) {
  const auto along = [&](int axis) { return a[axis] - b[axis] - std::round(a[axis] - b[axis]); };
  return {along(0), along(1), along(2)};
}

double periodic_distance(const Vector3& a, const Vector3& b) {
  const auto [x, y, z] = periodic_offset(a, b);
  return std::sqrt(x * x + y * y + z * z);
}

Index nearest_of(const std::vector<Vector3>& sites, const Vector3& point) {
  const auto distance = [&](const Vector3& site) { return periodic_distance(site, point); };
  return std::ranges::min_element(sites, {}, distance) - sites.begin();
}

TEST(Packings, KeepTheirDistanceAcrossTheFaces) {
  const auto expect_apart = [](Index count, double distance, std::optional<int> flat_axis) {
    const auto points = shapes::pushed_apart(shapes::random_points(count, 1, flat_axis), distance, flat_axis)
                            .value_or(std::vector<Vector3>());
    ASSERT_EQ(std::ssize(points), count);
    for (const Vector3& a : points) {
      const auto too_near = [&](const Vector3& b) { return periodic_distance(a, b) < distance - 1e-14; };
      ASSERT_EQ(std::ranges::count_if(points, too_near), 1);
    }
  };
  expect_apart(30, 0.172, 0);
  expect_apart(2, 0.8, {});
  // These fill 60 % of the cell.
  expect_apart(1000, 0.1047, {});
}

TEST(Packings, FollowTheStandardsGenerator) {
  // The C++ standard gives the 10,000th number of mt19937_64 from this seed.
  EXPECT_EQ(shapes::random_points(5000, 5489, 2).back()[1], std::ldexp(9981545732273789042ULL >> 11, -53));
}

/// The least distance between solid voxels of a cross-section that are not joined through solid ones.
double narrowest_gap(const Generator& fibres, Voxels voxels) {
  const Image image = load_image({.generate = fibres, .voxels = voxels}).image;
  const Index edge = image.size[0];
  std::vector<double> pieces = values_in(image);
  std::vector<std::pair<Vector3, double>> rims;
  double piece = 1;
  for (Index start = 0; start < std::ssize(pieces); ++start) {
    if (pieces[start] != 1) continue;
    pieces[start] = ++piece;
    for (std::vector<Index> open{start}; !open.empty();) {
      const Index voxel = open.back();
      open.pop_back();
      const auto [x, y, z] = place_of(voxel, image.size);
      for (const auto& [dx, dy] : {std::array<Index, 2>{1, 0}, {0, 1}, {edge - 1, 0}, {0, edge - 1}}) {
        const Index next = (x + dx) % edge + edge * ((y + dy) % edge);
        if (pieces[next] == 0) rims.emplace_back(point_in(voxel, image.size), piece);
        if (pieces[next] != 1) continue;
        pieces[next] = piece;
        open.push_back(next);
      }
    }
  }
  if (piece - 1 != fibres.count) return 0;
  double least = 1;
  for (const auto& [a, of_a] : rims) {
    for (const auto& [b, of_b] : rims) {
      if (of_a < of_b) least = std::min(least, periodic_distance(a, b));
    }
  }
  return least;
}

TEST(Packings, ShowTheirGapInTheImage) {
  Generator fibres{.shape = Shape::fibres, .size = {200, 200, 1}, .radius = 0.1, .count = 14};
  EXPECT_NEAR(narrowest_gap(fibres, Voxels::partial), 0.025, 0.005);
  EXPECT_LT(narrowest_gap(fibres, Voxels::whole), 0.01);
  fibres.gap = 0.04;
  EXPECT_NEAR(narrowest_gap(fibres, Voxels::whole), 0.045, 0.005);
}

TEST(Packings, HoldTheirVolumeAlongEachAxis) {
  for (const int axis : {0, 1, 2}) {
    const Generator fibres{
        .shape = Shape::fibres, .size = {17, 18, 19}, .volume_fraction = 0.7, .axis = axis, .count = 40};
    const Image image = partial_image(fibres);
    EXPECT_NEAR(share_of_image(image), 0.7, 2e-4);
    EXPECT_TRUE(std::ranges::is_sorted(image.cuts, {}, &CutVoxel::voxel));
    for (const CutVoxel& cut : image.cuts) ASSERT_EQ(cut.normal[axis], 0);
  }
  const Generator spheres{
      .shape = Shape::spheres, .size = {20, 20, 20}, .volume_fraction = 0.6, .count = 100};
  EXPECT_NEAR(share_of_image(partial_image(spheres)), 0.6, 2e-4);
}

TEST(Packings, WarnOfAGapThatIsNotResolved) {
  MeshSource source{.generate =
                        Generator{.shape = Shape::fibres, .size = {20, 20, 2}, .count = 5, .gap = 0.025}};
  EXPECT_THAT(load_image(source).warnings, testing::ElementsAre(HasSubstr("A size of 40 x 40 x 2")));
  source.refine = 2;
  EXPECT_THAT(load_image(source).warnings, testing::IsEmpty());
  source.refine = 1;
  source.refined_to_accuracy = true;
  EXPECT_THAT(load_image(source).warnings, testing::IsEmpty());
  // This sphere all but touches its own images.
  source.generate = Generator{.shape = Shape::spheres, .size = {4, 4, 4}, .radius = 0.4999, .count = 1};
  EXPECT_THAT(load_image(source).warnings, testing::ElementsAre(HasSubstr("too crowded to keep a gap")));
}

TEST(Packings, RefuseWhatCannotBePlaced) {
  const Index3 size{4, 4, 4};
  const auto refuses = [](const Generator& generator, std::string_view phrase) {
    expect_refusal({.generate = generator}, {phrase});
  };
  refuses({Shape::spheres, size, 0.7}, "20 spheres that fill 0.7 of the cell cannot be placed");
  refuses({.shape = Shape::spheres, .size = size, .radius = 0.45, .count = 1, .gap = 0.11},
          "with a gap of 0.11");
  refuses({.shape = Shape::spheres, .size = size, .gap = -0.1}, "gap must lie between");
  refuses({.shape = Shape::spheres, .size = size, .count = 100'001}, "count must be from 1 to 100000");
  refuses({.shape = Shape::fibres, .size = size, .gap = 0.1}, "gap needs a count");
  refuses({.shape = Shape::voronoi, .size = size, .gap = 0.1}, "gap means nothing");
  refuses({Shape::voronoi, size, 0.5}, "volume_fraction means nothing");
  refuses({.shape = Shape::octet, .size = size, .sheet = true}, "sheet means nothing");
}

TEST(Grains, BelongToTheNearestSite) {
  for (const Index count : {1, 3, 300}) {
    const std::vector<Vector3> sites = shapes::random_points(count, 7);
    const Image image =
        generate_image({.shape = Shape::voronoi, .size = {21, 10, 17}, .count = count, .seed = 7});
    EXPECT_EQ(type_of(image.values), count < 256 ? VoxelType::uint8 : VoxelType::uint16);
    const std::vector<double> labels = values_in(image);
    for (Index i = 0; i < std::ssize(labels); ++i)
      ASSERT_EQ(labels[i], nearest_of(sites, point_in(i, image.size)) + 1);
  }
}

TEST(Grains, ShareAVoxelBetweenItsTwoLargestParts) {
  const std::vector<Vector3> sites = shapes::random_points(12, 2);
  const Image image = partial_image({.shape = Shape::voronoi, .size = {9, 12, 15}, .count = 12, .seed = 2});
  const std::vector<double> labels = values_in(image);
  ASSERT_GT(image.cuts.size(), 500U);
  constexpr int points = 4000;
  for (std::size_t i = 0; i < image.cuts.size(); i += 11) {
    const CutVoxel& cut = image.cuts[i];
    std::vector<double> parts(sites.size());
    scatter_in(cut.voxel, image.size, points,
               [&](const Vector3& p) { parts[nearest_of(sites, p)] += 1.0 / points; });
    const auto own = static_cast<Index>(labels[cut.voxel]) - 1;
    const Index other = cut.other_value - 1;
    const double both = parts[own] + parts[other];
    EXPECT_NEAR(cut.share, parts[own] / both, 0.01);
    std::ranges::sort(parts, std::greater{});
    EXPECT_NEAR(both, parts[0] + parts[1], 0.01);
    const Vector3 centre = point_in(cut.voxel, image.size);
    const Vector3 a = periodic_offset(sites[own], centre);
    const Vector3 b = periodic_offset(sites[other], centre);
    // Further off, another image of a site may be the one that counts.
    const auto far = [](double offset) { return std::abs(offset) > 0.44; };
    if (std::ranges::any_of(a, far) || std::ranges::any_of(b, far)) continue;
    EXPECT_NEAR(alignment(cut, {(a[0] - b[0]) / 9, (a[1] - b[1]) / 12, (a[2] - b[2]) / 15}), 1, 1e-6);
  }
  EXPECT_THAT(partial_image({.shape = Shape::voronoi, .size = {4, 4, 4}, .count = 1}).cuts,
              testing::IsEmpty());
}

}  // namespace
}  // namespace feconv::image_tests
