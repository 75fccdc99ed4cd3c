#include "solver/discretization/stored_nodes.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// Past this share of the box, the look-ups cost more than leaving out the rest saves.
constexpr double share_to_store_whole = 0.9;

/// Finds the quads of a block of 32 rows of nodes that are corners of a voxel that is not void. So many rows
/// fill whole QuadGroups.
template <class Phase>
class BlockMarks {
 public:
  BlockMarks(const Phase* phases, const Index3& voxels, const GridMap& box)
      : phases_(phases), voxels_(voxels), box_(box), matter_(box.row_pitch() + 1) {}

  /// QuadGroup::stored for each of the block's groups. The last block may have fewer.
  const std::vector<std::uint32_t>& find(Index block) {
    constexpr Index rows = QuadGroup::quads;
    const Index3& nodes = box_.size();
    const Index count = std::min(rows, nodes[1] * nodes[2] - block * rows);
    words_.assign(divide_up(count * box_.row_pitch(), QuadGroup::points), 0);
    for (Index k = 0; k < count; ++k) {
      const Index row = block * rows + k;
      std::ranges::fill(matter_, 0);
      for (int side = 0; side < 4; ++side) {
        const Index y = wrap(row % nodes[1] - side % 2, nodes[1]);
        const Index z = wrap(row / nodes[1] - side / 2, nodes[2]);
        if (y < voxels_[1] && z < voxels_[2])
          add_matter(phases_ + flat_index({0, y, z}, voxels_), voxels_[0], &matter_[1]);
      }
      matter_[0] = matter_[nodes[0]];
      if (std::memchr(matter_.data(), 1, matter_.size()) != nullptr) mark_row(k, matter_.data());
    }
    return words_;
  }

 private:
  static void add_matter(const Phase* phases, Index count, std::uint8_t* matter) {
    FECONV_INDEPENDENT
    for (Index x = 0; x < count; ++x) matter[x] |= phases[x] != 0 ? 1 : 0;
  }

  /// A quad's nodes touch five voxels along x.
  void mark_row(Index row, const std::uint8_t* matter) {
    const Index first = row * box_.row_pitch();
    for (Index x = 0; x < box_.size()[0];) {
      const Index word = (first + x) / QuadGroup::points;
      const Index end = std::min(box_.size()[0], (word + 1) * QuadGroup::points - first);
      std::uint32_t bits = 0;
      const int quads = static_cast<int>(divide_up(end - x, quad_width));
      for (int k = 0; k < quads; ++k) {
        std::uint32_t before = 0;
        std::uint32_t after = 0;
        std::memcpy(&before, matter + x + k * Index{quad_width}, quad_width);
        std::memcpy(&after, matter + x + k * Index{quad_width} + 1, quad_width);
        bits |= ((before | after) != 0 ? 1U : 0U) << k;
      }
      words_[word] |= bits << QuadGroup::bit(first + x);
      x = end;
    }
  }

  const Phase* phases_;
  Index3 voxels_;
  GridMap box_;
  /// Entry x + 1 is the voxel x, and entry 0 the one before the row.
  std::vector<std::uint8_t> matter_;
  std::vector<std::uint32_t> words_;
};

/// Returns how many nodes lie in quads that touch matter. It also marks those quads in `groups`, unless that
/// is null.
Index mark_matter(const Model& model, const GridMap& box, QuadGroup* groups) {
  std::atomic<Index> total = 0;
  const auto mark_all = [&](const auto& phases) {
    const Index3& nodes = box.size();
    const Index grain = divide_up(voxels_worth_a_thread, QuadGroup::quads * nodes[0]);
    cpu::run_ranges(divide_up(nodes[1] * nodes[2], QuadGroup::quads), grain, [&](Index first, Index end) {
      BlockMarks marks(phases.data(), model.slab_size(), box);
      Index quads = 0;
      cpu::vectorised([&] {
        for (Index block = first; block < end; ++block) {
          Index group = block * box.row_pitch() / quad_width;
          for (const std::uint32_t word : marks.find(block)) {
            quads += count_bits(word);
            if (groups != nullptr) groups[group++] = {word, 0};
          }
        }
      });
      total += quad_width * quads;
    });
  };
  std::visit(mark_all, model.phase_of_voxel);
  return total;
}

