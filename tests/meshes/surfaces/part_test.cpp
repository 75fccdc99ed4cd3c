// The grid of an STL part, and the shares of its voxels.
#include "tests/meshes/ranks_in_turn.hpp"
#include "tests/meshes/surfaces/parts.hpp"

namespace feconv::image_tests {
namespace {

using StlShares = StlTest;
using StlGrid = StlTest;
using testing::ElementsAre;
using testing::IsEmpty;

Facets tilted(const Facets& facets) {
  const Eigen::AngleAxisd turn(0.7, Corner(1, 2, 3).normalized());
  return mapped(facets, [&](const Corner& point) { return turn * point; });
}

/// Three bars of 2 x 2 x 10 through each other.
Facets jack() {
  return block({-5, -1, -1}, {5, 1, 1}) + block({-1, -5, -1}, {1, 5, 1}) + block({-1, -1, -5}, {1, 1, 5});
}

TEST_F(StlShares, AnOctahedronsFacesCutSixthsOffVoxels) {
  Facets facets;
  for (int k = 0; k < 8; ++k) {
    const Corner sign(k % 2 < 1 ? -1 : 1, k % 4 < 2 ? -1 : 1, k < 4 ? -1 : 1);
    const Facets face{{Corner(4 * sign.x(), 0, 0), Corner(0, 4 * sign.y(), 0), Corner(0, 0, 4 * sign.z())}};
    facets = facets + (sign.prod() > 0 ? face : flipped(face));
  }
  const Image image = image_of(facets, 8);
  const auto share = [](Index x, Index y, Index z) {
    const auto from_centre = [](Index i) { return i < 4 ? 3 - i : i - 4; };
    constexpr std::array by_distance{1.0, 1.0, 5.0 / 6, 1.0 / 6, 0.0};
    return by_distance[std::min<Index>(4, from_centre(x) + from_centre(y) + from_centre(z))];
  };
  EXPECT_TRUE(image.partial);
  EXPECT_THAT(part_shares(image), Pointwise(DoubleNear(1e-6), values_in(image_from({8, 8, 8}, share))));
  EXPECT_TRUE(std::ranges::is_sorted(image.cuts, {}, &CutVoxel::voxel));
  for (const CutVoxel& cut : image.cuts) {
    const auto side = [&](Index stride) { return cut.voxel / stride % 8 < 4 ? -1.0 : 1.0; };
    const Corner normal = Corner(cut.normal[0], cut.normal[1], cut.normal[2]).normalized();
    EXPECT_NEAR(std::abs(normal.dot(Corner(side(1), side(8), side(64)))), std::sqrt(3), 1e-6);
    EXPECT_NEAR(cut.share, 5.0 / 6, 1e-6);
  }
}

TEST_F(StlGrid, SaysHowMuchFinerItMustBeToLeaveAGapOpen) {
  const Facets lower = block({0, 0, 0}, {4, 4, 4.85});
  const auto load = [&](const Facets& facets, Index size) {
    return load_image(source_of(binary_stl(facets), size));
  };
  const Facets apart = lower + block({0, 0, 5.15}, {4, 4, 10});
  EXPECT_EQ(load(apart, 10).resolving_factor, 7);
  EXPECT_THAT(load(tilted(apart), 10).warnings, testing::Contains(testing::HasSubstr("a gap of 0.3 ")));
  EXPECT_EQ(load(apart, 70).resolving_factor, 1);
  // Faces that touch, that another body joins, or that meet at an angle leave no gap.
  for (const Facets& joined :
       {lower + block({0, 0, 4.85}, {4, 4, 10}), apart + block({-1, -1, 4}, {5, 5, 6}), jack()})
    EXPECT_EQ(load(joined, 10).resolving_factor, 1);
}

TEST_F(StlShares, TheVolumeIsTheSurfacesOnAnyGrid) {
  for (const Index size : {1, 3, 16, 41}) {
    EXPECT_NEAR(part_volume(image_of(ball(12), size)) / volume_within(ball(12)), 1, 1e-5);
    EXPECT_NEAR(part_volume(image_of(tilted(block({0, 0, 0}, {1, 2, 3})), size)), 6, 6e-5);
  }
}

TEST_F(StlShares, FlatFacesGetExactSharesAndNoSlivers) {
  const Facets outside = block({0.1, 0.1, 0.1}, {2.1, 2.1, 2.1});
  EXPECT_THAT(image_of(outside + flipped(block({0.4, 0.7, 0.3}, {1.7, 1.3, 1.9}))).cuts, IsEmpty());
  EXPECT_THAT(
      load_image(source_of(text_stl(outside + flipped(block({0.4, 0.7, 0.3}, {1.7, 1.3, 1.9}))))).image.cuts,
      IsEmpty());

  const Corner low(0.437, 0.701, 0.35);
  const Corner high(1.699, 1.3, 1.913);
  const Image image = image_of(outside + flipped(block(low, high)));
  std::vector<double> expected = shares_in_box(image, low, high);
  for (double& share : expected) share = 1 - share;
  EXPECT_THAT(part_shares(image), Pointwise(DoubleNear(1e-5), expected));
}

TEST_F(StlShares, WallsThinnerThanAVoxelKeepTheirVolumeAndTheirNormal) {
  const Image image = image_of(tilted(block({0, 0, 0}, {10, 10, 0.02})));
  EXPECT_NEAR(part_volume(image), 2, 2e-4);
  const Facet top = tilted(block({0, 0, 0}, {1, 1, 1})).back();
  const Corner across = (top[1] - top[0]).cross(top[2] - top[0]).normalized();
  const auto is_across = [&](const CutVoxel& cut) {
    const Corner normal = Corner(cut.normal[0], cut.normal[1], cut.normal[2]).normalized();
    return std::abs(normal.dot(across)) > 0.99;
  };
  EXPECT_GT(std::ranges::count_if(image.cuts, is_across), 0.9 * image.cuts.size());
}

TEST_F(StlShares, OverlappingBodiesAreUnited) {
  for (const Index size : {13, 32, 57}) {
    EXPECT_NEAR(part_volume(image_of(jack(), size)) / 104, 1, 3e-4) << size;
    EXPECT_NEAR(part_volume(image_of(tilted(jack()), size)) / 104, 1, 3e-4) << size;
  }
}

TEST_F(StlShares, BodiesThatTouchOrShareFacesLeaveNoSeam) {
  const Facets whole = tilted(block({0, 0, 0}, {3, 1, 1}));
  const Facets first = block({0, 0, 0}, {1.23, 1, 1});
  for (const Facets& second : {block({1.23, 0, 0}, {3, 1, 1}), block({1.23, 0, 0}, {3, 1, 1}, 3),
                               block({1, 0, 0}, {3, 1, 1}), block({0.5, 0, 0}, {3, 1, 1}, 2)}) {
    const Image image = image_of(first + second, 18);
    EXPECT_THAT(image.cuts, IsEmpty());
    EXPECT_THAT(values_in(image), testing::Each(1));
    EXPECT_THAT(part_shares(image_of(tilted(first + second))),
                Pointwise(DoubleNear(0.02), part_shares(image_of(whole))));
  }
}

TEST_F(StlShares, WholeVoxelsGoByTheirCentres) {
  MeshSource source = source_of(jack() + flipped(block({2.2, -0.6, -0.6}, {3.9, 0.6, 0.6})), 12);
  source.voxels = Voxels::whole;
  const Image image = load_image(source).image;
  const auto inside = [](Index i, Index j, Index k) {
    const Corner at = (Corner(i, j, k).array() + 0.5) * 10 / 12 - 5;
    return (at.array().abs() < 1).count() >= 2 && (at.x() < 2.2 || at.x() > 3.9);
  };
  EXPECT_FALSE(image.partial);
  EXPECT_THAT(image.cuts, IsEmpty());
  expect_same_voxels(image, image_from({12, 12, 12}, inside));
}

TEST_F(StlGrid, IsFlushWithThePart) {
  const LoadedImage fitting = load_image(spaced(block({-0.3, 0.1, 7}, {0.9, 0.7, 9.2}), 0.2));
  EXPECT_EQ(fitting.image.size, (Index3{6, 3, 11}));
  EXPECT_EQ(fitting.image.spacing, (Vector3{0.2, 0.2, 0.2}));
  EXPECT_THAT(fitting.image.origin, Pointwise(DoubleNear(1e-7), Vector3{-0.3, 0.1, 7}));
  EXPECT_THAT(fitting.warnings, IsEmpty());

  const LoadedImage adjusted = load_image(spaced(block({0, 0, 0}, {4.01, 2, 0.5}), 0.21));
  EXPECT_EQ(adjusted.image.size, (Index3{19, 10, 2}));
  EXPECT_THAT(adjusted.image.spacing, Pointwise(DoubleNear(1e-7), Vector3{4.01 / 19, 0.2, 0.25}));
  EXPECT_THAT(adjusted.image.cuts, IsEmpty());
  EXPECT_THAT(adjusted.warnings, ElementsAre(HasSubstr("(0.211053, 0.2, 0.25), not (0.21, 0.21, 0.21)")));
}

TEST_F(StlGrid, APartFarFromTheOriginGivesTheSameVoxels) {
  const Facets part = block({0, 0, 0}, {10, 10, 10}) + flipped(block({1.5, 2, 3.25}, {7.5, 8, 9}));
  const auto moved = [&](double by) {
    return mapped(part, [=](const Corner& at) { return Corner(at.array() + by); });
  };
  expect_like(source_of(moved(4090.3)), part, 2e-3);
  EXPECT_THAT(load_image(source_of(moved(1e6))).warnings, ElementsAre(HasSubstr("far from the origin")));
}

TEST_F(StlGrid, WithAccuracyItStartsFineEnoughForTheWalls) {
  const auto size_for = [&](const Facets& facets) {
    return load_image({.file = source_of(facets).file, .refined_to_accuracy = true}).image.size;
  };
  EXPECT_EQ(size_for(ball(4)), (Index3{32, 32, 32}));
  EXPECT_GE(size_for(block({0, 0, 0}, {50, 20, 1}))[2], 4);
  const Index walls_of_a_40th =
      size_for(block({0, 0, 0}, {40, 40, 40}) + flipped(block({1, 1, 1}, {39, 39, 39})))[0];
  EXPECT_EQ(walls_of_a_40th, 80);
}

TEST_F(StlGrid, RefineAndCoarsenSampleThePartAnew) {
  MeshSource source = source_of(ball(6), 12);
  source.refine = 2;
  EXPECT_THAT(part_shares(load_image(source).image),
              Pointwise(DoubleNear(1e-6), part_shares(image_of(ball(6), 24))));

  const Corner low(1.3, 2.2, 3.7);
  const Corner high(8.4, 7.1, 8.9);
  source = source_of(block({0, 0, 0}, {10, 10, 10}) + flipped(block(low, high)));
  source.crop = Crop{{1, 5, 4}, {15, 12, 9}};
  source.coarsen = 3;
  const Image image = load_image(source).image;
  EXPECT_EQ(image.size, (Index3{5, 4, 3}));
  std::vector<double> expected = shares_in_box(image, low, high);
  for (double& share : expected) share = 1 - share;
  EXPECT_THAT(part_shares(image), Pointwise(DoubleNear(1e-5), expected));
}

TEST_F(StlGrid, AMaskLiesOnTheOriginalGrid) {
  MeshSource source = source_of(ball(6), 4);
  source.mask = folder.write("lower.raw", std::string(32, '\1') + std::string(32, '\0'));
  source.refine = 2;
  const Image image = load_image(source).image;
  std::vector<std::uint8_t> lower_half(512);
  std::fill_n(lower_half.begin(), 256, 1);
  EXPECT_EQ(image.mask, lower_half);
  EXPECT_EQ(2 * image.cuts.size(), image_of(ball(6), 8).cuts.size());
}

TEST_F(StlGrid, RanksMakeTheSameVoxels) {
  MeshSource source = source_of(tilted(jack()), 11);
  source.refine = 2;
  const std::vector<double> whole = part_shares(load_image(source).image);
  std::array<std::vector<double>, 3> slabs;
  const auto load = [&](const Communicator& ranks) {
    slabs[ranks.rank()] = part_shares(load_image(source, ranks).image);
  };
  EXPECT_THAT(on_ranks_in_turn(3, load), testing::Each(""));
  std::vector<double> joined;
  for (const auto& slab : slabs) joined.insert(joined.end(), slab.begin(), slab.end());
  EXPECT_EQ(joined, whole);
}

TEST_F(StlGrid, KeysThatDoNotSuitAreRefused) {
  const fs::path file = source_of(ball(2)).file;
  expect_refusal({.file = file}, {"part.stl", "needs mesh.spacing", "mesh.size"});
  expect_refusal({.file = file, .part_size = 8, .spacing = Vector3{1, 1, 1}}, {"Give one of them"});
  expect_refusal({.file = file, .dataset = "a", .part_size = 8}, {"mesh.dataset", "an STL part"});
  expect_refusal({.file = file, .part_size = 8, .mask = file}, {"mesh.mask", "STL"});
  expect_refusal(spaced(ball(2), 1e-30), {"at most 524288"});
  EXPECT_THAT(refusal<ResourceError>(source_of(ball(2), 100000)), HasSubstr("memory"));
}

}  // namespace
}  // namespace feconv::image_tests
