// Radix selection. Floats that are not negative sort as their bit patterns do. Each traversal takes a
// histogram of the next few bits, over the values whose higher bits match an answer's, and so settles those
// bits of the answer. On one rank, nothing leaves the device before the answers do.
#include "kernels/algorithms/order_statistics.hpp"

#include <algorithm>
#include <bit>

#include "kernels/runtime/buffer.hpp"
#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// The bins of all histograms together, unless there are too many positions for that.
constexpr Index histogram_budget = Index{1} << 21;
constexpr Index most_replicas = 32;

/// One traversal. The digit is the `bits` bits from `shift` up; those above it are settled.
struct Digit {
  int shift;
  int bits;
  Index positions_per_group;
  /// [position]: the bits of its answer above the digit.
  const std::uint32_t* settled;

  /// Positions that agree so far share the first one's histogram. Returns where that begins, or -1 if no
  /// answer of the group has these higher bits.
  [[nodiscard]] FECONV_INLINE Index histogram_of(Index group, std::uint32_t higher_bits) const {
    const std::uint32_t* of_group = settled + group * positions_per_group;
    for (int k = 0; k < static_cast<int>(positions_per_group); ++k) {
      if (of_group[k] == higher_bits) return (group * positions_per_group + k) << bits;
    }
    return -1;
  }
};

/// A thread takes a few values in a row. They tend to be alike, and then cost it one search and one atomic.
struct CountDigits {
  static constexpr int run = 8;

  GroupedValues input;
  Digit digit;
  /// [replica][position][digit]. Replicas of the histograms lessen the contention for one counter.
  std::uint32_t* histograms;
  Index replica_size;
  int replica_shift;
  Index replica_mask;

  FECONV_HD void operator()(Index thread) const {
    std::array<std::int32_t, run> groups{};
    std::array<std::uint32_t, run> keys{};
    FECONV_UNROLL
    for (int k = 0; k < run; ++k) {
      const Index i = thread * run + k;
      groups[k] = i < input.count ? input.groups[i] : -1;
      keys[k] =
          i < input.count ? (same_bits<std::uint32_t>(input.values[i]) & 0x7fffffffU) >> digit.shift : 0;
    }
    std::uint32_t* replica = histograms + (thread >> replica_shift & replica_mask) * replica_size;
    Index histogram = -1;
    std::uint32_t alike = 0;
    FECONV_UNROLL
    for (int k = 0; k < run; ++k) {
      const std::uint32_t higher_bits = keys[k] >> digit.bits;
      if (k == 0 || groups[k] != groups[k - 1] || higher_bits != keys[k - 1] >> digit.bits)
        histogram = groups[k] < 0 ? -1 : digit.histogram_of(groups[k], higher_bits);
      if (histogram < 0) continue;
      ++alike;
      if (k + 1 < run && groups[k + 1] == groups[k] && keys[k + 1] == keys[k]) continue;
      atomic_add(replica + histogram + (keys[k] & ((1U << digit.bits) - 1)), alike);
      alike = 0;
    }
  }
};

/// Leaves counts[position][digit], of this rank's values. `room` is for the replicas.
void count_digits(Device& device, const GroupedValues& input, const Digit& digit, Buffer<std::uint32_t>& room,
                  Index* counts) {
  const Index size = (input.group_count * digit.positions_per_group) << digit.bits;
  const auto replicas =
      static_cast<Index>(std::bit_floor<std::uint64_t>(std::min<Index>(room.size() / size, most_replicas)));
  std::uint32_t* histograms = room.data();
  room.zero();
  for_each(device, divide_up(input.count, CountDigits::run),
           CountDigits{input, digit, histograms, size, device.is_cuda() ? 0 : 13, replicas - 1});
  for_each(device, size, [=] FECONV_HD(Index bin) {
    Index sum = 0;
    for (Index replica = 0; replica < replicas; ++replica) sum += histograms[replica * size + bin];
    counts[bin] = sum;
  });
}

/// Finds the digit of each position's answer, in the histogram of the values that share its higher bits.
struct ChooseDigits {
  Digit digit;
  const Index* counts;
  /// [position]: its place among those values, and afterwards among those that share the digit too.
  Index* places;
  std::uint32_t* now_settled;

  FECONV_HD void operator()(Index position) const {
    const std::uint32_t higher_bits = digit.settled[position];
    const Index* histogram = counts + digit.histogram_of(position / digit.positions_per_group, higher_bits);
    Index place = places[position];
    std::uint32_t chosen = 0;
    for (; chosen + 1 < 1U << digit.bits && place >= histogram[chosen]; ++chosen) place -= histogram[chosen];
    places[position] = place;
    now_settled[position] = higher_bits << digit.bits | chosen;
  }
};

}  // namespace

std::vector<float> select_sorted(Device& device, const GroupedValues& input, std::span<const Index> positions,
                                 const Communicator& ranks) {
  const Index total = std::ssize(positions);
  // Far more bins than values would cost more than the traversals that they save.
  const Index bins =
      std::clamp(std::max(ranks.max(input.count) / 4, 16 * total), histogram_budget / 32, histogram_budget);
  int max_bits = 11;
  while (max_bits > 2 && total << max_bits > bins) --max_bits;

  Buffer<Index> counts(device, total << max_bits);
  Buffer<std::uint32_t> replicas(device, std::clamp(bins, counts.size(), most_replicas * counts.size()));
  const Buffer<Index> places(device, positions);
  auto settled = Buffer<std::uint32_t>::zeros(device, total);
  Buffer<std::uint32_t> now_settled(device, total);
  for (int shift = 31; shift > 0;) {
    const int bits = std::min(max_bits, shift);
    shift -= bits;
    const Digit digit{shift, bits, total / input.group_count, settled.data()};
    count_digits(device, input, digit, replicas, counts.data());
    if (!ranks.alone()) {
      std::vector<Index> on_host(total << bits);
      counts.download(on_host);
      ranks.add_up(on_host);
      counts.upload(on_host);
    }
    for_each(device, total, ChooseDigits{digit, counts.data(), places.data(), now_settled.data()});
    std::swap(settled, now_settled);
  }
  std::vector<float> values(total);
  std::ranges::transform(settled.download(), values.begin(), same_bits<float, std::uint32_t>);
  return values;
}

}  // namespace feconv
