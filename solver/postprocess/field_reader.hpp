// A solution's fields, computed on the device a part at a time.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "kernels/runtime/staging.hpp"
#include "solver/postprocess/solution.hpp"

namespace feconv {

/// Main memory for one part of a field: pinned, so that a GPU fills it at full speed, or else plain. Pinning
/// takes longer than solving a small case, so one serves all the cases.
class PartMemory {
 public:
  /// What it held is lost. The device must outlast it.
  [[nodiscard]] void* room_for(std::size_t bytes, const Device& device);

 private:
  std::size_t room_ = 0;
  std::unique_ptr<Staging> pinned_;
  std::vector<std::byte> plain_;
};

/// The displacement or temperature among the fields is the total.
class FieldReader {
 public:
  /// All ranks make one, but each may read by itself. The solution must outlast it.
  FieldReader(const Solution& solution, const FieldChoice& choice);

  /// The chosen fields, without their values.
  [[nodiscard]] const std::vector<Field>& outlines() const { return outlines_; }
  /// The same with their values, over the whole slab.
  [[nodiscard]] std::vector<Field> whole() const;
  /// As FieldStream::read.
  [[nodiscard]] const void* read(PartMemory& memory, const Field& field, Index first, Index count) const;

 private:
  /// Writes those points of the fields to `targets`, which are in main memory. They are one nodal field, or
  /// any of those on voxels.
  void copy(std::span<const Field> fields, Index first, Index count, std::span<void* const> targets) const;
  template <class T>
  void copy_reactions(const Field& field, Index first, Index count, T* to) const;

  const Solution& solution_;
  std::vector<Field> outlines_;
  std::vector<Vector3> reactions_;
};

}  // namespace feconv
