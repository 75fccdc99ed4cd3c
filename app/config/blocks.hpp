// The readers of a config's larger blocks, and what they share.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "app/config/paths.hpp"
#include "app/config/setting.hpp"
#include "meshes/source.hpp"
#include "solver/problem.hpp"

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

std::vector<Material> read_materials(Setting& list);

Analysis read_analysis(Setting& analysis, const std::vector<Material>& materials);

}  // namespace feconv
