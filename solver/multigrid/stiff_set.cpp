#include "solver/multigrid/stiff_set.hpp"

#include "kernels/algorithms/sum_each.hpp"
#include "meshes/connectivity/pieces.hpp"
#include "solver/multigrid/host_window.hpp"

namespace feconv {
namespace {

struct SplitVoxels {
  ModelView model;
  double threshold;

  [[nodiscard]] FECONV_INLINE bool is_stiff(const VoxelMaterial& material) const {
    return model.stiffness(material) >= threshold;
  }
  [[nodiscard]] FECONV_INLINE bool is_soft(const VoxelMaterial& material) const {
    return material.phase != 0 && !is_stiff(material);
  }
};

/// Marks are numbers in a vector, so that they can be accumulated across ranks.
struct MarkStiffNodes : SplitVoxels {
  float* marks;

  FECONV_HD void operator()(Index offset) const {
    const Index3 node = model.nodes.point(offset);
    if (!model.nodes.contains(node)) return;
    for (int corner = 0; corner < 8; ++corner) {
      if (is_stiff(model.material(model.nodes.voxel_at(node, corner)))) marks[offset] = 1;
    }
  }
};

/// A spring is the force that the soft voxels put on its unknown when all stiff nodes move by one along that
/// axis.
template <int n>
struct FindSprings : SplitVoxels {
  /// A soft voxel between two grains resists no motion of both, but it does resist that of one. So a spring
  /// has at least this share of the soft voxels' diagonal.
  static constexpr double least_share = 0.1;

  const std::uint8_t* stiff_nodes;
  NodalVector<float, n> springs;

  FECONV_HD void operator()(Index offset) const {
    if (stiff_nodes[offset] == 0) return;
    const Index3 node = model.nodes.point(offset);
    NodeValues<double, n> forces{};
    NodeValues<double, n> diagonal{};
    FECONV_ROLLED
    for (int corner = 0; corner < 8; ++corner) {
      const Index3 voxel = model.nodes.voxel_at(node, corner);
      const VoxelMaterial material = model.material(voxel);
      if (!is_soft(material)) continue;
      const NodeValues<double, n> own = model.element_diagonal<n>(material);
      FECONV_ROLLED
      for (int c = 0; c < n; ++c) {
        Corners<double, n> motion{};
        for (int k = 0; k < 8; ++k) motion[k][c] = stiff_nodes[model.nodes.corner_offset(voxel, k)];
        forces[c] += corners_of(model.forces(modes_of(motion), material))[corner][c];
        diagonal[c] += own[c];
      }
    }
    for (int c = 0; c < n; ++c)
      springs(c, offset) = static_cast<float>(fmax(forces[c], least_share * diagonal[c]));
  }
};

struct SumSoftVoxels : SplitVoxels {
  enum Slot { count, stiffness };

  FECONV_HD Sums operator()(int /*system*/, Index offset) const {
    const VoxelMaterial material = model.material(model.nodes.point(offset));
    return is_soft(material) ? Sums{1, model.stiffness(material)} : Sums{};
  }
};

struct CountHinges : SplitVoxels {
  enum Slot { hinges, stiff_voxels };

  FECONV_HD Sums operator()(int /*system*/, Index offset) const {
    const Index3 node = model.nodes.point(offset);
    if (!model.nodes.contains(node)) return {};
    // A bit for each voxel around the node. Those whose numbers differ in one bit share a face.
    unsigned stiff = 0;
    for (int corner = 0; corner < 8; ++corner)
      stiff |= (is_stiff(model.material(model.nodes.voxel_at(node, corner))) ? 1U : 0U) << corner;
    unsigned joined = 0;
    for (unsigned grown = stiff & (~stiff + 1); grown != joined;) {
      joined = grown;
      grown = stiff & (joined | (joined & 0x55) << 1 | (joined & 0xaa) >> 1 | (joined & 0x33) << 2 |
                       (joined & 0xcc) >> 2 | joined << 4 | joined >> 4);
    }
    return {joined != stiff ? 1.0 : 0.0, (stiff & 1) != 0 ? 1.0 : 0.0};
  }
};

SplitVoxels split_voxels(const DeviceModel& model) { return {model.view(), stiff_threshold(model)}; }

template <int n>
Buffer<std::uint8_t> mark_stiff_nodes(const DeviceModel& model, const NodalVector<float, n>& zeros) {
  Device& device = model.device();
  const float* marks = zeros.data;
  for_each(device, model.view().nodes.count(), MarkStiffNodes{split_voxels(model), zeros.data});
  model.interface().accumulate(zeros);
  Buffer<std::uint8_t> buffer(device, zeros.stride);
  std::uint8_t* is_stiff = buffer.data();
  for_each(device, buffer.size(),
           [=] FECONV_HD(Index offset) { is_stiff[offset] = marks[offset] > 0 ? 1 : 0; });
  zeros.zero(device);
  return buffer;
}

struct DisownNodes {
  NodeMap nodes;
  const std::uint8_t* disowned;
  Agglomerate* agglomerates;

  FECONV_HD void operator()(Index element) const {
    Agglomerate& agglomerate = agglomerates[element];
    agglomerate.for_each_node([&](int x, int y, int z) {
      if (disowned[nodes.offset(nodes.wrapped(agglomerate.at(x, y, z)))] != 0) agglomerate.disown(x, y, z);
    });
  }
};

}  // namespace

bool stiff_set_is_dispersed(const DeviceModel& on_device) {
  const Model& model = on_device.host();
  const HostWindow stiff(model, stiff_threshold(on_device) * on_device.view().stress_unit);
  const VoxelRuns voxels({model.size, model.ranks}, model.periodic,
                         [&](Index first, std::span<std::uint8_t> chosen) {
                           for (Index x = 0; x < std::ssize(chosen); ++x)
                             chosen[x] = stiff.has(first + x) ? 1 : 0;
                         });
  const Grouping pieces = find_pieces(voxels);
  const std::vector<Index> volumes = count_piece_voxels(voxels, pieces);
  Index total = 0;
  Index largest = 0;
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    total += pieces.shared.owns(piece) ? volumes[piece] : 0;
    largest = std::max(largest, volumes[piece]);
  }
  return 2 * model.ranks.max(largest) < model.ranks.sum(total);
}

template <int n>
StiffNodes<n>::StiffNodes(const DeviceModel& model)
    : model_(model),
      springs_(model.device(), model.view().nodes.stride()),
      is_stiff_(mark_stiff_nodes(model, springs_)) {
  for_each(model.device(), model.view().nodes.count(),
           FindSprings<n>{split_voxels(model), is_stiff_.data(), springs_});
  model.interface().accumulate(springs_);
}

template <int n>
void StiffNodes<n>::disown(Buffer<Agglomerate>& agglomerates) const {
  for_each(model_.device(), agglomerates.size(),
           DisownNodes{model_.view().nodes, is_stiff_.data(), agglomerates.data()});
}

double hinges_a_stiff_voxel(Reduction& reduction, const DeviceModel& model) {
  const Sums sums = total_of(reduction, model.view().nodes.count(), CountHinges{split_voxels(model)});
  return sums[CountHinges::hinges] / std::max(1.0, sums[CountHinges::stiff_voxels]);
}

double mean_soft_stiffness(Reduction& reduction, const DeviceModel& model) {
  const Sums sums = total_of(reduction, model.view().nodes.count(), SumSoftVoxels{split_voxels(model)});
  return sums[SumSoftVoxels::stiffness] / std::max(1.0, sums[SumSoftVoxels::count]);
}

FECONV_INSTANTIATE_CLASS(StiffNodes);

}  // namespace feconv
