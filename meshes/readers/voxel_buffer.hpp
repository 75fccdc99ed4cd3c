// From voxels as a file stores them to the values of an image.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/errors.hpp"
#include "meshes/readers/image_part.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {

/// What a header says of its voxels.
struct VoxelLayout {
  /// The fastest axis first.
  Index3 size{};
  VoxelType type = VoxelType::uint8;
  ByteOrder byte_order = ByteOrder::little;
  AxisOrder order = AxisOrder::zyx;

  /// From a triple in the file's order to [x, y, z], or back.
  [[nodiscard]] Index3 turned(const Index3& triple) const {
    return order == AxisOrder::xyz ? Index3{triple[2], triple[1], triple[0]} : triple;
  }

  /// Throws an InputError if the size is not possible.
  [[nodiscard]] Index bytes() const;
};

/// A reader fills `bytes()` with a portion's voxels as the file stores them. `finish` then converts byte
/// order, type and axis order, in place where it can.
class VoxelBuffer {
 public:
  explicit VoxelBuffer(const VoxelLayout& layout, const Portion& portion = {});

  [[nodiscard]] const Slab& layers() const { return part_.layers; }
  std::span<std::byte> bytes() { return bytes_of(part_.image.values); }

  ImagePart finish() &&;

 private:
  VoxelLayout layout_;
  ImagePart part_;
};

/// Copies the portion out of a library's own array [z][y][x], which starts at the layer `first_layer`.
ImagePart copy_layers(const void* voxels, const VoxelLayout& layout, const Portion& portion,
                      Index first_layer = 0);

inline Image copy_voxels(const void* voxels, const VoxelLayout& layout) {
  return copy_layers(voxels, layout, {}).image;
}

/// A copy of the values in another type, with `change(z, row)` applied to each row on the way.
VoxelValues converted(const Image& image, VoxelType type,
                      const std::function<void(Index, std::span<double>)>& change);

/// A reader picks the narrowest type for the layers that it sees, so ranks may differ. This converts
/// all to the type that suits the whole image.
void agree_on_type(Image& image, const Communicator& ranks);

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

/// Applies the part's `scalings`. Whole numbers stay integers, and any others become floating point.
void apply_scalings(ImagePart& part);

/// Reads a box of an array that is stored with this size: `read` gets a portion of the whole array.
ImagePart read_box(const Index3& stored_size, const Crop& box, const Portion& portion,
                   const std::function<ImagePart(const Portion&)>& read);

/// Reads one of the values that each voxel of an image of this size has, which lie side by side. `read` gets
/// a portion of an array that is `channels` times as wide along x.
ImagePart read_channel(const Index3& size, Index channels, Index channel, const Portion& portion,
                       const std::function<ImagePart(const Portion&)>& read);

/// Throws an InputError unless a voxel has as many values as `source` asks for: one, or a vector's three.
void check_channels(Index channels, const MeshSource& source);

/// The portion of voxels that are written as numbers, with white space or commas between them.
ImagePart parse_voxels(std::string_view text, const VoxelLayout& layout, const Portion& portion);

/// Takes a row of pixels of `samples` values each: grey or RGB, with or without alpha. Throws an InputError
/// at a pixel that is not grey.
void keep_grey(std::span<const std::byte> pixels, Index samples, Index value_bytes, std::byte* grey);

}  // namespace feconv
