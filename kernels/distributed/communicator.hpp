// Collectives and neighbour exchange among the ranks that share one problem. Each rank has a slab of the
// image's layers along z. A serial run is a communicator of one rank.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kernels/distributed/transport.hpp"

namespace feconv {

/// The layers of voxels [begin, end).
struct Slab {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index layers() const { return end - begin; }
  [[nodiscard]] constexpr bool holds(Index z) const { return begin <= z && z < end; }
  bool operator==(const Slab&) const = default;
};

/// It has no layers if the two have none in common.
constexpr Slab common_layers(const Slab& a, const Slab& b) {
  const Index begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

/// A pair of values: [0] for the slab's lower face, and [1] for its upper one.
template <class T>
using Sides = std::array<T, 2>;

inline constexpr int no_rank = -1;

/// A handle, cheap to copy. All ranks must make the same calls in the same order, but for `send` and
/// `receive`. Values travel as their bytes, and are combined in the ranks' order, so all get the same bits.
class Communicator {
 public:
  Communicator() = default;
  explicit Communicator(std::shared_ptr<Transport> transport)
      : info_(transport->info()), transport_(std::move(transport)) {}

  [[nodiscard]] const RankInfo& info() const { return info_; }
  [[nodiscard]] int rank() const { return info_.rank; }
  [[nodiscard]] int count() const { return info_.count; }
  [[nodiscard]] bool alone() const { return count() == 1; }
  [[nodiscard]] bool first() const { return rank() == 0; }
  /// A rank that is alone has no transport, and must not call this.
  [[nodiscard]] Transport& transport() const { return *transport_; }

  /// These ranks, for one image whose slabs begin at `cuts`. The last entry is its number of layers.
  [[nodiscard]] Communicator cut_at(std::vector<Index> cuts) const {
    Communicator ranks = *this;
    ranks.cuts_ = std::make_shared<const std::vector<Index>>(std::move(cuts));
    return ranks;
  }

  /// This rank by itself, for a problem of its own. It still shares its machine with the others.
  [[nodiscard]] Communicator by_itself() const {
    Communicator own;
    own.info_ = {.on_machine = info_.on_machine, .count_on_machine = info_.count_on_machine};
    return own;
  }

  /// The slab of the rank `of`. Without cuts, the split is even, and there must be a layer for each rank.
  [[nodiscard]] Slab slab_of(int of, Index layers) const {
    if (!cuts_) return {of * layers / count(), (of + 1) * layers / count()};
    if (layers != cuts_->back()) throw std::logic_error("these slabs were cut for another image");
    return {(*cuts_)[of], (*cuts_)[of + 1]};
  }
  [[nodiscard]] Slab slab(Index layers) const { return slab_of(rank(), layers); }

  /// The ranks below and above, or `no_rank`. A rank that is alone has none: it does the periodic wrap
  /// itself.
  [[nodiscard]] Sides<int> neighbours(bool periodic) const {
    if (alone()) return {no_rank, no_rank};
    return {periodic || !first() ? (rank() + count() - 1) % count() : no_rank,
            periodic || rank() + 1 < count() ? (rank() + 1) % count() : no_rank};
  }

  /// All-gather: returns every rank's value, in the ranks' order.
  template <class T>
  [[nodiscard]] std::vector<T> each(const T& own) const {
    return joined(std::span(&own, 1), std::vector<Index>(count(), 1));
  }

  /// All-gather of lists of any length: returns them concatenated, in the ranks' order.
  template <class T>
  [[nodiscard]] std::vector<T> joined(const std::vector<T>& own) const {
    return joined(std::span(own), each<Index>(std::ssize(own)));
  }

  /// The same, where every rank already knows the `lengths` of all lists.
  template <class T>
  [[nodiscard]] std::vector<T> joined(std::span<const T> own, std::vector<Index> lengths) const {
    static_assert(std::is_trivially_copyable_v<T>);
    if (alone()) return {own.begin(), own.end()};
    std::vector<T> all(std::reduce(lengths.begin(), lengths.end()));
    for (Index& length : lengths) length *= sizeof(T);
    transport_->all_gather(std::as_bytes(own), lengths, std::as_writable_bytes(std::span(all)));
    return all;
  }

  template <class T, class Merge>
  [[nodiscard]] T reduce(const T& own, const Merge& merge) const {
    const std::vector<T> all = each(own);
    return std::accumulate(all.begin() + 1, all.end(), all.front(), merge);
  }
  template <class T>
  [[nodiscard]] T sum(T own) const {
    return reduce(own, std::plus<>());
  }
  template <class T>
  [[nodiscard]] T min(T own) const {
    return reduce(own, std::ranges::min);
  }
  template <class T>
  [[nodiscard]] T max(T own) const {
    return reduce(own, std::ranges::max);
  }
  [[nodiscard]] bool any(bool own) const { return max(own ? 1 : 0) == 1; }
  [[nodiscard]] bool all(bool own) const { return !any(!own); }
  void wait_for_all() const { std::ignore = all(true); }

  /// All-reduce: replaces each value by its sum over the ranks.
  void add_up(std::span<Index> counts) const {
    if (!alone()) transport_->add_counts(counts);
  }
  void add_up(std::span<double> values) const {
    if (alone()) return;
    // Gathered and summed in the ranks' order, a block at a time to bound the memory that this takes.
    constexpr std::size_t most = 4096;
    for (std::size_t first = 0; first < values.size(); first += most) {
      const std::span<double> block = values.subspan(first, std::min(most, values.size() - first));
      const std::vector<double> parts = joined<double>(block, std::vector<Index>(count(), std::ssize(block)));
      std::ranges::fill(block, 0);
      for (std::size_t k = 0; k < parts.size(); ++k) block[k % block.size()] += parts[k];
    }
  }

  /// Neighbour exchange: sends own[side] to the rank at that side, and returns what that rank sent here. The
  /// list is empty at a side without a neighbour.
  template <class T>
  [[nodiscard]] Sides<std::vector<T>> exchange(bool periodic, const Sides<std::vector<T>>& own) const {
    const Sides<Index> own_lengths{std::ssize(own[0]), std::ssize(own[1])};
    Sides<Index> lengths{};
    start_exchange<Index>(periodic, {std::span(own_lengths).first(1), std::span(own_lengths).last(1)},
                          {std::span(lengths).first(1), std::span(lengths).last(1)});
    finish_exchange();
    Sides<std::vector<T>> theirs{std::vector<T>(lengths[0]), std::vector<T>(lengths[1])};
    start_exchange<T>(periodic, {own[0], own[1]}, {theirs[0], theirs[1]});
    finish_exchange();
    return theirs;
  }

  /// The non-blocking form, for lengths that both sides know. `finish_exchange` completes it.
  template <class T>
  void start_exchange(bool periodic, const Sides<std::span<const T>>& own,
                      const Sides<std::span<T>>& theirs) const {
    static_assert(std::is_trivially_copyable_v<T>);
    if (alone()) return;
    Sides<Outgoing> sends{};
    Sides<Incoming> receives{};
    std::size_t used = 0;
    for (int side = 0; side < 2; ++side) {
      const int other = neighbours(periodic)[side];
      if (other == no_rank) continue;
      sends[used] = {other, side, std::as_bytes(own[side])};
      receives[used++] = {other, 1 - side, std::as_writable_bytes(theirs[side])};
    }
    transport_->start({sends.data(), used}, {receives.data(), used});
  }
  void finish_exchange() const {
    if (!alone()) transport_->finish();
  }

  /// Blocking point-to-point messages. The two ranks must agree on the length.
  template <class T>
  void send(int to, std::span<const T> values) const {
    transport_->start(std::array{Outgoing{to, direct_tag, std::as_bytes(values)}}, {});
    transport_->finish();
  }
  template <class T>
  void receive(int from, std::span<T> values) const {
    transport_->start({}, std::array{Incoming{from, direct_tag, std::as_writable_bytes(values)}});
    transport_->finish();
  }

 private:
  static constexpr int direct_tag = 2;

  RankInfo info_{};
  std::shared_ptr<Transport> transport_{};
  std::shared_ptr<const std::vector<Index>> cuts_{};
};

}  // namespace feconv
