#include "meshes/connectivity/voxel_runs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "meshes/connectivity/parallel_lists.hpp"

namespace feconv {
namespace {

std::int32_t next_with_value(std::span<const std::uint8_t> row, std::int32_t from, int value) {
  const auto* found =
      static_cast<const std::uint8_t*>(std::memchr(row.data() + from, value, row.size() - from));
  return static_cast<std::int32_t>(found != nullptr ? found - row.data() : std::ssize(row));
}

/// Union-find's root, with path halving. Until the sections are numbered, a run's `section` holds its parent:
/// an earlier run of the same section, or the run itself.
Index first_run_of_section(std::vector<VoxelRun>& runs, Index run) {
  while (runs[run].section != run) run = runs[run].section = runs[runs[run].section].section;
  return run;
}

}  // namespace

VoxelRuns::VoxelRuns(const Partition& partition, const Periodic& periodic, const RowFilter& filter)
    : size_(partition.size),
      ranks_(partition.ranks),
      slab_(partition.slab()),
      periodic_(periodic),
      planes_(size_[2]) {
  const Sides<std::vector<std::uint8_t>> outer = fetch_outer_layers(filter);
  const auto sections = fill_lists<Index>(size_[2], [&](Index z, std::vector<Index>& voxels) {
    if (slab_.holds(z)) read_plane(z, flat_index({0, 0, z - slab_.begin}, size_), filter);
    for (int side = 0; side < 2; ++side) {
      if (!has_neighbour(side) || z != outer_layer(side)) continue;
      read_plane(z, 0, [&](Index first_voxel, std::span<std::uint8_t> chosen) {
        std::copy_n(&outer[side][first_voxel], chosen.size(), chosen.begin());
      });
    }
    if (holds_layer(z)) voxels = number_sections(z);
  });
  for (const auto& voxels : sections) {
    first_sections_.push_back(section_count());
    section_voxels_.insert(section_voxels_.end(), voxels.begin(), voxels.end());
  }
  first_sections_.push_back(section_count());
  run_tasks(size_[2], [&](Index z) {
    for (VoxelRun& run : planes_[z].runs) run.section += first_sections_[z];
  });
}

Sides<std::vector<std::uint8_t>> VoxelRuns::fetch_outer_layers(const RowFilter& filter) const {
  Sides<std::vector<std::uint8_t>> inner;
  for (int side = 0; side < 2; ++side) {
    if (!has_neighbour(side)) continue;
    inner[side].resize(size_[0] * size_[1]);
    run_tasks(size_[1], [&](Index y) {
      filter(flat_index({0, y, inner_layer(side) - slab_.begin}, size_),
             std::span(inner[side]).subspan(y * size_[0], size_[0]));
    });
  }
  return ranks_.exchange(periodic_[2], inner);
}

void VoxelRuns::read_plane(Index z, Index first_voxel, const RowFilter& filter) {
  Plane plane;
  std::vector<std::uint8_t> chosen(size_[0]);
  plane.row_starts.push_back(0);
  for (Index y = 0; y < size_[1]; ++y) {
    filter(first_voxel + y * size_[0], chosen);
    for (std::int32_t begin = next_with_value(chosen, 0, 1); begin < size_[0];) {
      const std::int32_t end = next_with_value(chosen, begin, 0);
      plane.runs.push_back({begin, end, std::ssize(plane.runs)});
      plane.voxels += end - begin;
      begin = next_with_value(chosen, end, 1);
    }
    plane.row_starts.push_back(std::ssize(plane.runs));
  }
  planes_[z] = std::move(plane);
}

/// Numbers the plane's sections from 0, and returns their sizes.
std::vector<Index> VoxelRuns::number_sections(Index z) {
  std::vector<VoxelRun>& runs = planes_[z].runs;
  for (Index y = 1; y < size_[1]; ++y) {
    for_each_overlap(row(y - 1, z), row(y, z), [&](const VoxelRun& a, const VoxelRun& b) {
      const Index first = first_run_of_section(runs, a.section);
      const Index second = first_run_of_section(runs, b.section);
      runs[std::max(first, second)].section = std::min(first, second);
    });
  }
  std::vector<Index> voxels;
  for (Index i = 0; i < std::ssize(runs); ++i) {
    VoxelRun& run = runs[i];
    if (run.section == i) {
      run.section = std::ssize(voxels);
      voxels.push_back(0);
    } else {
      run.section = runs[run.section].section;
    }
    voxels[run.section] += run.length();
  }
  return voxels;
}

void VoxelRuns::for_each_layer(const std::function<void(Index)>& task) const {
  run_tasks(slab_.layers(), [&](Index layer) { task(slab_.begin + layer); });
}

const VoxelRun* VoxelRuns::run_at(const Index3& voxel) const {
  const auto runs = row(voxel[1], voxel[2]);
  const auto run = std::ranges::upper_bound(runs, voxel[0], {}, &VoxelRun::end);
  return run != runs.end() && run->begin <= voxel[0] ? &*run : nullptr;
}

std::vector<Index3> VoxelRuns::sample(Index count) const {
  std::vector<Index> voxels_before(size_[2] + 1);
  for (Index z = slab_.begin; z < slab_.end; ++z) voxels_before[z + 1] = planes_[z].voxels;
  ranks_.add_up(voxels_before);
  std::partial_sum(voxels_before.begin(), voxels_before.end(), voxels_before.begin());
  const Index stride = std::max<Index>(1, voxels_before.back() / count);
  // One voxel in each stride. Its offset follows the golden ratio, so that a lattice cannot alias the sample.
  const auto ordinal_of = [&](Index k) {
    const double fraction = std::fmod(static_cast<double>(k) * std::numbers::phi, 1.0);
    return k * stride + static_cast<Index>(fraction * static_cast<double>(stride));
  };
  return collect<Index3>(size_[2], [&](Index z, std::vector<Index3>& voxels) {
    if (!slab_.holds(z)) return;
    Index passed = voxels_before[z];
    Index k = passed / stride;
    if (ordinal_of(k) < passed) ++k;
    Index ordinal = ordinal_of(k);
    for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      for (; ordinal < passed + run.length(); ordinal = ordinal_of(++k))
        voxels.push_back({run.begin + ordinal - passed, y, z});
      passed += run.length();
    });
  });
}

void VoxelRuns::remove_sections(const std::vector<bool>& removed) {
  run_tasks(size_[2], [&](Index z) {
    Plane& plane = planes_[z];
    Index kept = 0;
    Index next = 0;
    for (Index& row_start : plane.row_starts) {
      for (; next < row_start; ++next) {
        const VoxelRun run = plane.runs[next];
        if (removed[run.section]) {
          plane.voxels -= run.length();
        } else {
          plane.runs[kept++] = run;
        }
      }
      row_start = kept;
    }
    plane.runs.resize(kept);
  });
}

}  // namespace feconv
