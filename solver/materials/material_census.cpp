#include "solver/materials/material_census.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/errors.hpp"
#include "solver/elasticity.hpp"
#include "solver/materials/image_values.hpp"
#include "solver/materials/moduli.hpp"
#include "solver/materials/plastic_materials.hpp"
#include "solver/materials/voxel_tally.hpp"

namespace feconv {
namespace {

struct Census {
  const MaterialMap* map = nullptr;
  std::vector<Index> voxels{};
  Index faulty = 0;
  /// The lowest that has a faulty voxel.
  Region faulty_region = std::numeric_limits<Region>::max();

  void add(double value, Index count, Region region = 0) {
    const Claim claim = map->claim(value, region);
    const float modulus = claim.unique() ? map->modulus(claim.first, value) : NAN;
    if (!std::isfinite(modulus)) {
      faulty += count;
      faulty_region = std::min(faulty_region, region);
    } else if (modulus > 0 || !map->is_matter(claim.first)) {
      voxels[claim.first] += count;
    }
  }

  void merge(const Census& other) {
    for (std::size_t index = 0; index < voxels.size(); ++index) voxels[index] += other.voxels[index];
    faulty += other.faulty;
    faulty_region = std::min(faulty_region, other.faulty_region);
  }

  void merge_ranks(const Communicator& ranks) {
    ranks.add_up(voxels);
    faulty = ranks.sum(faulty);
    faulty_region = ranks.min(faulty_region);
  }
};

Census census_by_region(const Image& image, const Communicator& ranks, const Census& empty) {
  const auto pass = [&](const auto& values) {
    return tally_in_parallel(values, image, empty, [&](Census& own, Index voxel, Index count) {
      own.add(values[voxel], count, image.regions[voxel]);
    });
  };
  Census total = std::visit(pass, image.values);
  total.merge_ranks(ranks);
  return total;
}

/// The image's values, with all other regions masked.
Image values_in_region(const Image& image, Region region) {
  Image part{.size = image.size, .values = image.values, .mask = image.mask};
  part.mask.resize(image.regions.size(), 1);
  for (std::size_t voxel = 0; voxel < part.mask.size(); ++voxel) {
    if (image.regions[voxel] != region) part.mask[voxel] = 0;
  }
  return part;
}

std::string voxels_in_words(Index count) { return fmt::format("{} voxel{}", count, count == 1 ? "" : "s"); }

/// "the value 3 (120 voxels)", or "the values 3 (120 voxels), 5 to 9 (7 voxels)".
std::string values_in_words(const ValueListing& listing) {
  if (listing.banded) {
    Index voxels = 0;
    for (const ValueCount& row : listing.rows) voxels += row.voxels;
    return fmt::format("many values from {} to {} ({})", listing.rows.front().low, listing.rows.back().high,
                       voxels_in_words(voxels));
  }
  std::vector<std::string> rows;
  for (const ValueCount& row : listing.rows) {
    rows.push_back(fmt::format("{} ({})", row.low, voxels_in_words(row.voxels)));
  }
  return fmt::format("the value{} {}", rows.size() == 1 ? "" : "s", fmt::join(rows, ", "));
}

constexpr std::size_t values_in_a_message = 8;

/// With a region, `image` has only that one's voxels.
[[noreturn]] void explain_faulty_voxels(const Image& image, const Partition& partition,
                                        std::span<const Material> materials, const MaterialMap& map,
                                        std::optional<Region> region) {
  const std::string owner = region ? fmt::format("region {}", *region) : "the image";
  const auto claim_of = [&](double value) { return map.claim(value, region.value_or(0)); };
  const auto claimed_as = [&](const Claim& claim, const auto& also) {
    return list_values(image, partition, values_in_a_message,
                       [&](double value) { return claim_of(value) == claim && also(value); });
  };
  const auto unusable = [&](double value) {
    const Claim claim = claim_of(value);
    return !claim.unique() || !std::isfinite(map.modulus(claim.first, value));
  };
  const ValueListing unclaimed = claimed_as({}, unusable);
  if (unclaimed.nan_voxels > 0 && unusable(NAN)) {
    throw InputError(
        fmt::format("{} holds NaN in {}; give them a value, or hide them with `mesh.mask`{}", owner,
                    voxels_in_words(unclaimed.nan_voxels),
                    image.mask.empty() ? "" : " (`mesh.smooth` spreads NaN from outside the mask too)"));
  }
  if (!unclaimed.rows.empty()) {
    throw InputError(fmt::format(
        "no material is given for {} of {}; add an entry to `materials` with {}`labels` or a `range`, "
        "and `void: true` if it is empty space",
        values_in_words(unclaimed), owner, region ? "that `region`, or with " : ""));
  }
  const double lowest = list_values(image, partition, 1, unusable).rows.front().low;
  const Claim claim = claim_of(holds_floats(image) ? static_cast<float>(lowest) : lowest);
  const std::string values = values_in_words(claimed_as(claim, unusable));
  if (claim.unique()) {
    throw InputError(
        fmt::format("{}: its law gives no finite result for {}; check the law, or narrow its range",
                    material_title(materials[claim.first]), values));
  }
  throw InputError(fmt::format(
      "two materials are given for {} of {}: {} and {}; a value may have only one (a `range` includes "
      "its ends, while `above` and `below` leave them out)",
      values, owner, material_title(materials[claim.first]), material_title(materials[claim.second])));
}

Census take_census(const Image& image, const Partition& partition, std::span<const Material> materials,
                   const MaterialMap& map) {
  const Census empty{.map = &map, .voxels = std::vector<Index>(materials.size())};
  if (!map.heeds_regions() || image.regions.empty()) {
    Census census = tally_values(image, partition.ranks, empty);
    if (census.faulty > 0) explain_faulty_voxels(image, partition, materials, map, {});
    return census;
  }
  Census census = census_by_region(image, partition.ranks, empty);
  if (census.faulty == 0) return census;
  // An image whose only regions are its caps has none that the user knows of.
  const bool named = std::ranges::any_of(materials, [](const Material& one) { return !one.regions.empty(); });
  explain_faulty_voxels(values_in_region(image, census.faulty_region), partition, materials, map,
                        named ? std::optional(census.faulty_region) : std::nullopt);
}

bool all_finite(std::span<const double> numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](double number) { return std::isfinite(number); });
}

