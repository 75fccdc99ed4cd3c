// The one way in which sums over a whole field are finished.
#pragma once

#include "kernels/buffer.hpp"

namespace feconv {

/// Sums that are found together, so that a field is read once for all of them.
using Sums = std::array<double, 4>;

/// Kernels leave partial sums, and `finish` adds them in a fixed order: a repeated run gives the same bits.
/// A solver that spans several devices overrides `finish` to add theirs too.
class Reduction {
 public:
  static constexpr Index max_parts = 1024;

  Reduction(Device& device, int systems) : device_(device), parts_(device, systems * max_parts) {}
  Reduction(const Reduction&) = delete;
  Reduction& operator=(const Reduction&) = delete;
  virtual ~Reduction() = default;

  /// From parts[system][count] to totals[system], both on the device.
  virtual void finish(const Sums* parts, Index count, int systems, Sums* totals);

  [[nodiscard]] Device& device() const { return device_; }
  /// Room for `max_parts` a system.
  [[nodiscard]] Sums* parts() const { return parts_.data(); }

 private:
  Device& device_;
  Buffer<Sums> parts_;
};

}  // namespace feconv
