// A PNG slice through libpng. Values are taken as stored: no gamma, and palette images by their index.
#include <png.h>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

class PngFile {
 public:
  explicit PngFile(const std::filesystem::path& path)
      : stream_(path),
        png_(png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, png_const_charp error) { refuse_damaged(error); },
            [](png_structp, png_const_charp /*warning*/) {})),
        info_(png_create_info_struct(png_)) {
    png_set_read_fn(png_, &stream_, [](png_structp png, png_bytep bytes, std::size_t count) {
      auto& stream = *static_cast<ByteStream*>(png_get_io_ptr(png));
      const auto wanted = std::as_writable_bytes(std::span(bytes, count));
      if (stream.read_some(wanted) < std::ssize(wanted)) refuse_damaged("it ends early");
    });
  }
  PngFile(const PngFile&) = delete;
  PngFile& operator=(const PngFile&) = delete;
  ~PngFile() { png_destroy_read_struct(&png_, &info_, nullptr); }

  ImagePart read(double file_bytes, const Portion& portion) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_read_info(png_, info_);
    const Index3 size{png_get_image_width(png_, info_), png_get_image_height(png_, info_), 1};
    check_claim(size, static_cast<double>(png_get_rowbytes(png_, info_) * size[1]), file_bytes,
                deflate_ratio);
    const VoxelType type = png_get_bit_depth(png_, info_) == 16 ? VoxelType::uint16 : VoxelType::uint8;
    png_set_packing(png_);
    png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    const Index samples = png_get_channels(png_, info_);
    VoxelBuffer pixels({{size[0], size[1], samples}, type});
    std::vector<png_bytep> rows(size[1]);
    for (Index y = 0; y < size[1]; ++y) {
      rows[y] = reinterpret_cast<png_bytep>(&pixels.bytes()[y * png_get_rowbytes(png_, info_)]);
    }
    png_read_image(png_, rows.data());
    png_read_end(png_, nullptr);
    VoxelBuffer grey({size, type, ByteOrder::big}, portion);
    keep_grey(pixels.bytes(), samples, bytes_per_voxel(type), grey.bytes().data());
    return std::move(grey).finish();
  }

 private:
  ByteStream stream_;
  png_structp png_;
  png_infop info_;
};

ImagePart read_png(const MeshSource& source, const Portion& portion) {
  return PngFile(source.file).read(static_cast<double>(std::filesystem::file_size(source.file)), portion);
}

}  // namespace

extern const Format png_format{.name = "a PNG file", .extensions = ".png ", .read = read_png, .slices = true};

}  // namespace feconv
