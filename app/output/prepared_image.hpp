// The image as it would be solved, in a file to look at.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "app/config/config.hpp"

namespace feconv {

/// The name's ending gives the format. A .vti has all the arrays. NIfTI and NRRD have the values in `file`,
/// and the others beside it, as NAME.region and NAME.material. `materials` is empty if the config has none.
///
/// It replaces only an earlier prepared image. Collective. Returns the files' names, or throws InputError or
/// ResourceError.
std::vector<std::string> write_prepared_image(const std::filesystem::path& file, const LoadedImage& loaded,
                                              const std::vector<std::uint32_t>& materials,
                                              const Config& config);

}  // namespace feconv
