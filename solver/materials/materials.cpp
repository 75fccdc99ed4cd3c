#include "solver/materials/materials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "kernels/errors.hpp"
#include "kernels/runtime/host_memory.hpp"
#include "solver/elasticity.hpp"
#include "solver/materials/cut_phases.hpp"
#include "solver/materials/material_census.hpp"
#include "solver/materials/voxel_tally.hpp"

namespace feconv {
namespace {

/// Reads an image row by row, so that the code which fills the model is the same for every type of value.
class KindReader {
 public:
  KindReader(const Image& image, const MaterialMap& map) : image_(image), map_(map) {
    std::visit([this](const auto& values) { tabulate(values); }, image.values);
  }

  /// Calls `use(first voxel, kinds)` for every row along x, from several threads.
  void for_each_row(const std::function<void(Index, std::span<const VoxelKind>)>& use) const {
    const Index length = image_.size[0];
    const Index rows = image_.size[1] * image_.size[2];
#pragma omp parallel
    {
      std::vector<VoxelKind> kinds(length);
#pragma omp for schedule(dynamic, 64)
      for (Index row = 0; row < rows; ++row) {
        std::visit([&](const auto& values) { read(values.data() + row * length, kinds); }, image_.values);
        if (!image_.mask.empty()) hide(image_.mask.data() + row * length, kinds);
        use(row * length, kinds);
      }
    }
  }

  /// Gives each voxel the number of its material, straight from a table of the values. `numbers` starts with
  /// the void's. Returns false, and does nothing, if the image's type has too many values for a table.
  template <class Number>
  bool translate(std::span<const Number> numbers, std::span<Number> out) const {
    std::vector<Number> of_value;
    of_value.reserve(table_.size());
    for (const VoxelKind& kind : table_) of_value.push_back(numbers[kind.material + 1]);
    const auto look_up = [&]<class Value>(const std::vector<Value>& values) {
      if constexpr (TabulatedValue<Value>) {
        const Number* table = of_value.data();
        const Value* from = values.data();
        const std::uint8_t* mask = image_.mask.empty() ? nullptr : image_.mask.data();
        Number* to = out.data();
        const Index count = std::ssize(out);
#pragma omp parallel for firstprivate(table, from, mask, to)
        for (Index first = 0; first < count; first += voxel_block) {
          const Index end = std::min(count, first + voxel_block);
          if (mask == nullptr && is_uniform_block(from + first, end - first)) {
            std::fill_n(to + first, voxel_block, table[table_slot(from[first])]);
            continue;
          }
          for (Index voxel = first; voxel < end; ++voxel)
            to[voxel] = mask == nullptr || mask[voxel] != 0 ? table[table_slot(from[voxel])] : 0;
        }
      }
      return TabulatedValue<Value>;
    };
    return std::visit(look_up, image_.values);
  }

 private:
  template <class Value>
  void tabulate(const std::vector<Value>& /*values*/) {
    if constexpr (TabulatedValue<Value>) {
      for (std::size_t slot = 0; slot < table_size<Value>; ++slot) {
        table_.push_back(map_.kind(static_cast<Value>(slot)));
      }
    }
  }

  template <class Value>
  void read(const Value* values, std::span<VoxelKind> kinds) const {
    for (std::size_t x = 0; x < kinds.size(); ++x) {
      if constexpr (TabulatedValue<Value>) {
        kinds[x] = table_[table_slot(values[x])];
      } else {
        kinds[x] = x > 0 && values[x] == values[x - 1] ? kinds[x - 1] : map_.kind(values[x]);
      }
    }
  }

  static void hide(const std::uint8_t* mask, std::span<VoxelKind> kinds) {
    for (std::size_t x = 0; x < kinds.size(); ++x) {
      if (mask[x] == 0) kinds[x] = {};
    }
  }

  const Image& image_;
  const MaterialMap& map_;
  std::vector<VoxelKind> table_;
};

/// A material's consecutive entries in Model::phases: one, or one for each direction of its fibres.
struct PhaseBlock {
  std::uint32_t first = 0;
  /// The image's array of directions, if the material follows one.
  const float* orientation = nullptr;
  /// With an orientation: the distinct axes, ascending, one for each phase.
  std::vector<Vector3> axes{};

