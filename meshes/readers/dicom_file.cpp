#include "meshes/readers/dicom_file.hpp"

#include <gdcmImageReader.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfItems.h>

#include <algorithm>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// The group in the upper half, and the element in the lower.
enum class DicomTag : std::uint32_t {
  slice_thickness = 0x00180050,
  spacing_between_slices = 0x00180088,
  imager_pixel_spacing = 0x00181164,
  scanned_pixel_spacing = 0x00182010,
  series_id = 0x0020000e,
  series_number = 0x00200011,
  instance_number = 0x00200013,
  position = 0x00200032,
  orientation = 0x00200037,
  slice_location = 0x00201041,
  plane_position_group = 0x00209113,
  plane_orientation_group = 0x00209116,
  frame_count = 0x00280008,
  rows = 0x00280010,
  pixel_spacing = 0x00280030,
  bits_stored = 0x00280101,
  pixel_representation = 0x00280103,
  intercept = 0x00281052,
  slope = 0x00281053,
  modality_table = 0x00283000,
  table_descriptor = 0x00283002,
  table_data = 0x00283006,
  pixel_measures_group = 0x00289110,
  value_transformation_group = 0x00289145,
  frame_offsets = 0x3004000c,
  shared_groups = 0x52009229,
  per_frame_groups = 0x52009230,
  pixels = 0x7fe00010,
};

gdcm::Tag gdcm_tag(DicomTag tag) { return {static_cast<std::uint32_t>(tag)}; }

std::string_view dicom_bytes(const gdcm::DataSet& data, DicomTag tag) {
  const gdcm::ByteValue* const value =
      data.FindDataElement(gdcm_tag(tag)) ? data.GetDataElement(gdcm_tag(tag)).GetByteValue() : nullptr;
  if (value == nullptr || value->GetPointer() == nullptr) return {};
  return {value->GetPointer(), value->GetLength()};
}

std::string dicom_text(const gdcm::DataSet& data, DicomTag tag) {
  std::string text(dicom_bytes(data, tag));
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\0'; });
  return text;
}

/// Some writers put their language's decimal comma.
std::vector<double> dicom_numbers(const gdcm::DataSet& data, DicomTag tag) {
  std::string text = dicom_text(data, tag);
  std::ranges::replace(text, ',', '.');
  std::vector<double> numbers = parse_numbers(text, "\\");
  if (numbers.size() != split(text, "\\").size()) refuse_damaged(fmt::format("{} is no number", text));
  return numbers;
}

std::vector<gdcm::DataSet> dicom_items(const gdcm::DataSet& data, DicomTag tag) {
  std::vector<gdcm::DataSet> items;
  if (!data.FindDataElement(gdcm_tag(tag))) return items;
  const gdcm::SmartPointer<gdcm::SequenceOfItems> sequence =
      data.GetDataElement(gdcm_tag(tag)).GetValueAsSQ();
  for (std::size_t i = 1; sequence != nullptr && i <= sequence->GetNumberOfItems(); ++i)
    items.push_back(sequence->GetItem(i).GetNestedDataSet());
  return items;
}

/// Where a frame's attributes may stand: in its own functional groups, in those that all frames share, or at
/// the top of the file.
struct FrameAttributes {
  std::vector<const gdcm::DataSet*> groups;
  const gdcm::DataSet& top;

  /// Empty unless there are that many.
  [[nodiscard]] std::vector<double> in_groups(DicomTag group, DicomTag tag, std::size_t count) const {
    for (const gdcm::DataSet* data : groups) {
      for (const gdcm::DataSet& item : dicom_items(*data, group)) {
        if (auto numbers = dicom_numbers(item, tag); numbers.size() == count) return numbers;
      }
    }
    return {};
  }
  [[nodiscard]] std::vector<double> at_top(DicomTag tag, std::size_t count) const {
    const std::vector<double> numbers = dicom_numbers(top, tag);
    return numbers.size() == count ? numbers : std::vector<double>{};
  }
  [[nodiscard]] std::vector<double> numbers(DicomTag group, DicomTag tag, std::size_t count) const {
    const std::vector<double> found = in_groups(group, tag, count);
    return found.empty() ? at_top(tag, count) : found;
  }
  [[nodiscard]] std::optional<double> number(DicomTag group, DicomTag tag) const {
    const std::vector<double> found = numbers(group, tag, 1);
    return found.empty() ? std::nullopt : std::optional(found[0]);
  }
};

