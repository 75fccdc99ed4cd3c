// A folder of numbered files, one slice each.
#pragma once

#include <functional>

#include "meshes/readers/format.hpp"

namespace feconv {

/// Throws an InputError, which lists what it found, unless the folder holds one series without gaps.
/// `source.dataset` is how the names of that series start.
const Format& slice_folder_format(const MeshSource& source);

/// Stacks the portion's slices, which `read` gives, in parallel. The very first is read too: it supplies
/// size, geometry and warnings.
ImagePart stack_slices(const std::vector<std::string>& names, const Portion& portion,
                       const std::function<ImagePart(Index)>& read);

/// Throws an InputError if the name is that of a picture in a format that is not read.
void refuse_unread_pictures(const std::filesystem::path& file);

}  // namespace feconv
