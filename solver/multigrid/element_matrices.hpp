// The element matrices of a coarse mesh, which only the set-up needs.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "solver/multigrid/coarse_mesh.hpp"

namespace feconv {

/// Those of the elements [first, end), on the device.
template <int n>
struct ElementPart {
  CoarseElement<n>* matrices;
  Index first;
  Index end;

  [[nodiscard]] FECONV_INLINE bool has(Index element) const { return first <= element && element < end; }
  FECONV_INLINE CoarseElement<n>& operator[](Index element) const { return matrices[element - first]; }
};

/// They are kept if they fit in one part. Otherwise each part is made when it is wanted, in the same memory.
template <int n>
class ElementMatrices {
 public:
  using PartWork = std::function<void(const ElementPart<n>&)>;

  explicit ElementMatrices(Buffer<CoarseElement<n>> all) : count_(all.size()), room_(std::move(all)) {}

  /// `make` fills a part, and what it refers to must outlast this.
  ElementMatrices(Device& device, Index count, Index most_at_once, PartWork make)
      : count_(count), room_(device, count == 0 ? 0 : divide_up(count, divide_up(count, most_at_once))) {
    if (room_.size() < count) {
      make_ = std::move(make);
    } else {
      make({room_.data(), 0, count});
    }
  }

  /// In the elements' order.
  void for_each_part(const PartWork& work) const {
    for (Index first = 0; first < count_; first += room_.size()) {
      const ElementPart<n> part{room_.data(), first, std::min(count_, first + room_.size())};
      if (make_) make_(part);
      work(part);
    }
  }

  [[nodiscard]] std::vector<CoarseElement<n>> download() const {
    std::vector<CoarseElement<n>> all(count_);
    for_each_part([&](const ElementPart<n>& part) {
      room_.download(std::span(all).subspan(part.first, part.end - part.first));
    });
    return all;
  }

  void clear() { *this = ElementMatrices({}); }

 private:
  Index count_;
  Buffer<CoarseElement<n>> room_;
  PartWork make_;
};

}  // namespace feconv
