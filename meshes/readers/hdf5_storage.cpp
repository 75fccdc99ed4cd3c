// Whether all of an HDF5 dataset is there.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "meshes/readers/hdf5_file.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/voxel_buffer.hpp"

namespace feconv {
namespace {

/// `get` is one of HDF5's functions for the names of a virtual dataset's sources.
std::string h5_source_name(const H5Handle& options, std::size_t source,
                           decltype(H5Pget_virtual_filename) get) {
  std::string name(h5_checked(get(options.id(), source, nullptr, 0)), '\0');
  h5_checked(get(options.id(), source, name.data(), name.size() + 1));
  return name;
}

/// Where HDF5 looks, in its order.
std::optional<std::filesystem::path> find_h5_source(const std::filesystem::path& file,
                                                    const std::filesystem::path& name) {
  if (name == ".") return file;
  const std::filesystem::path relative = name.is_absolute() ? name.filename() : name;
  std::vector<std::filesystem::path> places{name.is_absolute() ? name : "", file.parent_path() / relative,
                                            relative};
  const char* const prefixes = std::getenv("HDF5_VDS_PREFIX");
  for (const std::string_view prefix : split(prefixes != nullptr ? prefixes : "", ":"))
    places.push_back(prefix / relative);
  const auto found =
      std::ranges::find_if(places, [](const auto& path) { return std::filesystem::is_regular_file(path); });
  return found == places.end() ? std::nullopt : std::optional(*found);
}

/// Returns the share of the dataset that its sources cover.
double check_virtual_sources(const H5Handle& options, const H5Handle& space,
                             const std::filesystem::path& file) {
  std::size_t count = 0;
  h5_checked(H5Pget_virtual_count(options.id(), &count));
  double covered = 0;
  for (std::size_t source = 0; source < count; ++source) {
    allow_time_for(1e4);
    const std::string name = h5_source_name(options, source, H5Pget_virtual_filename);
    const std::string path = h5_source_name(options, source, H5Pget_virtual_dsetname);
    // With a pattern of names, the dataset ends at the last source that is found.
    if ((name + path).find('%') != std::string::npos) return 1;
    const std::optional<std::filesystem::path> found = find_h5_source(file, name);
    if (!found || H5Oexists_by_name(open_h5_file(*found).id(), path.c_str(), H5P_DEFAULT) <= 0) {
      refuse(
          "a part of its voxels belongs in the dataset {} of {}, which is missing. Keep the files in one "
          "folder.",
          path, name);
    }
    const hssize_t points = H5Sget_select_npoints(H5Handle(H5Pget_virtual_vspace(options.id(), source)).id());
    // A source that may grow has no count.
    covered += points < 0 ? 1
                          : static_cast<double>(points) /
                                static_cast<double>(H5Sget_simple_extent_npoints(space.id()));
  }
  return covered;
}

double share_of_chunks_written(const H5Handle& dataset, const H5Handle& options, const H5Handle& space) {
  const std::vector<Index> shape = h5_shape(space);
  std::vector<hsize_t> chunk(shape.size());
  h5_checked(H5Pget_chunk(options.id(), static_cast<int>(chunk.size()), chunk.data()));
  hsize_t written = 0;
  h5_checked(H5Dget_num_chunks(dataset.id(), space.id(), &written));
  auto share = static_cast<double>(written);
  for (std::size_t k = 0; k < shape.size(); ++k)
    share /= std::ceil(static_cast<double>(shape[k]) / static_cast<double>(chunk[k]));
  return share;
}

}  // namespace

std::vector<std::string> check_h5_storage(const H5Handle& dataset, const std::filesystem::path& file,
                                          const Index3& size) {
  check_size(size);
  const H5Handle options(H5Dget_create_plist(dataset.id()));
  const H5Handle space(H5Dget_space(dataset.id()));
  const H5D_layout_t storage = h5_checked(H5Pget_layout(options.id()));
  const auto stored = static_cast<double>(H5Dget_storage_size(dataset.id()));
  double share = 1;
  if (storage == H5D_VIRTUAL) {
    share = check_virtual_sources(options, space, file);
  } else if (storage == H5D_CHUNKED && stored > 0) {
    share = share_of_chunks_written(dataset, options, space);
  } else {
    const auto value_bytes = static_cast<double>(H5Tget_size(H5Handle(H5Dget_type(dataset.id())).id()));
    check_claim(size, static_cast<double>(product(size)) * value_bytes, stored);
  }
  if (share > 1 - 1e-9) return {};
  return {fmt::format(
      "{:.3g} % of its dataset was never written, and reads as the fill value. Check that the program "
      "that wrote it had finished.",
      100 * (1 - share))};
}

}  // namespace feconv
