// Moves the layers of an image between the ranks that share it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/distributed/communicator.hpp"
#include "kernels/runtime/host_memory.hpp"
#include "meshes/image.hpp"

namespace feconv {

/// One rank's layers of an image. Together the ranks hold all layers, in their order. Each has one at least,
/// so neighbours may hold the same.
struct ImageSlab {
  /// Its size is the slab's, and its origin the whole image's.
  Image image{};
  Index3 whole_size{};
  Slab layers{};
};

/// This rank's equal share of so many layers, or one of them if there are too few to go round.
Slab share_of_layers(Index layers, const Communicator& ranks);

/// Gives each rank the layers that it wants, from those that the ranks hold. A layer that none holds comes as
/// zeros. All calls are collective.
class LayerExchange {
 public:
  LayerExchange(const Slab& held, const Slab& wanted, const Communicator& ranks);

  /// Whether any rank wants other layers than it holds.
  [[nodiscard]] bool moves() const { return moves_; }

  /// An array that is empty must be so on all ranks.
  template <class T>
  std::vector<T> operator()(const std::vector<T>& held) const {
    if (held.empty()) return {};
    const Index area = std::ssize(held) / held_.layers();
    std::vector<T> wanted = large_vector<T>(area * wanted_.layers());
    move(std::as_bytes(std::span(held)), std::as_writable_bytes(std::span(wanted)), area * sizeof(T));
    return wanted;
  }

 private:
  void move(std::span<const std::byte> held, std::span<std::byte> wanted, Index layer_bytes) const;

  Slab held_;
  Slab wanted_;
  Communicator ranks_;
  /// For each rank: what it wants, and what it sends, which is what it holds and no lower rank does.
  std::vector<Slab> wants_;
  std::vector<Slab> sends_;
  bool moves_ = false;
};

/// Makes the slab hold the `wanted` layers. Collective. Throws a ResourceError if they do not fit.
void take_layers(ImageSlab& slab, const Slab& wanted, const Communicator& ranks);

}  // namespace feconv
