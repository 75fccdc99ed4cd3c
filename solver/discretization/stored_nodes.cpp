#include "solver/discretization/stored_nodes.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// Past this share of the box, the look-ups cost more than leaving out the rest saves.
constexpr double share_to_store_whole = 0.9;

/// A bit for each quad of the padded box.
class QuadMarks {
 public:
  explicit QuadMarks(const Model& model)
      : box_(GridMap::padded(model.slab_nodes())), words_(divide_up(box_.count(), QuadGroup::points)) {
    std::visit([&](const auto& phases) { mark_matter(phases.data(), model.slab_size()); },
               model.phase_of_voxel);
  }

  [[nodiscard]] const GridMap& box() const { return box_; }
  [[nodiscard]] const std::vector<std::uint32_t>& words() const { return words_; }

  void mark(Index index) { words_[index / QuadGroup::points] |= 1U << QuadGroup::bit(index); }

  /// The indices, within the plane z, of its marked quads.
  [[nodiscard]] std::vector<Index> in_plane(Index z) const {
    std::vector<Index> marked;
    for (Index in_plane = 0; in_plane < box_.plane_pitch(); in_plane += quad_width) {
      const Index index = z * box_.plane_pitch() + in_plane;
      if ((words_[index / QuadGroup::points] >> QuadGroup::bit(index) & 1) != 0) marked.push_back(in_plane);
    }
    return marked;
  }

  [[nodiscard]] Index marked_nodes() const {
    return quad_width *
           std::transform_reduce(words_.begin(), words_.end(), Index{0}, std::plus<>(), count_bits);
  }

 private:
  /// Marks the corners of every voxel that is not void. A task takes 32 rows, which fill whole words.
  template <class Phase>
  void mark_matter(const Phase* phases, const Index3& voxels) {
    const Index3& nodes = box_.size();
    const Index rows = nodes[1] * nodes[2];
    const Index grain = divide_up(voxels_worth_a_thread, QuadGroup::quads * nodes[0]);
    cpu::run_ranges(divide_up(rows, QuadGroup::quads), grain, [&](Index first, Index end) {
      // Entry x + 1 is the voxel x, and entry 0 the one before the row.
      std::vector<std::uint8_t> matter(box_.row_pitch() + 1);
      cpu::vectorised([&] {
        for (Index row = first * QuadGroup::quads; row < std::min(rows, end * QuadGroup::quads); ++row) {
          std::ranges::fill(matter, 0);
          for (int side = 0; side < 4; ++side) {
            const Index y = wrap(row % nodes[1] - side % 2, nodes[1]);
            const Index z = wrap(row / nodes[1] - side / 2, nodes[2]);
            if (y < voxels[1] && z < voxels[2])
              add_matter(phases + flat_index({0, y, z}, voxels), voxels[0], &matter[1]);
          }
          matter[0] = matter[nodes[0]];
          if (std::memchr(matter.data(), 1, matter.size()) != nullptr) mark_row(row, matter.data());
        }
      });
    });
  }

  template <class Phase>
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

  GridMap box_;
  std::vector<std::uint32_t> words_;
};

void unite_on_interfaces(const Model& model, QuadMarks& marks) {
  if (model.ranks.alone()) return;
  const Sides<Index> planes{0, marks.box().size()[2] - 1};
  const auto theirs =
      model.ranks.exchange<Index>(model.periodic[2], {marks.in_plane(planes[0]), marks.in_plane(planes[1])});
  for (int side = 0; side < 2; ++side) {
    for (const Index in_plane : theirs[side]) marks.mark(planes[side] * marks.box().plane_pitch() + in_plane);
  }
}

bool is_nearly_full(const QuadMarks& marks) {
  return static_cast<double>(marks.marked_nodes()) >
         share_to_store_whole * static_cast<double>(marks.box().count());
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
  QuadMarks marks(model);
  const GridMap& box = marks.box();
  on_host_ = on_device_ = NodeMap(box);
  if (model.ranks.all(is_nearly_full(marks))) return;
  const SlabNodes points(model);
  for (const Index node : held) marks.mark(box.index(points(node)));
  unite_on_interfaces(model, marks);

  groups_.reserve(marks.words().size());
  std::uint32_t count = 0;
  for (const std::uint32_t word : marks.words()) {
    groups_.push_back({word, count});
    count += quad_width * count_bits(word);
  }
  for (Index index = 0; index < box.count(); index += box.plane_pitch())
    plane_starts_.push_back(groups_[index / QuadGroup::points].quad_start(index));
  plane_starts_.push_back(count);

  device_groups_ = Buffer<QuadGroup>(device, groups_);
  device_indices_ = list_quads(device, device_groups_, count / quad_width);
  on_host_ = NodeMap(box.storing({groups_.data(), nullptr, plane_starts_.data()}));
  on_device_ = NodeMap(box.storing({device_groups_.data(), device_indices_.data(), plane_starts_.data()}));
}

Index count_stored_nodes(const Model& model) {
  const QuadMarks marks(model);
  return is_nearly_full(marks) ? marks.box().count() : marks.marked_nodes();
}

}  // namespace feconv