void describe_frame(const FrameAttributes& attributes, DicomFrame& frame) {
  using enum DicomTag;
  frame.position = attributes.in_groups(plane_position_group, position, 3);
  // At the top of a file of many frames, it is only the first one's.
  if (frame.position.empty() && frame.number == 0) frame.position = attributes.at_top(position, 3);
  frame.orientation = attributes.numbers(plane_orientation_group, orientation, 6);
  for (const DicomTag tag : {pixel_spacing, imager_pixel_spacing, scanned_pixel_spacing}) {
    if (frame.pixel_spacing.empty()) frame.pixel_spacing = attributes.numbers(pixel_measures_group, tag, 2);
  }
  for (const DicomTag tag : {spacing_between_slices, slice_thickness}) {
    if (frame.distance.value_or(0) == 0) frame.distance = attributes.number(pixel_measures_group, tag);
  }
  frame.scaling = {attributes.number(value_transformation_group, slope).value_or(1),
                   attributes.number(value_transformation_group, intercept).value_or(0)};
  if (frame.scaling.slope == 0) frame.scaling.slope = 1;
}

/// Returns the length of the file from the start of its pixel data.
double read_up_to_pixels(gdcm::Reader& reader, const std::filesystem::path& path) {
  const auto length = static_cast<double>(std::filesystem::file_size(path));
  allow_time_for(length);
  const gdcm::Tag pixels = gdcm_tag(DicomTag::pixels);
  reader.SetFileName(path.c_str());
  if (!reader.ReadUpToTag(pixels, {pixels})) refuse_damaged("its header cannot be read");
  return length - static_cast<double>(reader.GetStreamCurrentPosition());
}

VoxelLayout dicom_layout(const gdcm::Image& image) {
  const gdcm::PixelFormat& pixel = image.GetPixelFormat();
  if (pixel.GetSamplesPerPixel() != 1) refuse("it is a colour image. Export the scan's grey values.");
  const Index bits = pixel.GetBitsAllocated();
  if (bits != 1 && bits % 8 != 0) refuse("it has {} bits a value. Convert it to 8 or 16.", bits);
  const Index frames = image.GetNumberOfDimensions() > 2 ? image.GetDimension(2) : 1;
  return {{image.GetDimension(0), image.GetDimension(1), frames},
          voxel_type(pixel.GetPixelRepresentation() == 0 ? 'u' : 'i', (bits + 7) / 8)};
}

/// A segmentation's bits run on through rows and frames, from each byte's lowest.
ImagePart unpack_dicom_bits(std::string_view bits, const VoxelLayout& layout, const Portion& portion) {
  check_claim(layout.size, static_cast<double>(layout.bytes()) / 8, static_cast<double>(bits.size()));
  VoxelBuffer buffer(layout, portion);
  Index next = flat_index({0, 0, buffer.layers().begin}, layout.size);
  for (std::byte& voxel : buffer.bytes()) {
    voxel = static_cast<std::byte>(bits[next / 8]) >> (next % 8) & std::byte{1};
    ++next;
  }
  return std::move(buffer).finish();
}

/// GDCM decodes all frames at once.
ImagePart decode_dicom(const gdcm::Image& image, const VoxelLayout& layout, const Portion& portion) {
  const bool all_wanted = portion.layers_of(layout.size).layers() == layout.size[2];
  VoxelBuffer buffer(layout, {.memory = portion.memory});
  if (image.GetBufferLength() != buffer.bytes().size() ||
      !image.GetBuffer(reinterpret_cast<char*>(buffer.bytes().data()))) {
    refuse_damaged("its pixels cannot be decoded");
  }
  return all_wanted ? std::move(buffer).finish() : copy_layers(buffer.bytes().data(), layout, portion);
}

/// Some encoders compress signed pixels as unsigned numbers of BitsStored bits.
void extend_sign(Image& image, const gdcm::DataSet& header) {
  const std::string_view stored = dicom_bytes(header, DicomTag::bits_stored);
  const std::string_view sign = dicom_bytes(header, DicomTag::pixel_representation);
  if (stored.size() < 2 || sign.size() < 2 || number_at<std::uint16_t>(sign, 0) == 0) return;
  const VoxelType type = type_of(image.values);
  const Index bytes = bytes_per_voxel(type);
  const double count = std::ldexp(1, number_at<std::uint16_t>(stored, 0));
  if (name_of(type)[0] == 'i' && count >= std::ldexp(1, static_cast<int>(8 * bytes))) return;
  if (count > std::ldexp(1, static_cast<int>(8 * bytes)) || bytes > 4) return;
  image.values = converted(image, voxel_type('i', bytes), [&](Index, std::span<double> row) {
    for (double& value : row) {
      if (value >= count / 2) value = std::fmod(value + count / 2, count) - count / 2;
    }
  });
}

