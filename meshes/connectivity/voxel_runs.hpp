// A set of voxels, run-length coded along x. A scan has tens of voxels to a run, so connectivity is far
// cheaper to find on runs than on voxels.
//
// The runs of each layer are also labelled by section: a connected component within that layer, found by a
// union-find over the runs that overlap in adjacent rows. pieces.hpp joins the sections in three dimensions.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "meshes/voxels/partition.hpp"

namespace feconv {

/// The voxels [begin, end) of one row.
struct VoxelRun {
  std::int32_t begin = 0;
  std::int32_t end = 0;
  /// The run's section: a set of runs that are face-connected within one layer, ignoring the periodic wrap.
  Index section = 0;

  [[nodiscard]] Index length() const { return end - begin; }
};

/// Positions are those of the whole image. A rank holds its slab and one ghost layer from each neighbour, and
/// so has every voxel that touches its nodes. It numbers the sections in the order of their first voxels.
class VoxelRuns {
 public:
  /// Writes 1 or 0 for each voxel of the row that starts at the slab's `first_voxel`. It is called from many
  /// threads.
  using RowFilter = std::function<void(Index first_voxel, std::span<std::uint8_t> chosen)>;

  /// Collective.
  VoxelRuns(const Partition& partition, const Periodic& periodic, const RowFilter& filter);

  [[nodiscard]] const Index3& size() const { return size_; }
  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] const Slab& slab() const { return slab_; }
  [[nodiscard]] const Periodic& periodic() const { return periodic_; }
  [[nodiscard]] Index3 nodes() const { return node_counts(size_, periodic_); }
  [[nodiscard]] Index section_count() const { return static_cast<Index>(section_voxels_.size()); }
  /// The number of voxels in each section. `remove_sections` does not change it.
  [[nodiscard]] const std::vector<Index>& section_voxels() const { return section_voxels_; }

  /// The sections of layer z are [first_section(z), first_section(z + 1)).
  [[nodiscard]] Index first_section(Index z) const { return first_sections_[z]; }

  [[nodiscard]] bool holds_layer(Index z) const { return !planes_[z].row_starts.empty(); }
  /// The slab's own outermost layer at a side, and the ghost layer next to it.
  [[nodiscard]] Index inner_layer(int side) const { return side == 0 ? slab_.begin : slab_.end - 1; }
  [[nodiscard]] Index outer_layer(int side) const {
    return (side == 0 ? slab_.begin - 1 + size_[2] : slab_.end) % size_[2];
  }
  [[nodiscard]] bool has_neighbour(int side) const {
    return ranks_.neighbours(periodic_[2])[side] != no_rank;
  }

  /// Calls `task(z)` for the slab's own layers, from many threads.
  void for_each_layer(const std::function<void(Index)>& task) const;

  /// The runs of one row of a layer that this rank holds. They ascend, with a gap between any two.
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

  /// The voxel must lie in a layer that is held.
  [[nodiscard]] bool contains(const Index3& voxel) const { return run_at(voxel) != nullptr; }
  /// Null if the voxel is not in the set.
  [[nodiscard]] const VoxelRun* run_at(const Index3& voxel) const;

  /// About `count` of the voxels, spread evenly over the set and the same every time; all if there are fewer.
  /// All ranks call it, and each gets those in its slab.
  [[nodiscard]] std::vector<Index3> sample(Index count) const;

  /// Deletes the runs of the flagged sections. The other sections keep their numbers.
  void remove_sections(const std::vector<bool>& removed);

 private:
  struct Plane {
    std::vector<VoxelRun> runs;
    std::vector<Index> row_starts;
    Index voxels = 0;
  };

  [[nodiscard]] Sides<std::vector<std::uint8_t>> fetch_outer_layers(const RowFilter& filter) const;
  void read_plane(Index z, Index first_voxel, const RowFilter& filter);
  std::vector<Index> number_sections(Index z);

  Index3 size_;
  Communicator ranks_;
  Slab slab_;
  Periodic periodic_;
  std::vector<Plane> planes_;
  std::vector<Index> first_sections_;
  std::vector<Index> section_voxels_;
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
