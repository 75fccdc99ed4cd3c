// Slabs of equal weight, and the layers' way to their new ranks.
#include "meshes/voxels/balance.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "tests/support/thread_ranks.hpp"

namespace feconv {
namespace {

using testing::ElementsAre;

TEST(Cuts, ShareTheWeightAndLeaveNoSlabEmpty) {
  EXPECT_THAT(cut_by_weight(std::vector<double>(6, 1), 3), ElementsAre(0, 2, 4, 6));
  EXPECT_THAT(cut_by_weight(std::vector<double>{0, 0, 0, 0, 1, 1}, 2), ElementsAre(0, 5, 6));
  EXPECT_THAT(cut_by_weight(std::vector<double>{9, 0, 0, 0}, 3), ElementsAre(0, 1, 2, 4));
  EXPECT_THAT(cut_by_weight(std::vector<double>{0, 0, 0, 9}, 3), ElementsAre(0, 2, 3, 4));
}

TEST(Cuts, GiveNoSlabMoreThanItsShareAndOneLayer) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<double> weights(1 + random() % 40);
    for (double& weight : weights) weight = random() % 3 == 0 ? static_cast<double>(random() % 100) : 0.1;
    const int slabs = static_cast<int>(1 + random() % weights.size());
    const std::vector<Index> cuts = cut_by_weight(weights, slabs);
    ASSERT_EQ(cuts.size(), slabs + 1U);
    for (int k = 0; k < slabs; ++k) {
      ASSERT_LT(cuts[k], cuts[k + 1]);
      EXPECT_LE(std::reduce(weights.begin() + cuts[k], weights.begin() + cuts[k + 1]),
                std::reduce(weights.begin(), weights.end()) / slabs + std::ranges::max(weights));
    }
  }
}

/// Every value is its layer's number.
Image numbered_layers(const Slab& slab) {
  Image image{.size = {2, 1, slab.layers()}, .partial = true};
  std::vector<std::int16_t> values;
  for (Index z = slab.begin; z < slab.end; ++z) {
    values.insert(values.end(), 2, static_cast<std::int16_t>(z));
    image.mask.insert(image.mask.end(), 2, static_cast<std::uint8_t>(z));
    image.directions["fibres"].insert(image.directions["fibres"].end(), 6, static_cast<float>(z));
    for (Index x = 0; x < z % 3; ++x)
      image.cuts.push_back({.voxel = 2 * (z - slab.begin) + x, .other_value = static_cast<std::int32_t>(z)});
  }
  image.values = values;
  return image;
}

void expect_balanced_to(const std::vector<double>& weights, const std::vector<Index>& cuts) {
  on_ranks(static_cast<int>(cuts.size()) - 1, [&](const Communicator& ranks) {
    Partition partition{{2, 1, std::ssize(weights)}, ranks};
    Image slab = numbered_layers(partition.slab());
    balance_slabs(std::span(weights).subspan(partition.slab().begin, slab.size[2]), slab, partition);
    EXPECT_THAT(partition.slab(), testing::FieldsAre(cuts[ranks.rank()], cuts[ranks.rank() + 1]));
    const Image expected = numbered_layers(partition.slab());
    EXPECT_EQ(slab.size, expected.size);
    EXPECT_TRUE(slab.values == expected.values);
    EXPECT_EQ(slab.mask, expected.mask);
    EXPECT_EQ(slab.directions, expected.directions);
    EXPECT_TRUE(std::ranges::equal(slab.cuts, expected.cuts, [](const CutVoxel& a, const CutVoxel& b) {
      return a.voxel == b.voxel && a.other_value == b.other_value;
    }));
  });
}

TEST(Balance, MovesEveryArrayPastAnyNumberOfRanks) {
  expect_balanced_to({0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1}, {0, 9, 10, 11, 12});
  expect_balanced_to({1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}, {0, 1, 2, 3, 12});
}

TEST(Balance, LeavesSlabsThatAreNearlyEven) {
  std::vector<double> weights(100, 1);
  weights[0] = 7;
  expect_balanced_to(weights, {0, 50, 100});
}

}  // namespace
}  // namespace feconv
