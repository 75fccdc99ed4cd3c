#include "solver/analyses/specimen/gauge.hpp"

#include <algorithm>
#include <limits>

#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// A piece with less than this share of the largest one's voxels is noise in the margin, or of no account.
constexpr double least_piece_share = 0.01;
/// Where no piece has this share of the structure, what lies between them binds them, as rubber does cords.
constexpr double least_main_share = 0.5;
/// A filler with more of the middle layer's stiffness is part of the specimen, as soft bone around a pin is.
constexpr double most_margin_stiffness = 0.01;

/// Leaves out the materials that the middle layer lacks, such as end caps, and takes in the fillers that
/// stiffen it.
void survey_middle(const Model& model, int axis, Index middle, FillerLimits& caps, FillerLimits& fillers) {
  std::vector<Index> found(caps.size());
  // That of each material's filling voxels, and last that of all voxels.
  std::vector<double> stiffness(caps.size() + 1);
  Index3 layer = model.size;
  layer[axis] = 1;
  for (Index k = 0; k < product(layer); ++k) {
    Index3 at = point_at(k, layer);
    at[axis] = middle;
    if (!model.slab().holds(at[2])) continue;
    const Phase& phase = phase_at(model, at);
    if (phase.material < 0) continue;
    found[phase.material] = 1;
    const double modulus = modulus_at(model, at);
    if (modulus <= fillers[phase.material]) stiffness[phase.material] += phase.young * modulus;
    stiffness.back() += phase.young * modulus;
  }
  model.ranks.add_up(found);
  model.ranks.add_up(stiffness);
  for (std::size_t m = 0; m < caps.size(); ++m) {
    if (found[m] == 0) caps[m] = std::numeric_limits<double>::infinity();
    if (stiffness[m] > most_margin_stiffness * stiffness.back()) fillers[m] = 0;
  }
}

/// The voxels in those layers that are above their material's limit, and no slivers.
ConnectedVoxels structure(const Specimen& specimen, int axis, const Interval& layers,
                          const FillerLimits& limits) {
  const Model& model = specimen.model();
  const auto is_whole = [&](const Phase& phase) {
    return phase.material < 0 || (limits[phase.material] == 0 && !phase.sliver);
  };
  if (layers.length() == model.size[axis] && std::ranges::all_of(model.phases, is_whole))
    return specimen.matter();
  const auto filter = [&](Index first, std::span<std::uint8_t> chosen) {
    Index3 at = point_at(first, model.slab_size());
    at[2] += model.slab().begin;
    for (std::uint8_t& flag : chosen) {
      const Phase& phase = phase_at(model, at);
      const int material = phase.sliver ? -1 : phase.material;
      const bool inside = at[axis] >= layers.begin && at[axis] < layers.end;
      flag = inside && material >= 0 && modulus_at(model, at) > limits[material] ? 1 : 0;
      ++at[0];
    }
  };
  return ConnectedVoxels({{model.size, model.ranks}, model.periodic, filter});
}

/// Returns the voxels of the largest piece.
Index remove_small_pieces(ConnectedVoxels& set) {
  const std::vector<Index> counts = count_piece_voxels(set.voxels, set.pieces);
  const Index largest = set.voxels.ranks().max(counts.empty() ? 0 : std::ranges::max(counts));
  std::vector<bool> removed;
  for (const Index piece : set.pieces.group)
    removed.push_back(ratio(counts[piece], largest) < least_piece_share);
  set.voxels.remove_sections(removed);
  return largest;
}

/// The largest in this rank's part of the column that starts `at` a voxel. Outside the outline, only slivers
/// count.
double share_of_column(const Model& model, Index3 at, int axis, bool inside) {
  double share = 0;
  for (; at[axis] < model.size[axis]; ++at[axis]) {
    if (!model.slab().holds(at[2])) continue;
    const Phase& phase = phase_at(model, at);
    if (phase.sliver) share = std::max(share, phase.share);
    // A wall that is thinner than a voxel lies about its middle.
    if (!phase.sliver && phase.material >= 0 && inside) share = std::max({share, phase.share, 0.5});
  }
  return share;
}

}  // namespace

Outline gauge_outline(const Specimen& specimen, int axis, const Interval& layers, FillerLimits fillers) {
  FillerLimits caps(fillers.size());
  if (specimen.present().size() > 1 || !specimen.model().modulus_of_voxel.empty())
    survey_middle(specimen.model(), axis, (layers.begin + layers.end) / 2, caps, fillers);
  std::ranges::transform(fillers, caps, fillers.begin(), [](double a, double b) { return std::max(a, b); });
  ConnectedVoxels set = structure(specimen, axis, layers, fillers);
  const Index largest = remove_small_pieces(set);
  const bool has_fillers = std::ranges::any_of(specimen.model().phases, [&](const Phase& phase) {
    return phase.material >= 0 && fillers[phase.material] != caps[phase.material];
  });
  if (has_fillers && (largest == 0 || ratio(largest, count_voxels(set.voxels)) <= least_main_share))
    return gauge_outline(specimen, axis, layers, caps);
  return find_outline(largest > 0 ? set.voxels : specimen.matter().voxels, axis, specimen.image().trimmed);
}

std::vector<RimColumn> rim_columns(const Model& model, const Outline& outline) {
  if (!model.has_cut_voxels() || outline.fills(model.size)) return {};
  const Index width = model.size[outline.column_axis()];
  const Index height = std::ssize(outline.rows);
  const auto holds = [&](Index column, Index row) {
    return row >= 0 && row < height && column >= outline.rows[row].begin && column < outline.rows[row].end;
  };
  std::vector<RimColumn> rim;
  std::vector<double> largest;
  for (Index k = 0; k < width * height; ++k) {
    Index3 at{};
    at[outline.column_axis()] = k % width;
    at[outline.row_axis()] = k / width;
    int around = 0;
    for (int n = 0; n < 9; ++n) around += holds(k % width + n % 3 - 1, k / width + n / 3 - 1) ? 1 : 0;
    if (around == 0 || around == 9) continue;
    rim.push_back({at, holds(k % width, k / width)});
    largest.push_back(share_of_column(model, at, outline.axis, rim.back().inside));
  }
  const std::vector<double> all = model.ranks.joined(largest);
  for (std::size_t k = 0; k < all.size(); ++k)
    rim[k % rim.size()].share = std::max(rim[k % rim.size()].share, all[k]);
  return rim;
}

double gauge_area(const Model& model, const Outline& outline) {
  auto area = static_cast<double>(outline.columns());
  // An empty column inside is where the outline spans a hollow.
  for (const RimColumn& column : rim_columns(model, outline))
    area += column.share - (column.inside && column.share > 0 ? 1 : 0);
  return area;
}

}  // namespace feconv::analyses
