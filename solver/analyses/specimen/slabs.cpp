#include "solver/analyses/specimen/slabs.hpp"

#include <algorithm>
#include <functional>

namespace feconv::analyses {

// The flags pass from rank to rank, so that none holds more than two planes of them.
std::vector<std::uint8_t> flags_of_nearer_ranks(const Communicator& ranks, bool upper_end,
                                                std::vector<std::uint8_t> own) {
  const int nearer = ranks.neighbours(false)[upper_end ? 1 : 0];
  const int farther = ranks.neighbours(false)[upper_end ? 0 : 1];
  std::vector<std::uint8_t> flagged(own.size());
  if (nearer != no_rank) ranks.receive<std::uint8_t>(nearer, flagged);
  if (farther != no_rank) {
    std::ranges::transform(own, flagged, own.begin(), std::bit_or<>());
    ranks.send<std::uint8_t>(farther, own);
  }
  return flagged;
}

std::string first_text(const Communicator& ranks, const std::string& own) {
  const bool speaks = ranks.min(own.empty() ? ranks.count() : ranks.rank()) == ranks.rank();
  const std::vector<char> text = ranks.joined(std::vector(own.begin(), speaks ? own.end() : own.begin()));
  return {text.begin(), text.end()};
}

}  // namespace feconv::analyses
