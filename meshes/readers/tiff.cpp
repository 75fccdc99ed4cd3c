// TIFF through libtiff, a page a slice. Values are taken as stored: no palette is looked up, and
// min-is-white inverts nothing.
#include <tiffio.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <memory>
#include <mutex>

#include "kernels/runtime/host_memory.hpp"
#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/first_failure.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/ome.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/readers/tiff_description.hpp"

namespace feconv {
namespace {

/// libtiff's latest error in this thread.
std::array<char, 256>& tiff_error() {
  thread_local std::array<char, 256> text{};
  return text;
}

void keep_tiff_error(const char* /*module*/, const char* format, va_list arguments) {
  if (std::vsnprintf(tiff_error().data(), tiff_error().size(), format, arguments) < 0) tiff_error()[0] = '\0';
}

void check_tiff(bool succeeded) {
  if (!succeeded) refuse_damaged(tiff_error()[0] == '\0' ? "a page cannot be read" : tiff_error().data());
}

class TiffFile {
 public:
  explicit TiffFile(const std::filesystem::path& path) {
    static std::once_flag silenced;
    std::call_once(silenced, [] {
      TIFFSetErrorHandler(keep_tiff_error);
      TIFFSetWarningHandler(nullptr);
    });
    tiff_error()[0] = '\0';
    // "m": a file mapped once for each thread would exhaust a limit on the address space.
    tiff_.reset(TIFFOpen(path.c_str(), "rm"));
    check_tiff(tiff_ != nullptr);
  }

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  template <class T>
  [[nodiscard]] T tag(std::uint32_t code, T absent = {}) const {
    T value{};
    return TIFFGetField(get(), code, &value) == 1 ? value : absent;
  }

 private:
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

struct TiffPage {
  Index width;
  Index height;
  Index bits;
  Index samples;
  VoxelType type;

  bool operator==(const TiffPage&) const = default;

  [[nodiscard]] Index stored_bytes() const { return (width * bits * samples + 7) / 8 * height; }

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} x {} pixels of {} x {} bits ({})", width, height, samples, bits, name_of(type));
  }
};

bool ends_in_alpha(const TiffFile& file) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  return TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1 && count > 0 &&
         kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED;
}

TiffPage current_page(const TiffFile& file) {
  const Index bits = file.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const Index samples = file.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const auto format = file.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const auto colours = file.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const bool jpeg = file.tag<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
  if (samples > 4 || (colours > PHOTOMETRIC_MASK && !(jpeg && colours == PHOTOMETRIC_YCBCR))) {
    refuse("it is a colour image of {} channels. Save it as grey values or labels, with one channel.",
           samples);
  }
  if (samples % 2 == 0 && colours != PHOTOMETRIC_RGB && !ends_in_alpha(file))
    refuse("it has {} channels. Split them, and save one as a stack of its own.", samples);
  if (file.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1)
    refuse("it has many slices in one page. Save it with a page for each slice.");
  const bool packed = bits == 1 || bits == 2 || bits == 4;
  if (!packed && bits % 8 != 0) refuse("it has {} bits a value. Save it with 1, 8, 16 or 32.", bits);
  // Indexed by the sample format: unsigned, signed, floating point, undefined.
  const char kind = format <= SAMPLEFORMAT_VOID ? "?uifu"[format] : '?';
  const TiffPage page{file.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                      file.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH), bits, samples,
                      packed ? VoxelType::uint8 : voxel_type(kind, bits / 8)};
  check_size({page.width, page.height, 1});
  return page;
}

/// The most that the current page's codec can shrink data.
double tiff_compression_ratio(const TiffFile& file) {
  switch (file.tag<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)) {
    case COMPRESSION_NONE:
      return 1;
    case COMPRESSION_PACKBITS:
      return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
      return deflate_ratio;
    case COMPRESSION_LZW:
      return 4096;
    default:
      return std::numeric_limits<double>::infinity();
  }
}

/// libtiff takes a directory for the last one if its link to the next is cut off.
void check_directory_is_whole(const TiffFile& file) {
  const bool big = TIFFIsBigTIFF(file.get()) != 0;
  ByteStream stream(TIFFFileName(file.get()), false, static_cast<Index>(TIFFCurrentDirOffset(file.get())));
  std::string count = stream.read_exactly(big ? 8 : 2);
  if (TIFFIsBigEndian(file.get()) != 0) std::ranges::reverse(count);
  const Index entries = number_at<std::uint16_t>(count, 0);
  stream.read_exactly(big ? 20 * entries + 8 : 12 * entries + 4);
}