void check_law(const ModulusLaw& law) {
  if (!all_finite(law.calibration) ||
      !all_finite(std::array{law.scale, law.reference, law.exponent, law.offset, law.min})) {
    throw InputError("the numbers of its law must be finite");
  }
  if (law.reference <= 0) {
    throw InputError(fmt::format("its law's `reference` must be positive, but is {}", law.reference));
  }
  if (law.min < 0) {
    throw InputError(fmt::format(
        "its law's `min` must be 0 or more, since a negative value gives negative energy, but is {}",
        law.min));
  }
}

void check_values_named(const Material& material) {
  if (std::ranges::any_of(material.regions, [](Region region) { return region < 0; }))
    throw InputError("a region cannot be negative");
  if (std::any_of(material.labels.begin(), material.labels.end(), [](double x) { return std::isnan(x); })) {
    throw InputError("NaN cannot be a label; hide such voxels with `mesh.mask`");
  }
  if (const auto& range = material.range; range && !std::islessequal(range->low, range->high)) {
    throw InputError(
        fmt::format("its range runs from {} to {}; give the lower end first", range->low, range->high));
  }
}

void check_properties(const Material& material) {
  if (material.stiffness) checked_stiffness(*material.stiffness);
  if (material.law) check_law(*material.law);
  if (material.conductivity) checked_conductivity(*material.conductivity);
  if (material.conductivity_law) check_law(*material.conductivity_law);
  const Plasticity plasticity = material.plasticity.value_or(Plasticity{});
  for (const PlasticParameter& parameter : plasticity.parameters) {
    if (parameter.law) check_law(*parameter.law);
  }
  if (!all_finite(material.euler)) throw InputError("`euler` must be finite");
  if (material.expansion && !all_finite(*material.expansion)) throw InputError("`expansion` must be finite");
  if (const double density = material.density.value_or(0); !std::isfinite(density) || density < 0) {
    throw InputError(fmt::format("`density` must be finite and not negative, but is {}", density));
  }
  if (!material.orientation.empty() && material.euler != Vector3{}) {
    throw InputError("`euler` and `orientation` both set its axes; give only one");
  }
}

}  // namespace

std::string material_title(const Material& material) {
  return fmt::format("material \"{}\"", material.name) +
         (material.source.empty() ? "" : fmt::format(" ({})", material.source));
}

void check_material(const Material& material, Physics physics) {
  try {
    if (physics == Physics::conduction && material.stiffness && !material.conductivity)
      throw InputError("it has no `conductivity`; give it one, or `conductivity: 0` if it insulates");
    check_values_named(material);
    check_properties(material);
    if (material.plasticity) check_plasticity(*material.plasticity, material.stiffness);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", material_title(material), error.what()));
  }
}

std::vector<Index> count_voxels(const Image& image, const Partition& partition,
                                std::span<const Material> materials, const MaterialMap& map,
                                std::span<const double> values_of_parts) {
  Census census = take_census(image, partition, materials, map);
  for (const double value : values_of_parts) {
    if (map.claim(value).unique() && std::isfinite(map.kind(value).modulus)) continue;
    throw InputError(fmt::format(
        "the value {} fills parts of some voxels, and needs exactly one entry in `materials`", value));
  }
  if (std::ranges::any_of(values_of_parts, [&](double value) { return !map.kind(value).is_void(); }))
    return std::move(census.voxels);
  for (std::size_t index = 0; index < materials.size(); ++index) {
    if (map.is_matter(static_cast<int>(index)) && census.voxels[index] > 0) return std::move(census.voxels);
  }
  const ValueListing listing = list_values(image, partition, values_in_a_message);
  if (listing.rows.empty()) throw InputError("the image is all void: the mask is 0 everywhere");
  throw InputError(
      fmt::format("the image is all void: {}it holds only {}; check which values `materials` makes {}",
                  image.mask.empty() ? "" : "inside the mask ", values_in_words(listing),
                  map.physics() == Physics::conduction ? "conduct" : "solid"));
}

}  // namespace feconv
