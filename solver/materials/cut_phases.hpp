// The phases of an image's cut voxels.
//
// A solid beside the void has its stiffness scaled by its share, and two solids form a laminate. Voxels that
// are cut nearly alike form a *bin*, whose phase has their mean share and normal. So there are few phases,
// and each material keeps its volume exactly.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "meshes/image.hpp"
#include "solver/materials/lamination.hpp"
#include "solver/materials/material_map.hpp"
#include "solver/model/model.hpp"

namespace feconv {

class CutPhases {
 public:
  /// All that it is given must outlast it. All ranks call it, and get the same bins. A fluid, or a material
  /// that follows an array of directions, is not mixed: its cut voxels count whole.
  CutPhases(const Image& slab, const Communicator& ranks, std::span<const Material> materials,
            const MaterialMap& map);

  /// The values that parts of voxels have, ascending.
  [[nodiscard]] std::vector<double> values() const;

  /// Each material's volume, in voxels, from the number of voxels that have its values.
  [[nodiscard]] std::vector<double> volumes(std::span<const Index> voxel_counts) const;

  /// Appends a phase for each bin. `pure` is that of each material alone.
  void add_phases(std::span<const std::uint32_t> pure, std::span<const Index> voxel_counts,
                  Model& model) const;

  /// Gives the cut voxels those phases, which must be the model's last.
  void assign(Model& model) const;

 private:
  /// The first value is the solid's beside the void, and else the larger part's.
  struct Key {
    std::array<std::int32_t, 2> values{};
    std::int32_t share = 0;
    /// Of a laminate.
    std::array<std::int32_t, 3> normal{};
    /// As in a Phase.
    std::int32_t flat_axis = -1;

    auto operator<=>(const Key&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0 itself
  };

  /// Its sums are whole numbers, so they do not depend on the order of the threads or on the ranks.
  struct Bin {
    Key key{};
    Index voxels = 0;
    /// Those whose own value is the first.
    Index majorities = 0;
    Index share_sum = 0;
    Index3 normal_sum{};

    void add(const Bin& other);
    [[nodiscard]] double share() const;
  };

  /// A bin of this voxel alone. None if it counts whole.
  [[nodiscard]] std::optional<Bin> bin_of(const CutVoxel& cut) const;
  [[nodiscard]] LaminaBond bond_between(const std::array<std::int32_t, 2>& values) const;
  void fill_bins(const Communicator& ranks);
  [[nodiscard]] bool is_laminate(const Bin& bin) const;
  [[nodiscard]] std::vector<double> sharpened_shares() const;

  const Image& slab_;
  const MaterialMap& map_;
  std::vector<bool> mixes_;
  /// For each material. That of a law is for a modulus of 1.
  std::vector<double> least_shear_;
  /// Whether all cuts are flat layers across one axis.
  bool layered_ = false;
  /// How finely the bins divide shares and normals.
  int fineness_;
  /// By their keys.
  std::vector<Bin> bins_;
};

}  // namespace feconv