struct TiffDirectory {
  toff_t offset;
  bool is_thumbnail;
};

std::vector<TiffDirectory> list_directories(const TiffFile& file) {
  std::vector<TiffDirectory> directories{{TIFFCurrentDirOffset(file.get()), false}};
  while (TIFFLastDirectory(file.get()) == 0) {
    check_tiff(TIFFReadDirectory(file.get()) == 1);
    directories.push_back({TIFFCurrentDirOffset(file.get()),
                           (file.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0});
  }
  check_directory_is_whole(file);
  return directories;
}

/// Where the directories of the image's slices lie.
std::vector<toff_t> image_pages(const std::vector<TiffDirectory>& directories,
                                const std::optional<OmeImage>& ome) {
  std::vector<toff_t> pages;
  if (ome) {
    for (const Index number : ome->pages) pages.push_back(directories[number].offset);
    return pages;
  }
  for (const TiffDirectory& directory : directories) {
    if (!directory.is_thumbnail) pages.push_back(directory.offset);
  }
  return pages;
}

/// What all the pages must be like.
TiffPage common_page(const TiffFile& file, const std::vector<toff_t>& pages) {
  const auto page_at = [&](std::size_t k) {
    check_tiff(TIFFSetSubDirectory(file.get(), pages[k]) == 1);
    return current_page(file);
  };
  const TiffPage first = page_at(0);
  for (std::size_t k = 1; k < pages.size(); ++k) {
    if (const TiffPage page = page_at(k); page != first)
      refuse("page {} has {}, but page 1 has {}. All slices must be alike.", k + 1, page.describe(),
             first.describe());
  }
  return first;
}

/// Widens `count` values of fewer than 8 bits to a byte each, or copies wider ones `stride` values apart.
void spread_values(const std::byte* from, Index count, const TiffPage& page, Index stride, std::byte* to) {
  const Index bytes = page.bits / 8;
  if (bytes == 0) {
    for (Index i = 0; i < count; ++i) {
      to[i * stride] = (from[i * page.bits / 8] << (i * page.bits % 8)) >> (8 - page.bits);
    }
  } else if (stride == 1) {
    std::copy_n(from, count * bytes, to);
  } else {
    for (Index i = 0; i < count; ++i) std::copy_n(from + i * bytes, bytes, to + i * stride * bytes);
  }
}

/// Decodes the current page's strips or tiles into rows of whole pixels.
void decode_pixels(const TiffFile& file, const TiffPage& page, std::span<std::byte> pixels) {
  TIFF* const tiff = file.get();
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const Index width = tiled ? file.tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : page.width;
  const Index height = tiled
                           ? file.tag<std::uint32_t>(TIFFTAG_TILELENGTH)
                           : std::min<Index>(file.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP, ~0U), page.height);
  const Index planes =
      file.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? page.samples : 1;
  const Index row_bytes = (width * page.bits * (page.samples / planes) + 7) / 8;
  // A tile may overhang a small image, but only a damaged one does so by this much.
  if (width < 1 || height < 1 || row_bytes > (4 * page.stored_bytes() + (Index{1} << 26)) / height) {
    refuse_damaged(fmt::format("tiles of {} x {} pixels", width, height));
  }
  std::vector<std::byte> block(row_bytes * height);
  const auto decode = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  const Index value_bytes = bytes_per_voxel(page.type);
  std::uint32_t number = 0;
  for (Index plane = 0; plane < planes; ++plane) {
    for (Index y = 0; y < page.height; y += height) {
      const Index rows = std::min(height, page.height - y);
      for (Index x = 0; x < page.width; x += width) {
        check_tiff(decode(tiff, number++, block.data(), std::ssize(block)) >= rows * row_bytes);
        const Index count = std::min(width, page.width - x) * (page.samples / planes);
        for (Index row = 0; row < rows; ++row) {
          const Index first = ((y + row) * page.width + x) * page.samples + plane;
          spread_values(&block[row * row_bytes], count, page, planes, &pixels[first * value_bytes]);
        }
      }
    }
  }
}

