// The small kernels, each against a plain loop.
#include <algorithm>
#include <numeric>
#include <random>

#include "kernels/algorithms/gather_scatter.hpp"
#include "kernels/algorithms/order_statistics.hpp"
#include "kernels/algorithms/scan.hpp"
#include "kernels/algorithms/sort_by_key.hpp"
#include "kernels/algorithms/split.hpp"
#include "tests/support/backends.hpp"

namespace feconv {
namespace {

FECONV_BACKEND_SUITE(Kernels);

template <class T>
std::vector<T> random_integers(std::size_t count, int low, int high, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(std::uniform_int_distribution(low, high)(random));
  return values;
}

TEST_P(Kernels, ScanTurnsCountsIntoStarts) {
  for (const std::size_t count : {0, 1, 32, 33, 1024, 1025, 70001}) {
    std::vector<Index> counts = random_integers<Index>(count + 1, 0, 9);
    Buffer<Index> buffer(device(), counts);
    std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), Index{0});
    EXPECT_EQ(counts_to_starts(device(), buffer), counts.back());
    EXPECT_EQ(buffer.download(), counts);
  }
}

TEST_P(Kernels, GatherCombinesCopiesInAFixedOrderAndScatterHandsThemBack) {
  constexpr Index copies = 3000;
  constexpr Index unknowns = 401;
  std::vector<std::int32_t> owners = random_integers<std::int32_t>(copies, -1, unknowns - 2);
  std::fill_n(owners.begin() + 100, 700, 5);
  std::vector<float> values = random_integers<float>(2 * copies, 900, 1100);
  for (float& value : values) value /= 999;
  const GatherScatter plan(device(), Buffer<std::int32_t>(device(), owners), unknowns);
  const Buffer<float> results(device(), 2 * unknowns);
  const Columns<float> by_unknown = Columns<float>::dense(results.data(), {unknowns, 2});

  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::vector<std::tuple<Combine, float, float (*)(float, float)>> operations{
      {Combine::add, 0, [](float a, float b) { return a + b; }},
      {Combine::multiply, 1, [](float a, float b) { return a * b; }},
      {Combine::min, infinity, [](float a, float b) { return std::min(a, b); }},
      {Combine::max, -infinity, [](float a, float b) { return std::max(a, b); }}};
  for (const auto& [how, neutral, combine] : operations) {
    const Buffer<float> buffer(device(), values);
    const Columns<float> by_copy{buffer.data(), {copies, 2}, {2, 1}};
    std::vector<float> gathered(2 * unknowns, neutral);
    std::vector<float> scattered = values;
    for (Index k = 0; k < 2 * copies; ++k) {
      if (owners[k / 2] < 0) continue;
      float& result = gathered[k % 2 * unknowns + owners[k / 2]];
      result = combine(result, values[k]);
    }
    for (Index k = 0; k < 2 * copies; ++k) {
      if (owners[k / 2] >= 0) scattered[k] = gathered[k % 2 * unknowns + owners[k / 2]];
    }
    plan.gather(how, by_copy.read_only(), by_unknown);
    EXPECT_EQ(results.download(), gathered);
    plan.scatter(by_unknown.read_only(), by_copy);
    EXPECT_EQ(buffer.download(), scattered);
  }
}

TEST_P(Kernels, PackAndUnpackMoveAllComponentsThroughABuffer) {
  const PackList list(device(), std::vector<Index>{3, 0});
  const Buffer<double> field(device(), std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8});
  const Buffer<double> buffer(device(), 4);
  const auto by_node = Columns<double>::dense(field.data(), {4, 2});
  const Columns<double> packed{buffer.data(), {2, 2}, {2, 1}};
  list.pack(by_node.read_only(), packed);
  EXPECT_THAT(buffer.download(), testing::ElementsAre(4, 8, 1, 5));
  list.unpack(Combine::multiply, packed.read_only(), by_node);
  EXPECT_THAT(field.download(), testing::ElementsAre(1, 2, 3, 16, 25, 6, 7, 64));
}

TEST_P(Kernels, SplitCutsTheMiddleAxisOfAnyElementType) {
  const std::vector<Index> widths{6, 0, 1, 4};
  constexpr Index a = 37;
  for (const auto& [c, element_bytes] : {std::pair{1, 4}, {3, 1}, {5, 8}, {2, 6}, {1, 16}}) {
    const Index bytes = Index{c} * element_bytes;
    const auto input = random_integers<std::uint8_t>(a * 11 * bytes, 0, 255);
    std::vector<Buffer<std::uint8_t>> buffers;
    std::vector<SplitOutput> outputs;
    outputs.reserve(widths.size());
    for (const Index width : widths)
      outputs.push_back({buffers.emplace_back(device(), a * width * bytes).data(), width});
    split(device(), Buffer<std::uint8_t>(device(), input).data(), a, c, element_bytes, outputs);
    Index first = 0;
    for (std::size_t k = 0; k < widths.size(); first += widths[k++]) {
      std::vector<std::uint8_t> expected;
      for (Index row = 0; row < a; ++row) {
        std::copy_n(input.begin() + (row * 11 + first) * bytes, widths[k] * bytes,
                    std::back_inserter(expected));
      }
      EXPECT_EQ(buffers[k].download(), expected);
    }
  }
}

TEST_P(Kernels, SortsByKeyAsAStableSortDoes) {
  for (const auto& [count, key_count] :
       {std::pair{0, 2}, {1, 1}, {777, 5000}, {100'001, 3}, {100'001, 256}, {100'001, 700}}) {
    const auto keys = random_integers<std::uint32_t>(count, 0, key_count - 1);
    std::vector<std::uint32_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](std::uint32_t number) { return keys[number]; });
    std::vector<Index> starts(key_count + 1);
    for (const std::uint32_t key : keys) ++starts[key + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());

    const Buffer<std::uint32_t> on_keys(device(), keys);
    const Buffer<std::uint32_t> order(device(), count);
    const Buffer<std::uint64_t> room(device(), count);
    Scratch scratch(device(), room.data(), count * sizeof(std::uint64_t));
    EXPECT_EQ(sort_by_key(device(), scratch, on_keys.data(), count, key_count, order.data()), starts);
    EXPECT_EQ(order.download(), expected);
  }
}

TEST_P(Kernels, SelectsWhatSortingWouldPutAtEachPosition) {
  for (const int groups : {1, 3, 900}) {
    auto group_of = random_integers<std::int32_t>(60003, -1, groups - 1, 2);
    // Neighbours are of one group in the first half, and unrelated in the second.
    std::sort(group_of.begin(), group_of.begin() + 30000);
    std::vector<float> values = random_integers<float>(group_of.size(), 0, 5000);
    std::vector<std::vector<float>> sorted(groups);
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] = std::pow(values[k] / 777, 5.0F);
      if (group_of[k] >= 0) sorted[group_of[k]].push_back(values[k]);
    }
    std::vector<Index> positions;
    std::vector<float> expected;
    for (std::vector<float>& group : sorted) {
      std::ranges::sort(group);
      const Index size = std::ssize(group);
      for (const Index position : {Index{0}, size / 3, size / 3 + 1, size - 1}) {
        positions.push_back(position);
        expected.push_back(group[position]);
      }
    }
    const Buffer<float> on_values(device(), values);
    const Buffer<std::int32_t> on_groups(device(), group_of);
    EXPECT_EQ(
        select_sorted(device(), {on_values.data(), on_groups.data(), on_values.size(), groups}, positions),
        expected);
  }
}

}  // namespace
}  // namespace feconv
