#include "meshes/readers/voxel_buffer.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "meshes/readers/isolation.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

static_assert(std::endian::native == std::endian::little);

/// A type of the same width that an image can hold.
VoxelType carrier_of(VoxelType type) {
  if (type == VoxelType::float16) return VoxelType::uint16;
  return bytes_per_voxel(type) == 8 ? VoxelType::float64 : type;
}

template <Index Width>
void reverse_each_value(std::span<std::byte> bytes) {
#pragma omp parallel for
  for (Index i = 0; i < std::ssize(bytes); i += Width) std::ranges::reverse(bytes.subspan(i, Width));
}

/// The narrowest type for the whole numbers that the scalings give, on any of the ranks.
VoxelType integer_type_for(const Image& image, std::span<const Scaling> slices,
                           const Communicator& ranks = {}) {
  double low = 0;
  double high = 0;
#pragma omp parallel reduction(min : low) reduction(max : high)
  {
    std::vector<double> row(image.size[0]);
#pragma omp for
    for (Index i = 0; i < image.size[1] * image.size[2]; ++i) {
      load_row(image.values, i * image.size[0], row);
      const Scaling scaling = slices[i / image.size[1]];
      for (const double value : row) {
        low = std::min(low, scaling.slope * value + scaling.intercept);
        high = std::max(high, scaling.slope * value + scaling.intercept);
      }
    }
  }
  low = ranks.min(low);
  high = ranks.max(high);
  for (const int bytes : {1, 2, 4}) {
    const double count = std::ldexp(1, 8 * bytes);
    if (low >= 0 && high < count) return voxel_type('u', bytes);
    if (low >= -count / 2 && high < count / 2) return voxel_type('i', bytes);
  }
  return VoxelType::float64;
}

bool is_real(VoxelType type) { return type == VoxelType::float32 || type == VoxelType::float64; }

void convert(Image& image, VoxelType type) {
  if (type != type_of(image.values)) image.values = converted(image, type, [](Index, std::span<double>) {});
}

void narrow(Image& image, const Communicator& ranks = {}) {
  convert(image, integer_type_for(image, std::vector<Scaling>(image.size[2]), ranks));
}

template <class Integer>
void narrow_integers(Image& image) {
  auto& values = std::get<std::vector<double>>(image.values);
  constexpr double exact_below = 0x1p53;
  Index too_large = 0;
#pragma omp parallel for reduction(+ : too_large)
  for (Index i = 0; i < std::ssize(values); ++i) {
    values[i] = static_cast<double>(std::bit_cast<Integer>(values[i]));
    too_large += static_cast<Index>(std::abs(values[i]) >= exact_below);
  }
  if (too_large > 0) {
    refuse(
        "it holds integers of 2^53 or more, which cannot be told apart. Check the number type and "
        "byte order, or renumber the labels.");
  }
  narrow(image);
}

double half_float(unsigned bits) {
  const int exponent = static_cast<int>((bits >> 10) & 31);
  const unsigned fraction = bits & 1023;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

}  // namespace

Index VoxelLayout::bytes() const {
  check_size(size);
  return product(size) * bytes_per_voxel(type);
}

VoxelBuffer::VoxelBuffer(const VoxelLayout& layout, const Portion& portion)
    : layout_(layout), part_{.whole_size = layout.turned(layout.size)} {
  check_size(layout.size);
  part_.layers = portion.layers_of(part_.whole_size);
  part_.image.size = layout.turned(slab_size(part_.whole_size, part_.layers));
  part_.image.values = allocate_values(carrier_of(layout.type), part_.image.size, portion.memory);
  allow_time_for(static_cast<double>(layout.bytes()));
}

ImagePart VoxelBuffer::finish() && {
  if (layout_.byte_order == ByteOrder::big) {
    const Index width = bytes_per_voxel(layout_.type);
    if (width == 2) reverse_each_value<2>(bytes());
    if (width == 4) reverse_each_value<4>(bytes());
    if (width == 8) reverse_each_value<8>(bytes());
  }
  Image& image = part_.image;
  if (layout_.type == VoxelType::int64) narrow_integers<std::int64_t>(image);
  if (layout_.type == VoxelType::uint64) narrow_integers<std::uint64_t>(image);
  if (layout_.type == VoxelType::float16) {
    image.values = converted(image, VoxelType::float32, [](Index, std::span<double> row) {
      for (double& value : row) value = half_float(static_cast<unsigned>(value));
    });
  }
  if (layout_.order == AxisOrder::xyz) image = swap_x_and_z(std::move(image));
  return std::move(part_);
}

ImagePart copy_layers(const void* voxels, const VoxelLayout& layout, const Portion& portion,
                      Index first_layer) {
  VoxelBuffer buffer(layout, portion);
  const Index start = (buffer.layers().begin - first_layer) * (layout.bytes() / layout.size[2]);
  std::memcpy(buffer.bytes().data(), static_cast<const std::byte*>(voxels) + start, buffer.bytes().size());
  return std::move(buffer).finish();
}

VoxelValues converted(const Image& image, VoxelType type,
                      const std::function<void(Index, std::span<double>)>& change) {
  VoxelValues result = allocate_values(type, image.size);
#pragma omp parallel
  {
    std::vector<double> row(image.size[0]);
#pragma omp for
    for (Index i = 0; i < image.size[1] * image.size[2]; ++i) {
      load_row(image.values, i * image.size[0], row);
      change(i / image.size[1], row);
      store_row(row, result, i * image.size[0]);
    }
  }
  return result;
}

void agree_on_type(Image& image, const Communicator& ranks) {
  const std::vector<VoxelType> types = ranks.each(type_of(image.values));
  if (std::ranges::count(types, types[0]) == ranks.count()) return;
  for (const VoxelType real : {VoxelType::float64, VoxelType::float32}) {
    if (std::ranges::count(types, real) > 0) return convert(image, real);
  }
  narrow(image, ranks);
}