/// The table stands in place of a slope and an intercept. Values beyond its ends take its first or last
/// entry.
void look_up_modality(Image& image, const gdcm::DataSet& header) {
  for (const gdcm::DataSet& table : dicom_items(header, DicomTag::modality_table)) {
    const std::string_view descriptor = dicom_bytes(table, DicomTag::table_descriptor);
    const std::string_view entries = dicom_bytes(table, DicomTag::table_data);
    const Index given = number_at<std::uint16_t>(descriptor, 0);
    const Index count = given == 0 ? 1 << 16 : given;
    const bool is_signed = name_of(type_of(image.values))[0] == 'i';
    const Index first =
        is_signed ? Index{number_at<std::int16_t>(descriptor, 2)} : number_at<std::uint16_t>(descriptor, 2);
    const bool wide = std::ssize(entries) >= 2 * count;
    image.values = converted(image, VoxelType::uint16, [&](Index, std::span<double> row) {
      for (double& value : row) {
        const Index k = std::clamp<Index>(static_cast<Index>(value) - first, 0, count - 1);
        if (k >= std::ssize(entries)) continue;
        value = wide ? number_at<std::uint16_t>(entries, 2 * k) : number_at<std::uint8_t>(entries, k);
      }
    });
    if (std::ssize(entries) < count) refuse_damaged("its modality's table is too short");
  }
}

}  // namespace

std::string DicomFrame::name() const {
  return count == 1 ? file.filename().string()
                    : fmt::format("frame {} of {}", number + 1, file.filename().string());
}

DicomHeader read_dicom_header(const std::filesystem::path& file) {
  using enum DicomTag;
  gdcm::Reader reader;
  read_up_to_pixels(reader, file);
  const gdcm::DataSet& data = reader.GetFile().GetDataSet();
  gdcm::MediaStorage kind;
  kind.SetFromFile(reader.GetFile());
  DicomHeader header{dicom_text(data, series_id), dicom_text(data, series_number)};
  if (!data.FindDataElement(gdcm_tag(rows)) && !gdcm::MediaStorage::IsImage(kind)) return header;

  const std::string count_text = dicom_text(data, frame_count);
  const Index count =
      count_text.empty() ? 1 : std::max<Index>(parse_integer(count_text, "count of frames"), 1);
  check_size({1, 1, count});
  const std::vector<gdcm::DataSet> shared = dicom_items(data, shared_groups);
  const std::vector<gdcm::DataSet> own = dicom_items(data, per_frame_groups);
  const std::vector<double> offsets = dicom_numbers(data, count == 1 ? slice_location : frame_offsets);
  for (Index k = 0; k < count; ++k) {
    FrameAttributes attributes{{}, data};
    if (k < std::ssize(own)) attributes.groups.push_back(&own[k]);
    if (!shared.empty()) attributes.groups.push_back(shared.data());
    DicomFrame& frame = header.frames.emplace_back(DicomFrame{file, k, count});
    describe_frame(attributes, frame);
    if (std::ssize(offsets) == count) frame.location = offsets[k];
    if (count == 1) frame.instance = parse_number(dicom_text(data, instance_number));
  }
  return header;
}

ImagePart read_dicom_pixels(const std::filesystem::path& file, const Portion& portion) {
  // Reading the pixels, GDCM fills up what a short file lacks, and changes the header to suit them.
  gdcm::Reader header;
  const double pixel_bytes = read_up_to_pixels(header, file);
  gdcm::ImageReader reader;
  reader.SetFileName(file.c_str());
  if (!reader.Read()) refuse_damaged("its pixels cannot be read");
  const gdcm::Image& image = reader.GetImage();
  const VoxelLayout layout = dicom_layout(image);
  const auto* const fragments = image.GetDataElement().GetSequenceOfFragments();
  const bool single_bits = image.GetPixelFormat().GetBitsAllocated() == 1;
  if (fragments != nullptr) {
    if (single_bits) refuse("its single bits are compressed. Save it uncompressed.");
    check_claim(layout.size, fragments->ComputeLength(), pixel_bytes);
  } else if (!reader.GetFile().GetHeader().GetDataSetTransferSyntax().IsEncoded()) {
    check_claim(layout.size, static_cast<double>(layout.bytes()) / (single_bits ? 8 : 1), pixel_bytes);
  }
  if (single_bits)
    return unpack_dicom_bits(dicom_bytes(reader.GetFile().GetDataSet(), DicomTag::pixels), layout, portion);
  ImagePart part = decode_dicom(image, layout, portion);
  extend_sign(part.image, header.GetFile().GetDataSet());
  look_up_modality(part.image, header.GetFile().GetDataSet());
  return part;
}

}  // namespace feconv
