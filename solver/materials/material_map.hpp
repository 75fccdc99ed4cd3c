// Which material a voxel belongs to by its value and its region, and the modulus that the material's law
// gives for it.
#pragma once

#include <span>
#include <vector>

#include "solver/model/model.hpp"
#include "solver/problem.hpp"

namespace feconv {

/// The first two materials whose labels or ranges cover a value, as indices into their list. In a valid
/// config only `first` is set.
struct Claim {
  static constexpr int none = -1;
  int first = none;
  int second = none;

  [[nodiscard]] bool unique() const { return first != none && second == none; }
  bool operator==(const Claim&) const = default;
};

/// The material of a voxel, and the factor on that material's stiffness.
struct VoxelKind {
  /// Claim::none in the void.
  int material = Claim::none;
  float modulus = 0;

  [[nodiscard]] bool is_void() const { return material == Claim::none; }
  bool operator==(const VoxelKind&) const = default;
};

/// Some materials' claims on values, as a lookup table over intervals: the number line is cut at every label
/// and at both ends of every range. Labels come before ranges.
class ValueClaims {
 public:
  ValueClaims(std::span<const Material> materials, std::span<const int> chosen, bool image_of_floats);

  /// Nothing claims NaN.
  [[nodiscard]] Claim claim(double value) const { return claims_[interval_of(value)]; }

 private:
  [[nodiscard]] std::size_t interval_of(double value) const;

  std::vector<double> cuts_;
  /// By interval: 2 i + 1 is the value cuts_[i] itself, and 2 i is the open interval below it.
  std::vector<Claim> claims_;
};

/// A voxel goes to the first of these that claims it: a material of its region that names its value, one that
/// takes its whole region, and one without a region.
class MaterialMap {
 public:
  /// For an image of floats, labels and ends are rounded to float, so that 0.1 names the stored 0.1.
  MaterialMap(std::span<const Material> materials, Physics physics, bool image_of_floats);

  [[nodiscard]] Physics physics() const { return physics_; }
  [[nodiscard]] bool is_matter(int material) const { return materials_[material].is_matter(physics_); }

  /// Whether a voxel's region can bear on its material.
  [[nodiscard]] bool heeds_regions() const { return !regions_.empty(); }

  [[nodiscard]] Claim claim(double value, Region region = 0) const;

  /// What multiplies the stiffness of `material` at this value: 0 in a void, and 1 without a law.
  [[nodiscard]] float modulus(int material, double value) const;

  [[nodiscard]] GradedParameters graded_parameters(int material, double value) const;

  /// A value that has no material, or two, is void.
  [[nodiscard]] VoxelKind kind(double value, Region region = 0) const;

 private:
  struct RegionClaims {
    ValueClaims by_value;
    Claim whole;
  };

  std::span<const Material> materials_;
  Physics physics_;
  ValueClaims anywhere_;
  /// From `cap_region` up to the last that a material names.
  std::vector<RegionClaims> regions_;
};

}  // namespace feconv
