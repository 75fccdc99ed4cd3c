// An array on the voxels as a NIfTI or NRRD file, which 3D Slicer lays over the scan.
#pragma once

#include <filesystem>
#include <string_view>

#include "app/config/config.hpp"
#include "app/output/slab_array.hpp"

namespace feconv {

constexpr std::string_view extension_of(VolumeFormat format) {
  return format == VolumeFormat::nifti ? ".nii.gz" : ".nrrd";
}

/// Throws an InputError if the format cannot hold an image of this size.
void check_volume_size(VolumeFormat format, const Index3& size);

/// Its components stay along the image's axes, and follow each other as whole volumes. Collective. Throws
/// ResourceError.
void write_volume(const std::filesystem::path& file, VolumeFormat format, const LoadedImage& loaded,
                  const SlabArray& array);

}  // namespace feconv
