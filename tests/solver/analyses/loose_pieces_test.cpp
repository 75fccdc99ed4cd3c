// Loose pieces that are kept: they change no answer, and the memory that they take is little and foreseen.
#include "tests/solver/analyses/across.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(KeptPieces);

/// A wall two voxels thick at x = 0. Beside it float cubes of that edge, one voxel apart.
Image wall_beside_grains(Index size, Index edge) {
  return make_image({size, size, size}, [=](Index x, Index y, Index z) {
    const auto in_grain = [=](Index at) { return at % (edge + 1) > 0 && at + 1 < size; };
    return x < 2 || (x > 3 && in_grain(x) && in_grain(y) && in_grain(z)) ? 1 : 0;
  });
}

Problem keeping_islands(Backend backend, Analysis analysis, double tolerance = 1e-6) {
  Problem problem = make_problem(backend, {isotropic(1, 1000, 0)}, std::move(analysis), tolerance);
  problem.keep_islands = true;
  return problem;
}

TEST_P(KeptPieces, TakeNoMoreThanWasForeseen) {
  constexpr Index size = 32;
  const Problem problem = keeping_islands(GetParam(), MechanicalTest{});
  for (const Index edge : {1, 2, 3, 5}) {
    const Result result = solved(wall_beside_grains(size, edge), problem);
    EXPECT_LT(misfit(test_of(result).stiffness, 1000 * 2), 1e-5) << edge;
    EXPECT_LE(result.peak_device_bytes, result.survey.device_bytes) << edge;
    EXPECT_LE(result.survey.device_bytes, 2 * result.peak_device_bytes) << edge;
  }
}

TEST_P(KeptPieces, SpecksTakeUnderAKilobyteEach) {
  const Image image = wall_beside_grains(32, 1);
  Problem problem = keeping_islands(GetParam(), MechanicalTest{});
  const Result kept = solved(image, problem);
  problem.keep_islands = false;
  const Result removed = solved(image, problem);
  constexpr std::size_t specks = std::size_t{13} * 15 * 15;
  ASSERT_EQ(removed.survey.removed_pieces, specks);
  // A speck's eight nodes, at 78 bytes each, are most of that.
  EXPECT_LT(kept.peak_device_bytes, removed.peak_device_bytes + 1000 * specks);
  EXPECT_GT(kept.survey.host_bytes, removed.survey.host_bytes + 1000 * specks);
}

TEST_P(KeptPieces, ShedTheStrainOfACell) {
  const Homogenization analysis{.boundary = CellBoundary::periodic, .cases = {2}};
  for (const Index edge : {1, 2, 3}) {
    const Result result = solved(wall_beside_grains(20, edge), keeping_islands(GetParam(), analysis, 1e-8));
    EXPECT_LT(misfit(result.cases[0].mean_stress, Vector6{0, 0, 1000 * 2.0 / 20}), 1e-6) << edge;
  }
}

TEST_P(KeptPieces, MayBeAllThatThereIs) {
  const Homogenization analysis{.boundary = CellBoundary::periodic, .cases = {2}};
  // The first leaves the first coarse level empty, and the second a later one.
  for (const Index edge : {1, 3}) {
    const Image grains = make_image({24, 24, 24}, [=](Index x, Index y, Index z) {
      return std::min({x % 6, y % 6, z % 6}) > 0 && std::max({x % 6, y % 6, z % 6}) <= edge ? 1 : 0;
    });
    const Problem problem = keeping_islands(GetParam(), analysis);
    EXPECT_THAT(solved(grains, problem).cases[0].mean_stress, testing::Each(testing::DoubleNear(0, 1e-3)));
    EXPECT_TRUE(outcome_on(2, grains, problem, Extent::solve).converged);
  }
}

}  // namespace
}  // namespace feconv::fixtures
