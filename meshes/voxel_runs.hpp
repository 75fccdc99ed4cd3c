// A set of voxels as runs along x. A scan has tens of voxels to a run, so questions of shape become cheap.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/types.hpp"

namespace feconv {

/// The voxels [begin, end) of one row.
struct VoxelRun {
  std::int32_t begin = 0;
  std::int32_t end = 0;
  /// Numbers the sets of runs that are joined by faces within one plane of z, without a periodic wrap.
  Index patch = 0;

  [[nodiscard]] Index length() const { return end - begin; }
};

class VoxelRuns {
 public:
  /// Writes 1 or 0 for each voxel of the row that starts at `first_voxel`. It is called from many threads.
  using RowFilter = std::function<void(Index first_voxel, std::span<std::uint8_t> chosen)>;

  VoxelRuns(const Index3& size, const Periodic& periodic, const RowFilter& filter);

  [[nodiscard]] const Index3& size() const { return size_; }
  [[nodiscard]] const Periodic& periodic() const { return periodic_; }
  [[nodiscard]] Index3 nodes() const { return node_counts(size_, periodic_); }
  [[nodiscard]] Index patch_count() const { return static_cast<Index>(patch_voxels_.size()); }
  /// The size of each patch as it was found.
  [[nodiscard]] const std::vector<Index>& patch_voxels() const { return patch_voxels_; }

  /// Ascending, with a gap between any two.
  [[nodiscard]] std::span<const VoxelRun> row(Index y, Index z) const {
    const Plane& plane = planes_[z];
    return {plane.runs.data() + plane.row_starts[y], plane.runs.data() + plane.row_starts[y + 1]};
  }

  /// Calls `visit(run, y)` for the runs of one plane, in order.
  template <class Visit>
  void for_each_in_plane(Index z, const Visit& visit) const {
    for (Index y = 0; y < size_[1]; ++y) {
      for (const VoxelRun& run : row(y, z)) visit(run, y);
    }
  }

  /// The voxel must lie in the box.
  [[nodiscard]] bool contains(const Index3& voxel) const;

  /// About `count` of the voxels, spread evenly over the set and the same every time; all if there are fewer.
  [[nodiscard]] std::vector<Index3> sample(Index count) const;

  /// The patches that stay keep their numbers.
  void remove_patches(const std::vector<bool>& removed);

 private:
  struct Plane {
    std::vector<VoxelRun> runs;
    std::vector<Index> row_starts;
    Index voxels = 0;
  };

  void read_plane(Index z, const RowFilter& filter);
  std::vector<Index> number_patches(Index z);

  Index3 size_;
  Periodic periodic_;
  std::vector<Plane> planes_;
  std::vector<Index> patch_voxels_;
};

/// Calls `visit(a, b)` for each pair of runs, one from each row, that have some x in common.
template <class Visit>
void for_each_overlap(std::span<const VoxelRun> first, std::span<const VoxelRun> second, const Visit& visit) {
  auto a = first.begin();
  auto b = second.begin();
  while (a != first.end() && b != second.end()) {
    if (a->begin < b->end && b->begin < a->end) visit(*a, *b);
    ++(a->end < b->end ? a : b);
  }
}

}  // namespace feconv