void decode_page(const TiffFile& file, toff_t directory, const TiffPage& page, std::span<std::byte> slice) {
  check_tiff(TIFFSetSubDirectory(file.get(), directory) == 1);
  if (file.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
    check_tiff(TIFFSetField(file.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) == 1);
  }
  if (page.samples == 1) return decode_pixels(file, page, slice);
  require_host_bytes(static_cast<double>(slice.size() * page.samples), "A page of the TIFF file");
  std::vector<std::byte> pixels(slice.size() * page.samples);
  decode_pixels(file, page, pixels);
  keep_grey(pixels, page.samples, bytes_per_voxel(page.type), slice.data());
}

ImagePart decode_pages(const std::filesystem::path& path, const std::vector<toff_t>& pages,
                       const TiffPage& page, const Portion& portion) {
  VoxelBuffer buffer({{page.width, page.height, std::ssize(pages)}, page.type}, portion);
  const Index first = buffer.layers().begin;
  const Index count = buffer.layers().layers();
  const Index slice_bytes = std::ssize(buffer.bytes()) / count;
  FirstFailure failure;
#pragma omp parallel if (count > 1)
  {
    std::optional<TiffFile> file;
#pragma omp for
    for (Index z = 0; z < count; ++z) {
      failure.attempt(z, [&] {
        if (!file) file.emplace(path);
        decode_page(*file, pages[first + z], page, buffer.bytes().subspan(z * slice_bytes, slice_bytes));
      });
    }
  }
  failure.rethrow();
  return std::move(buffer).finish();
}

/// Past 4 GB, ImageJ writes one directory, and all slices in a row from where that one starts.
ImagePart read_slices_in_a_row(const std::filesystem::path& path, const TiffPage& page, Index slices,
                               const Portion& portion) {
  const TiffFile file(path);
  const auto start = static_cast<Index>(TIFFGetStrileOffset(file.get(), 0));
  return ByteStream(path, false, start)
      .read_voxels({{page.width, page.height, slices},
                    page.type,
                    TIFFIsBigEndian(file.get()) != 0 ? ByteOrder::big : ByteOrder::little},
                   portion);
}

ImagePart read_tiff(const MeshSource& source, const Portion& portion) {
  const TiffFile file(source.file);
  const Index samples = std::max<Index>(file.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1), 1);
  const std::string description = file.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const std::array resolution{file.tag<float>(TIFFTAG_XRESOLUTION, 1),
                              file.tag<float>(TIFFTAG_YRESOLUTION, 1)};
  const Index announced = announced_slices(description, samples);
  const std::vector<TiffDirectory> directories = list_directories(file);
  const std::optional<OmeImage> ome = choose_ome_image(description, source, std::ssize(directories), samples);
  if (!ome && !source.dataset.empty())
    refuse("mesh.dataset is for files that hold several images, and this is a TIFF file of one. Remove it.");
  const std::vector<toff_t> pages = image_pages(directories, ome);
  const TiffPage page = common_page(file, pages);
  const double ratio = tiff_compression_ratio(file);
  const bool bare = ratio == 1 && page.samples == 1 && page.bits >= 8 && TIFFIsTiled(file.get()) == 0;
  const Index found = std::ssize(pages);

  ImagePart part;
  if (announced > 1 && found == 1 && bare) {
    part = read_slices_in_a_row(source.file, page, announced, portion);
  } else {
    if (announced > found)
      refuse_damaged(fmt::format("it announces {} slices, and holds {}", announced, found));
    check_claim({page.width, page.height, found},
                static_cast<double>(page.stored_bytes()) * static_cast<double>(found),
                static_cast<double>(std::filesystem::file_size(source.file)), ratio);
    part = decode_pages(source.file, pages, page, portion);
  }
  if (ome) set_spacing(part, ome->spacing, {ome->units[0], ome->units[1], ome->units[2]});
  apply_imagej_description(part, description, resolution, source);
  return part;
}

}  // namespace

extern const Format tiff_format{.name = "a TIFF file",
                                .extensions = ".tif .tiff .btf .tf8 ",
                                .read = read_tiff,
                                .takes_dataset = true,
                                .slices = true};

}  // namespace feconv
