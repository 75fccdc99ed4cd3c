// From voxels as a file stores them to the values of an image.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/errors.hpp"
#include "meshes/source.hpp"
#include "meshes/values.hpp"

namespace feconv {

/// What a header says of its voxels.
struct VoxelLayout {
  Index3 size{};
  VoxelType type = VoxelType::uint8;
  ByteOrder byte_order = ByteOrder::little;

  /// Throws an InputError if the size is not possible.
  [[nodiscard]] Index bytes() const;
};

/// Room for the stored bytes, which become the image's values in place where its types allow.
class VoxelBuffer {
 public:
  explicit VoxelBuffer(const VoxelLayout& layout);

  std::span<std::byte> bytes() { return bytes_of(values_); }

  Image finish() &&;

 private:
  VoxelLayout layout_;
  VoxelValues values_;
};

/// For voxels that a library has read into memory of its own.
Image copy_voxels(const void* voxels, const VoxelLayout& layout);

/// `kind` is NumPy's letter: u, i or f. Throws an InputError if there is no such type.
VoxelType voxel_type(char kind, Index bytes);

/// [x, y, z] from the extents of an array, slowest first. It may be a slice, or have further axes of
/// length 1.
std::optional<Index3> size_of_array(std::vector<Index> shape);

/// A header claims more than its file holds. The message gives both lengths.
struct ShortFile : InputError {
  ShortFile(const Index3& size, double needed, double held);

  double held_bytes;
};

/// The most that Deflate can shrink data.
inline constexpr double deflate_ratio = 1032;

/// Refuses a header that claims more than `stored` bytes can unpack to, before anything is allocated.
void check_claim(const Index3& size, double needed, double stored, double compression_ratio = 1);

struct Scaling {
  double slope = 1;
  double intercept = 0;

  bool operator==(const Scaling&) const = default;
};

/// Applies one scaling to each slice. Whole numbers stay integers, and any others become floating point.
void rescale(Image& image, std::span<const Scaling> slices);

/// Sets the spacing, and the origin from the centre of the first voxel.
void place_by_centre(LoadedImage& loaded, const Vector3& spacing, const Vector3& centre);

/// Takes a row of pixels of `samples` values each: grey or RGB, with or without alpha. Throws an InputError
/// at a pixel that is not grey.
void keep_grey(std::span<const std::byte> pixels, Index samples, Index value_bytes, std::byte* grey);

}  // namespace feconv