  /// The voxel's direction as a unit vector, with one sign for v and -v. Zero where the array gives none.
  [[nodiscard]] Vector3 axis_at(Index voxel) const {
    const Vector3 given{orientation[3 * voxel], orientation[3 * voxel + 1], orientation[3 * voxel + 2]};
    const double length = std::sqrt(given[0] * given[0] + given[1] * given[1] + given[2] * given[2]);
    if (!std::isnormal(length)) return {};
    const double divisor = given < Vector3{} ? -length : length;
    return {given[0] / divisor, given[1] / divisor, given[2] / divisor};
  }

  [[nodiscard]] std::uint32_t phase_at(Index voxel) const {
    if (orientation == nullptr) return first;
    return first + (std::lower_bound(axes.begin(), axes.end(), axis_at(voxel)) - axes.begin());
  }
};

bool is_isotropic(const Material& material) {
  const Vector3 expansion = material.expansion.value_or(Vector3{});
  return lame_constants(*material.stiffness) && expansion[0] == expansion[1] && expansion[0] == expansion[2];
}

const float* orientation_array(const Image& image, const Material& material) {
  if (material.orientation.empty() || !material.stiffness) return nullptr;
  const auto found = image.directions.find(material.orientation);
  if (found == image.directions.end() || std::ssize(found->second) != 3 * product(image.size)) {
    throw InputError(fmt::format("{}: the image has no array \"{}\" with three components for each voxel",
                                 material_title(material), material.orientation));
  }
  return is_isotropic(material) ? nullptr : found->second.data();
}

/// Fills `block.axes` from the slab's part of the material's `voxels` voxels.
void find_axes(const KindReader& reader, const Model& model, const Material& material, int index,
               Index voxels, PhaseBlock& block) {
  const Index most_axes = std::min(voxels, product(model.slab_size())) + 1;
  require_host_bytes(static_cast<double>(most_axes) * sizeof(Vector3), "sorting the fibres' directions");
  block.axes.reserve(most_axes);
  Index undirected = 0;
  reader.for_each_row([&](Index first, std::span<const VoxelKind> kinds) {
    std::set<Vector3> axes;
    Index missing = 0;
    for (Index x = 0; x < std::ssize(kinds); ++x) {
      if (kinds[x].material == index && *axes.insert(block.axis_at(first + x)).first == Vector3{}) ++missing;
    }
#pragma omp critical(feconv_axes)
    {
      block.axes.insert(block.axes.end(), axes.begin(), axes.end());
      undirected += missing;
    }
  });
  undirected = model.ranks.sum(undirected);
  if (undirected > 0) {
    throw InputError(
        fmt::format("{}: the array \"{}\" is zero or not finite in {} of its {} voxels; give them a "
                    "direction, or a label "
                    "and an isotropic material of their own",
                    material_title(material), material.orientation, undirected, voxels));
  }
  // All ranks take the image's least axis, so that a slab without the material still has a phase of it.
  block.axes.push_back(
      model.ranks.min(block.axes.empty() ? Vector3{INFINITY} : std::ranges::min(block.axes)));
  std::sort(block.axes.begin(), block.axes.end());
  block.axes.erase(std::unique(block.axes.begin(), block.axes.end()), block.axes.end());
}

void append_phases(const Material& material, int index, const PhaseBlock& block, std::vector<Phase>& phases) {
  const Matrix6 stiffness = checked_stiffness(*material.stiffness);
  const Index count = block.orientation == nullptr ? 1 : std::ssize(block.axes);
  phases.resize(block.first + count);
#pragma omp parallel for if (count > 1)
  for (Index phase = 0; phase < count; ++phase) {
    const Matrix3 rotation =
        block.orientation == nullptr ? bunge_rotation(material.euler) : rotation_from_x(block.axes[phase]);
    phases[block.first + phase] = {
        .stiffness = rotated_stiffness(stiffness, rotation),
        .expansion = rotated_expansion(material.expansion.value_or(Vector3{}), rotation),
        .density = material.density.value_or(0),
        .young = voigt_young(stiffness),
        .material = index};
  }
}

/// Empty, and of the narrowest type that can number so many phases.
PhaseImage narrowest_image(std::size_t phases) {
  if (phases <= table_size<std::uint8_t>) return UnfilledVector<std::uint8_t>{};
  if (phases <= table_size<std::uint16_t>) return UnfilledVector<std::uint16_t>{};
  return UnfilledVector<std::uint32_t>{};
}

/// `blocks` starts with the void's, so that Claim::none needs no branch.
template <class Number>
void fill_voxels(const KindReader& reader, std::span<const PhaseBlock> blocks, bool graded,
                 UnfilledVector<Number>& phase_of_voxel, Model& model) {
  const Index voxels = product(model.slab_size());
  require_host_bytes(static_cast<double>(voxels * (sizeof(Number) + (graded ? sizeof(float) : 0))),
                     "giving each voxel its material");
  phase_of_voxel.resize(voxels);
  if (graded) model.modulus_of_voxel = large_vector<float>(voxels);
  if (!graded &&
      std::ranges::none_of(blocks, [](const PhaseBlock& block) { return block.orientation != nullptr; })) {
    std::vector<Number> phases(blocks.size());
    std::ranges::transform(blocks, phases.begin(),
                           [](const PhaseBlock& block) { return static_cast<Number>(block.first); });
    if (reader.translate<Number>(phases, phase_of_voxel)) return;
  }
  reader.for_each_row([&](Index first, std::span<const VoxelKind> kinds) {
    Number* const phases = phase_of_voxel.data() + first;
    const PhaseBlock* const block_of_material = blocks.data() + 1;
    for (Index x = 0; x < std::ssize(kinds); ++x) {
      phases[x] = static_cast<Number>(block_of_material[kinds[x].material].phase_at(first + x));
    }
    if (!graded) return;
    for (Index x = 0; x < std::ssize(kinds); ++x) model.modulus_of_voxel[first + x] = kinds[x].modulus;
  });
}

}  // namespace

Assignment assign_materials(const Image& slab, const Partition& partition,
                            std::span<const Material> materials, const Periodic& periodic) {
  for (const Material& material : materials) check_material(material);
  const MaterialMap map(materials, holds_floats(slab));
  const KindReader reader(slab, map);
  const CutPhases cuts(slab, partition.ranks, materials, map);
  // It may throw, and GCC 12 would then destroy a nested aggregate before it twice.
  const std::vector<Index> voxel_counts = count_voxels(slab, partition, materials, map, cuts.values());
  std::vector<double> volumes = cuts.volumes(voxel_counts);
  Assignment assignment{.model = {.size = partition.size,
                                  .spacing = slab.spacing,
                                  .origin = slab.origin,
                                  .periodic = periodic,
                                  .phases = {Phase{}},
                                  .material_count = static_cast<int>(materials.size()),
                                  .ranks = partition.ranks},
                        .volumes = std::move(volumes)};
  Model& model = assignment.model;

  std::vector<PhaseBlock> blocks(materials.size() + 1);
  std::vector<std::uint32_t> pure_phases(materials.size());
  bool graded = false;
  for (int index = 0; index < model.material_count; ++index) {
    const Material& material = materials[index];
    PhaseBlock& block = blocks[index + 1];
    block.orientation = orientation_array(slab, material);
    if (!material.stiffness || assignment.volumes[index] == 0) continue;
    block.first = pure_phases[index] = static_cast<std::uint32_t>(model.phases.size());
    if (block.orientation != nullptr) {
      find_axes(reader, model, material, index, voxel_counts[index], block);
      require_host_bytes(static_cast<double>((block.first + block.axes.size()) * sizeof(Phase)),
                         "a stiffness for each of the fibres' directions");
    }
    append_phases(material, index, block, model.phases);
    graded = graded || material.law.has_value();
  }

  cuts.add_phases(pure_phases, voxel_counts, model);
  model.phase_of_voxel = narrowest_image(model.phases.size());
  std::visit([&](auto& phases) { fill_voxels(reader, blocks, graded, phases, model); }, model.phase_of_voxel);
  cuts.assign(model);
  return assignment;
}

}  // namespace feconv
