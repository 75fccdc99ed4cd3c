// The readers of a config's larger blocks, and what they share.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "app/config/config.hpp"
#include "app/config/paths.hpp"

namespace feconv {

inline constexpr Words<int, 3> axis_words{{{"x", 0}, {"y", 1}, {"z", 2}}};

/// The `name` of each entry of a list; no two may be equal. An entry without one gets its item of
/// `suggestions`, made unique.
std::vector<std::string> read_names(const std::vector<Setting*>& entries,
                                    std::vector<std::string> suggestions);

/// What the rest of a config means for its `mesh` block.
struct MeshContext {
  /// What cannot work with partial voxels, such as "operator: pattern". Empty if nothing objects to them.
  std::string needs_whole_voxels{};
  /// Whether `accuracy` is given, so that a shape needs no `size`.
  bool has_accuracy = false;
};

/// Leaves `islands` to the caller.
MeshSource read_mesh(Setting& mesh, const std::filesystem::path& folder, const MeshContext& context = {});

/// Reads the keys of `mesh` for the steps that need whole voxels: from `calibrate` to `caps`.
void read_image_steps(Setting& mesh, const std::filesystem::path& folder, MeshSource& source);

/// One length for all three axes, or three.
Vector3 read_spacing(Setting& setting);

/// One region, or a list.
std::vector<Region> read_regions(Setting& setting);

/// The `material` of the block's caps. Null if there is none.
const Setting* find_cap_material(Setting& mesh);

std::vector<Material> read_materials(Setting& list, Physics physics, const Setting* cap_material = nullptr);

/// The position of the material that has this name.
std::size_t find_material(const Setting& name, const std::vector<Material>& materials);

Where read_where(Setting& where, const std::vector<Material>& materials);

/// What the rest of a config means for its `analysis` block.
struct AnalysisContext {
  const std::vector<Material>& materials;
  const std::optional<Caps>& caps;
  const std::filesystem::path& folder;
  /// Is given those that the conditions name.
  std::vector<DisplacementFile>& displacement_files;
};

/// The factors on a load.
std::vector<double> read_steps(Setting& steps);
/// That of the config's analysis. It may be asked before the block is read, which finds any fault in it.
Physics physics_of(Setting& root);

Analysis read_analysis(Setting& analysis, const AnalysisContext& context);

}  // namespace feconv
