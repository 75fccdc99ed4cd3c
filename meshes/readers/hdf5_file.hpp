// What the parts of the HDF5 reader share.
#pragma once

#include <hdf5.h>

#include "meshes/readers/hdf5_handle.hpp"
#include "meshes/readers/image_part.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {

/// Passes a result on, or throws with the innermost cause that HDF5 gives.
template <class Result>
Result h5_checked(Result result) {
  if (result >= 0) return result;
  std::string cause;
  const auto keep = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
    // Failing to load a plug-in is how a missing filter shows, and the filter's name says more.
    if (error->desc != nullptr && error->maj_num != H5E_PLUGIN)
      *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &cause);
  if (cause.starts_with("required filter"))
    refuse("{}. Save the dataset with gzip compression, or none.", cause);
  if (cause.starts_with("bad version number") || cause.find("superblock version") != std::string::npos) {
    refuse(
        "it needs a newer HDF5 library than this program's {}.{}, unless it is damaged ({}). Save it in an "
        "older format: in h5py, leave out libver='latest'.",
        H5_VERS_MAJOR, H5_VERS_MINOR, cause);
  }
  refuse_damaged(cause);
}

using H5Handle = Hdf5Handle<h5_checked<hid_t>>;

inline std::vector<Index> h5_shape(const H5Handle& space) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int axes = h5_checked(H5Sget_simple_extent_dims(space.id(), extents.data(), nullptr));
  return {extents.begin(), extents.begin() + axes};
}

inline H5Handle open_h5_file(const std::filesystem::path& path) {
  const H5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // Cluster file systems often have no locks.
  h5_checked(H5Pset_file_locking(access.id(), true, true));
  return H5Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()));
}

/// HDF5 has no geometry of its own. This finds that of Fiji, ilastik, ParOSol or DREAM.3D, for the dataset at
/// `path`.
void place_h5_image(ImagePart& part, const H5Handle& file, const std::string& path);

/// HDF5 reads what was never written as the fill value. This refuses a dataset whose data is missing, or
/// returns warnings if only some of it may be.
std::vector<std::string> check_h5_storage(const H5Handle& dataset, const std::filesystem::path& file,
                                          const Index3& size);

}  // namespace feconv
