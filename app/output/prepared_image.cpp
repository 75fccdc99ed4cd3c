#include "app/output/prepared_image.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/output/result_files.hpp"
#include "app/output/volume_writer.hpp"
#include "app/output/vti_writer.hpp"
#include "app/output/vtk_tuples.hpp"
#include "kernels/errors.hpp"

namespace feconv {
namespace {

/// All ranks look before any writes.
void require_replaceable(const std::filesystem::path& folder, const std::vector<std::string>& names,
                         const Config& config, const Communicator& ranks) {
  for (const std::string& name : names) {
    const std::filesystem::path file = folder / name;
    std::error_code absent;
    const auto is_file = [&](const std::filesystem::path& input) {
      return std::filesystem::equivalent(input, file, absent);
    };
    if (is_result_name(name))
      throw InputError(fmt::format("--prepared: {} is the name of a result. Choose another", name));
    if (!std::filesystem::exists(std::filesystem::symlink_status(file, absent))) continue;
    if (std::ranges::any_of(config.inputs(), is_file) || !written_by_feconv(file))
      throw InputError(
          fmt::format("--prepared: {} would be replaced. Move it, or choose another name", file.string()));
  }
  ranks.wait_for_all();
}

}  // namespace

std::vector<std::string> write_prepared_image(const std::filesystem::path& file, const LoadedImage& loaded,
                                              const std::vector<std::uint32_t>& materials,
                                              const Config& config) {
  const Communicator& ranks = loaded.partition.ranks;
  const std::filesystem::path folder = file.parent_path();
  const std::string name = file.filename();
  std::vector<SlabArray> arrays = image_arrays(loaded.image);
  if (!materials.empty()) arrays.push_back(slab_array("material", materials));

  for (const VolumeFormat format : {VolumeFormat::nifti, VolumeFormat::nrrd}) {
    const std::string_view extension = extension_of(format);
    if (!name.ends_with(extension)) continue;
    check_volume_size(format, loaded.partition.size);
    std::vector<std::string> names{name};
    for (const SlabArray& array : std::span(arrays).subspan(1))
      names.push_back(
          fmt::format("{}.{}{}", name.substr(0, name.size() - extension.size()), array.name, extension));
    require_replaceable(folder, names, config, ranks);
    for (std::size_t k = 0; k < arrays.size(); ++k)
      write_volume(folder / names[k], format, loaded, arrays[k]);
    return names;
  }
  if (file.extension() != ".vti")
    throw InputError(fmt::format("--prepared: '{}' must end in .vti, .nii.gz or .nrrd", file.string()));
  std::vector<std::uint8_t> solid(materials.size());
  std::ranges::transform(materials, solid.begin(), [](std::uint32_t material) { return material != 0; });
  if (!solid.empty()) arrays.push_back(slab_array(ghost_array, solid));
  std::vector<std::string> names = vtk_files(file.stem(), loaded.image, ranks.count());
  require_replaceable(folder, names, config, ranks);
  write_vtk(folder, file.stem(), loaded.image, loaded.partition, arrays, {.compressed = true})->finish();
  std::erase_if(names, is_piece_file);
  return names;
}

}  // namespace feconv
