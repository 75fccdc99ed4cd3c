// A folder of numbered files, one slice each.
#pragma once

#include <functional>

#include "meshes/readers/format.hpp"

namespace feconv {

/// Throws an InputError, which lists what it found, unless the folder holds one series without gaps.
const Format& slice_folder_format(const std::filesystem::path& folder);

/// Stacks the portion's slices, which `read` gives, in parallel. The very first is read too: it supplies
/// size, spacing, origin and warnings.
ImagePart stack_slices(const std::vector<std::string>& names, const Portion& portion,
                       const std::function<ImagePart(Index)>& read);

/// The files directly inside, by name, without hidden ones.
std::vector<std::filesystem::path> visible_files(const std::filesystem::path& folder);

}  // namespace feconv
