#include "solver/materials/material_map.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace feconv {
namespace {

void add_claim(Claim& claim, int material) {
  if (claim.first == Claim::none) {
    claim.first = material;
  } else if (claim.first != material && claim.second == Claim::none) {
    claim.second = material;
  }
}

double rounded_to_float(double value) {
  // Without the volatile, GCC 12 vectorises a pair of these into a plain copy.
  const volatile auto rounded = static_cast<float>(value);
  return rounded;
}

double law_modulus(const ModulusLaw& law, double value) {
  const double density = (law.calibration[0] * value + law.calibration[1]) / law.reference;
  // Noise in a scan gives negative densities. A linear law extends to them, but a power would be NaN or rise
  // again, so it takes them as zero.
  const double power = law.exponent == 1 ? density : std::pow(std::max(density, 0.0), law.exponent);
  return std::max(law.offset + law.scale * power, law.min);
}

std::vector<int> materials_without_regions(std::span<const Material> materials) {
  std::vector<int> chosen;
  for (int index = 0; index < std::ssize(materials); ++index) {
    if (materials[index].regions.empty()) chosen.push_back(index);
  }
  return chosen;
}

}  // namespace

ValueClaims::ValueClaims(std::span<const Material> materials, std::span<const int> chosen,
                         bool image_of_floats) {
  const auto stored = [image_of_floats](double value) -> double {
    return image_of_floats ? rounded_to_float(value) : value;
  };
  for (const int index : chosen) {
    const Material& material = materials[index];
    for (const double label : material.labels) cuts_.push_back(stored(label));
    if (material.range)
      cuts_.insert(cuts_.end(), {stored(material.range->low), stored(material.range->high)});
  }
  std::sort(cuts_.begin(), cuts_.end());
  cuts_.erase(std::unique(cuts_.begin(), cuts_.end()), cuts_.end());

  claims_.resize(2 * cuts_.size() + 1);
  std::vector<Claim> by_range(claims_.size());
  for (const int index : chosen) {
    for (const double label : materials[index].labels) add_claim(claims_[interval_of(stored(label))], index);
    if (const auto& range = materials[index].range) {
      const std::size_t first = interval_of(stored(range->low)) + (range->includes_low ? 0 : 1);
      const std::size_t last = interval_of(stored(range->high)) - (range->includes_high ? 0 : 1);
      for (std::size_t inside = first; inside <= last; ++inside) add_claim(by_range[inside], index);
    }
  }
  for (std::size_t index = 0; index < claims_.size(); ++index) {
    if (claims_[index].first == Claim::none) claims_[index] = by_range[index];
  }
}

// NaN is above no cut, so it falls in the first gap, which no range reaches.
std::size_t ValueClaims::interval_of(double value) const {
  const auto cut = std::lower_bound(cuts_.begin(), cuts_.end(), value);
  return 2 * (cut - cuts_.begin()) + (cut != cuts_.end() && *cut == value ? 1 : 0);
}

MaterialMap::MaterialMap(std::span<const Material> materials, Physics physics, bool image_of_floats)
    : materials_(materials),
      physics_(physics),
      anywhere_(materials, materials_without_regions(materials), image_of_floats) {
  std::vector<std::pair<std::vector<int>, Claim>> named;
  const auto of_region = [&](Region region) -> auto& {
    named.resize(std::max<std::size_t>(named.size(), region - cap_region + 1));
    return named[region - cap_region];
  };
  for (int index = 0; index < std::ssize(materials); ++index) {
    const Material& material = materials[index];
    if (material.fills_caps) add_claim(of_region(cap_region).second, index);
    for (const Region region : material.regions) {
      auto& [by_value, whole] = of_region(region);
      material.names_values() ? by_value.push_back(index) : add_claim(whole, index);
    }
  }
  for (const auto& [by_value, whole] : named)
    regions_.push_back({{materials, by_value, image_of_floats}, whole});
}

Claim MaterialMap::claim(double value, Region region) const {
  if (const Index slot = region - cap_region; slot >= 0 && slot < std::ssize(regions_)) {
    for (const Claim& claim : {regions_[slot].by_value.claim(value), regions_[slot].whole}) {
      if (claim.first != Claim::none) return claim;
    }
  }
  return anywhere_.claim(value);
}

float MaterialMap::modulus(int material, double value) const {
  if (!is_matter(material)) return 0;
  const auto& law = materials_[material].law_in(physics_);
  if (!law) return 1;
  const auto modulus = static_cast<float>(law_modulus(*law, value));
  return modulus < std::numeric_limits<float>::min() ? 0 : modulus;
}

GradedParameters MaterialMap::graded_parameters(int material, double value) const {
  GradedParameters parameters{};
  const std::optional<Plasticity>& plasticity = materials_[material].plasticity;
  for (int k = 0; plasticity && k < 2; ++k) {
    if (const std::optional<ModulusLaw>& law = plasticity->parameters[k].law)
      parameters[k] = static_cast<float>(law_modulus(*law, value));
  }
  return parameters;
}

VoxelKind MaterialMap::kind(double value, Region region) const {
  const Claim claimed = claim(value, region);
  const float factor = claimed.unique() ? modulus(claimed.first, value) : 0;
  return factor > 0 ? VoxelKind{claimed.first, factor} : VoxelKind{};
}

}  // namespace feconv