void mark_quad(std::span<QuadGroup> groups, Index index) {
  groups[index / QuadGroup::points].stored |= 1U << QuadGroup::bit(index);
}

void unite_on_interfaces(const Model& model, const GridMap& box, std::span<QuadGroup> groups) {
  if (model.ranks.alone()) return;
  const Sides<Index> starts{0, (box.size()[2] - 1) * box.plane_pitch()};
  // The indices, within their plane, of the marked quads.
  Sides<std::vector<Index>> own;
  for (int side = 0; side < 2; ++side) {
    for (Index in_plane = 0; in_plane < box.plane_pitch(); in_plane += quad_width) {
      const Index index = starts[side] + in_plane;
      if (groups[index / QuadGroup::points].stores(index)) own[side].push_back(in_plane);
    }
  }
  const auto theirs = model.ranks.exchange(model.periodic[2], own);
  for (int side = 0; side < 2; ++side) {
    for (const Index in_plane : theirs[side]) mark_quad(groups, starts[side] + in_plane);
  }
}

bool is_nearly_full(const GridMap& box, Index marked_nodes) {
  return static_cast<double>(marked_nodes) > share_to_store_whole * static_cast<double>(box.count());
}

/// As in QuadTable::indices.
Buffer<std::uint32_t> list_quads(Device& device, const Buffer<QuadGroup>& group_buffer, Index count) {
  Buffer<std::uint32_t> buffer(device, count);
  std::uint32_t* indices = buffer.data();
  const QuadGroup* groups = group_buffer.data();
  for_each(device, group_buffer.size(), [=] FECONV_HD(Index k) {
    const QuadGroup group = groups[k];
    std::uint32_t* next = indices + group.first / quad_width;
    Index index = k * QuadGroup::points;
    for (std::uint32_t left = group.stored; left != 0; left >>= 1, index += quad_width) {
      if ((left & 1) != 0) *next++ = index;
    }
  });
  return buffer;
}

}  // namespace

StoredNodes::StoredNodes(Device& device, const Model& model, std::span<const Index> held) {
  const GridMap box = GridMap::padded(model.slab_nodes());
  on_host_ = on_device_ = NodeMap(box);
  UnfilledVector<QuadGroup> groups(divide_up(box.count(), QuadGroup::points));
  if (model.ranks.all(is_nearly_full(box, mark_matter(model, box, groups.data())))) return;
  groups_ = std::move(groups);
  const SlabNodes points(model);
  for (const Index node : held) mark_quad(groups_, box.index(points(node)));
  unite_on_interfaces(model, box, groups_);

  std::uint32_t count = 0;
  cpu::vectorised([&] {
    std::uint32_t before = 0;
    for (QuadGroup& group : groups_) {
      group.first = before;
      before += quad_width * count_bits(group.stored);
    }
    count = before;
  });
  for (Index index = 0; index < box.count(); index += box.plane_pitch())
    plane_starts_.push_back(groups_[index / QuadGroup::points].quad_start(index));
  plane_starts_.push_back(count);

  device_groups_ = Buffer<QuadGroup>(device, groups_);
  device_indices_ = list_quads(device, device_groups_, count / quad_width);
  on_host_ = NodeMap(box.storing({groups_.data(), nullptr, plane_starts_.data()}));
  on_device_ = NodeMap(box.storing({device_groups_.data(), device_indices_.data(), plane_starts_.data()}));
}

Index count_stored_nodes(const Model& model) {
  const GridMap box = GridMap::padded(model.slab_nodes());
  const Index marked = mark_matter(model, box, nullptr);
  return is_nearly_full(box, marked) ? box.count() : marked;
}

}  // namespace feconv
