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
#include "solver/materials/moduli.hpp"
#include "solver/materials/orientations.hpp"
#include "solver/materials/plastic_materials.hpp"
#include "solver/materials/voxel_tally.hpp"

namespace feconv {
namespace {

/// Reads an image row by row, so that the code which fills the model is the same for every type of value.
class KindReader {
 public:
  KindReader(const Image& image, const MaterialMap& map)
      : image_(image), map_(map), by_region_(map.heeds_regions() && !image.regions.empty()) {
    if (!by_region_) std::visit([this](const auto& values) { tabulate(values); }, image.values);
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
        std::visit([&](const auto& values) { read(values.data(), row * length, kinds); }, image_.values);
        if (!image_.mask.empty()) hide(image_.mask.data() + row * length, kinds);
        use(row * length, kinds);
      }
    }
  }

  /// Gives each voxel the number of its material, straight from a table of the values. `numbers` starts with
  /// the void's. Returns false, and does nothing, if there is no such table: the type has too many values, or
  /// regions count too.
  template <class Number>
  bool translate(std::span<const Number> numbers, std::span<Number> out) const {
    if (table_.empty()) return false;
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
    };
    std::visit(look_up, image_.values);
    return true;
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
  void read(const Value* all, Index first, std::span<VoxelKind> kinds) const {
    const Value* values = all + first;
    for (std::size_t x = 0; x < kinds.size(); ++x) {
      if (by_region_) {
        const Region* regions = &image_.regions[first];
        const bool repeats = x > 0 && values[x] == values[x - 1] && regions[x] == regions[x - 1];
        kinds[x] = repeats ? kinds[x - 1] : map_.kind(values[x], regions[x]);
      } else if constexpr (TabulatedValue<Value>) {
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
  bool by_region_;
  std::vector<VoxelKind> table_;
};

/// A material's consecutive entries in Model::phases: one, or one for each of its orientations.
struct PhaseBlock {
  std::uint32_t first = 0;
  /// If the material follows one.
  std::optional<OrientationArray> array{};
  /// With an array: its distinct entries, ascending, one for each phase.
  std::vector<Orientation> orientations{};

  [[nodiscard]] std::uint32_t phase_at(Index voxel) const {
    if (!array) return first;
    const Orientation own = array->at(voxel).value_or(Orientation{});
    return first + (std::lower_bound(orientations.begin(), orientations.end(), own) - orientations.begin());
  }
};

std::optional<OrientationArray> orientation_array(const Image& image, const Material& material,
                                                  Physics physics) {
  if (material.orientation.empty() || !material.is_matter(physics)) return {};
  const OrientationArray array(image, material);
  return is_isotropic(unturned_phase(material, physics), physics) ? std::nullopt : std::optional(array);
}

/// The distinct ones in the slab's part of the material's `voxels` voxels, ascending.
std::vector<Orientation> find_orientations(const KindReader& reader, const Model& model,
                                           const Material& material, int index, Index voxels,
                                           const OrientationArray& array) {
  const Index most = std::min(voxels, product(model.slab_size())) + 1;
  require_host_bytes(static_cast<double>(most) * sizeof(Orientation), "sorting the voxels' orientations");
  std::vector<Orientation> all;
  all.reserve(most);
  Index undirected = 0;
  reader.for_each_row([&](Index first, std::span<const VoxelKind> kinds) {
    std::set<Orientation> in_row;
    Index missing = 0;
    for (Index x = 0; x < std::ssize(kinds); ++x) {
      if (kinds[x].material != index) continue;
      if (const std::optional<Orientation> own = array.at(first + x)) {
        in_row.insert(*own);
      } else {
        ++missing;
      }
    }
#pragma omp critical(feconv_orientations)
    {
      all.insert(all.end(), in_row.begin(), in_row.end());
      undirected += missing;
    }
  });
  undirected = model.ranks.sum(undirected);
  if (undirected > 0) {
    throw InputError(
        fmt::format("{}: the array \"{}\" is zero or not finite in {} of its {} voxels; give them a "
                    "direction, or a label and an isotropic material of their own",
                    material_title(material), material.orientation, undirected, voxels));
  }
  // All ranks take the image's least one, so that a slab without the material still has a phase of it.
  all.push_back(model.ranks.min(all.empty() ? Orientation{INFINITY} : std::ranges::min(all)));
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  array.check_unit(all, model.ranks);
  return all;
}

void append_phases(const Material& material, int index, const PhaseBlock& block, Physics physics,
                   std::vector<Phase>& phases) {
  Phase own = unturned_phase(material, physics);
  own.material = index;
  const Index count = block.array ? std::ssize(block.orientations) : 1;
  phases.resize(block.first + count);
#pragma omp parallel for if (count > 1)
  for (Index phase = 0; phase < count; ++phase) {
    const Matrix3 rotation =
        block.array ? block.array->rotation(block.orientations[phase]) : bunge_rotation(material.euler);
    phases[block.first + phase] = turned_phase(own, physics, rotation);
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
      std::ranges::none_of(blocks, [](const PhaseBlock& block) { return block.array.has_value(); })) {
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

void check_materials(const Image& image, std::span<const Material> materials, Physics physics) {
  if (!image.regions.empty() && (std::ssize(image.regions) != product(image.size) || image.partial))
    throw InputError("an image with regions needs one for each voxel, and whole voxels");
  for (const Material& material : materials) {
    check_material(material, physics);
    if (!material.regions.empty() && image.regions.empty()) {
      throw InputError(fmt::format("{}: it names a region, and the image has none; give `mesh.regions`",
                                   material_title(material)));
    }
  }
}

}  // namespace

std::vector<std::uint8_t> find_solid_voxels(const Image& image, std::span<const Material> materials,
                                            Physics physics) {
  check_materials(image, materials, physics);
  const MaterialMap map(materials, physics, holds_floats(image));
  const auto insulates = [physics](const Material& material) {
    return physics == Physics::conduction && material.conductivity == Matrix3{};
  };
  std::vector<std::uint8_t> solid = large_vector<std::uint8_t>(product(image.size));
  const auto pass = [&](const auto& values) {
#pragma omp parallel for
    for (Index voxel = 0; voxel < std::ssize(values); ++voxel) {
      if (!image.mask.empty() && image.mask[voxel] == 0) continue;
      const Claim claim = map.claim(values[voxel], image.region_at(voxel));
      solid[voxel] = !claim.unique() || insulates(materials[claim.first]) ||
                     map.modulus(claim.first, values[voxel]) != 0;
    }
  };
  std::visit(pass, image.values);
  return solid;
}

std::vector<std::uint32_t> number_materials(const Image& image, std::span<const Material> materials,
                                            Physics physics) {
  const MaterialMap map(materials, physics, holds_floats(image));
  std::vector<std::uint32_t> numbers = large_vector<std::uint32_t>(product(image.size));
  KindReader(image, map).for_each_row([&](Index first, std::span<const VoxelKind> kinds) {
    std::ranges::transform(kinds, numbers.begin() + first,
                           [](const VoxelKind& kind) { return kind.material + 1; });
  });
  return numbers;
}

Assignment assign_materials(const Image& slab, const Partition& partition,
                            std::span<const Material> materials, const Periodic& periodic, Physics physics) {
  check_materials(slab, materials, physics);
  const MaterialMap map(materials, physics, holds_floats(slab));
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
                                  .ranks = partition.ranks,
                                  .physics = physics},
                        .volumes = std::move(volumes)};
  Model& model = assignment.model;

  std::vector<PhaseBlock> blocks(materials.size() + 1);
  std::vector<std::uint32_t> pure_phases(materials.size());
  bool graded = false;
  for (int index = 0; index < model.material_count; ++index) {
    const Material& material = materials[index];
    PhaseBlock& block = blocks[index + 1];
    block.array = orientation_array(slab, material, physics);
    if (!material.is_matter(physics) || assignment.volumes[index] == 0) continue;
    block.first = pure_phases[index] = static_cast<std::uint32_t>(model.phases.size());
    if (block.array) {
      block.orientations =
          find_orientations(reader, model, material, index, voxel_counts[index], *block.array);
      require_host_bytes(static_cast<double>((block.first + block.orientations.size()) * sizeof(Phase)),
                         "a stiffness for each of the voxels' orientations");
    }
    append_phases(material, index, block, physics, model.phases);
    graded = graded || material.law_in(physics).has_value();
  }

  if (physics == Physics::elasticity)
    model.plastic = plastic_materials(slab, partition.ranks, materials, map);
  cuts.add_phases(pure_phases, voxel_counts, model);
  model.phase_of_voxel = narrowest_image(model.phases.size());
  std::visit([&](auto& phases) { fill_voxels(reader, blocks, graded, phases, model); }, model.phase_of_voxel);
  cuts.assign(model);
  return assignment;
}

}  // namespace feconv