VoxelType voxel_type(char kind, Index bytes) {
  for (const auto& [name, type] : voxel_type_names) {
    if (name[0] == kind && bytes_per_voxel(type) == bytes) return type;
  }
  refuse("its voxels are not integers or real numbers of up to 64 bits. Save the image with such a type.");
}

std::optional<Index3> size_of_array(std::vector<Index> shape) {
  while (shape.size() > 3 && shape.back() == 1) shape.pop_back();
  while (shape.size() > 3 && shape.front() == 1) shape.erase(shape.begin());
  if (shape.size() == 2) return Index3{shape[1], shape[0], 1};
  if (shape.size() == 3) return Index3{shape[2], shape[1], shape[0]};
  return std::nullopt;
}

ShortFile::ShortFile(const Index3& size, double needed, double held)
    : InputError(fmt::format("its header claims {} voxels, which need {:.0f} bytes, but the file holds only "
                             "{:.0f}. It is truncated "
                             "or damaged: copy or export it again.",
                             describe(size), needed, held)),
      held_bytes(held) {}

void check_claim(const Index3& size, double needed, double stored, double compression_ratio) {
  check_size(size);
  if (needed > stored * compression_ratio) throw ShortFile(size, needed, stored);
}

void apply_scalings(ImagePart& part) {
  std::vector<Scaling> slices = std::exchange(part.scalings, {});
  if (std::ranges::count(slices, Scaling{}) == std::ssize(slices)) return;
  Image& image = part.image;
  slices.resize(image.size[2], Scaling(slices.front()));
  const VoxelType stored = type_of(image.values);
  const bool whole = !is_real(stored) && std::ranges::all_of(slices, [](const Scaling& scaling) {
    return scaling.slope == std::round(scaling.slope) && scaling.intercept == std::round(scaling.intercept);
  });
  const VoxelType type = whole ? integer_type_for(image, slices) : real_type_for(stored);
  image.values = converted(image, type, [&](Index z, std::span<double> row) {
    for (double& value : row) value = slices[z].slope * value + slices[z].intercept;
  });
}

ImagePart read_channel(const Index3& size, Index channels, Index channel, const Portion& portion,
                       const std::function<ImagePart(const Portion&)>& read) {
  if (channels == 1) return read(portion);
  ImagePart part = read({[&](const Index3&) { return portion.layers_of(size); }, portion.memory});
  const Index3 own = slab_size(size, part.layers);
  part.image.size = {channels, own[0], own[1] * own[2]};
  VoxelValues values =
      crop_image(std::move(part.image), {{channel, 0, 0}, {1, own[0], own[1] * own[2]}}).values;
  part.image = {.size = own, .values = std::move(values)};
  part.whole_size = size;
  return part;
}

void check_channels(Index channels, const MeshSource& source) {
  if (source.component && channels != 3)
    refuse("it has {} value{} a voxel, and a displacement needs three.", channels, channels == 1 ? "" : "s");
  if (!source.component && channels != 1)
    refuse("it has {} values a voxel, such as colours, times or components. Save one volume alone.",
           channels);
}

ImagePart read_box(const Index3& stored_size, const Crop& box, const Portion& portion,
                   const std::function<ImagePart(const Portion&)>& read) {
  check_size(stored_size);
  if (box.size == stored_size) return read(portion);
  const Slab layers = portion.layers_of(box.size);
  const auto stored_layers = [&](const Index3&) {
    return Slab{box.from[2] + layers.begin, box.from[2] + layers.end};
  };
  ImagePart part = read({stored_layers, portion.memory});
  part.image =
      crop_image(std::move(part.image), {{box.from[0], box.from[1], 0}, slab_size(box.size, layers)});
  part.image.origin = {};
  part.whole_size = box.size;
  part.layers = layers;
  return part;
}

ImagePart parse_voxels(std::string_view text, const VoxelLayout& layout, const Portion& portion) {
  check_claim(layout.size,
              static_cast<double>(layout.bytes()) / static_cast<double>(bytes_per_voxel(layout.type)),
              static_cast<double>(text.size()));
  ImagePart part = VoxelBuffer({layout.size, VoxelType::float64}, portion).finish();
  auto& values = std::get<std::vector<double>>(part.image.values);
  const Index first = flat_index({0, 0, part.layers.begin}, layout.size);
  for (Index i = 0; i < product(layout.size); ++i) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n,+"), text.size()));
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} ||
        (!is_real(layout.type) && !(std::isfinite(value) && value == std::round(value))))
      refuse_damaged(fmt::format("voxel {} of {} is missing, or no number", i + 1, product(layout.size)));
    text.remove_prefix(end - text.data());
    if (i >= first && i - first < std::ssize(values)) values[i - first] = value;
  }
  if (is_real(layout.type)) {
    convert(part.image, layout.type);
  } else {
    narrow(part.image);
  }
  return part;
}

void keep_grey(std::span<const std::byte> pixels, Index samples, Index value_bytes, std::byte* grey) {
  if (samples == 1) {
    std::ranges::copy(pixels, grey);
    return;
  }
  for (const std::byte* pixel = pixels.data(); pixel != pixels.data() + pixels.size();
       pixel += samples * value_bytes) {
    for (Index i = 0; i < value_bytes; ++i) {
      if (samples >= 3 && (pixel[i] != pixel[value_bytes + i] || pixel[i] != pixel[2 * value_bytes + i])) {
        refuse(
            "it is a colour image: its red, green and blue channels differ. Save it as grey values or "
            "labels, with one channel.");
      }
      *grey++ = pixel[i];
    }
  }
}

}  // namespace feconv
