// MetaImage. MetaIO reads the header, but not the voxels: it would not notice compressed data that ends
// early.
#include <vtkmetaio/metaImage.h>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

VoxelLayout metaimage_layout(const vtkmetaio::MetaImage& header) {
  std::vector<Index> shape;
  for (int axis = header.NDims() - 1; axis >= 0; --axis) shape.push_back(header.DimSize(axis));
  const auto size = size_of_array(shape);
  if (!size) refuse("it has {} axes, and an image needs three. Save one volume alone.", shape.size());

  const vtkmetaio::MET_ValueEnumType type = header.ElementType();
  if (type < vtkmetaio::MET_CHAR || type > vtkmetaio::MET_DOUBLE)
    refuse_damaged("its ElementType is no number");
  const char integer_kind =
      std::string_view(vtkmetaio::MET_ValueTypeName[type]).starts_with("MET_U") ? 'u' : 'i';
  return {*size,
          voxel_type(type >= vtkmetaio::MET_FLOAT ? 'f' : integer_kind, vtkmetaio::MET_ValueTypeSize[type]),
          header.BinaryDataByteOrderMSB() ? ByteOrder::big : ByteOrder::little};
}

/// MetaIO fills in what the header's `text` lacks, and does not tell.
void place_metaimage(ImagePart& part, const vtkmetaio::MetaImage& header, std::string_view text) {
  const auto has = [&](std::string_view keys) {
    return std::ranges::any_of(split(text, "\r\n"), [&](std::string_view line) {
      return std::ranges::count(split(keys, " "), trimmed_text(line.substr(0, line.find_first_of("=:")))) > 0;
    });
  };
  const int count = std::min(header.NDims(), 3);
  Vector3 spacing{no_spacing, no_spacing, no_spacing};
  Vector3 centre{};
  AxisVectors axes{};
  for (int axis = 0; axis < count; ++axis) {
    if (has("ElementSize")) spacing[axis] = header.ElementSize(axis);
    if (has("ElementSpacing")) spacing[axis] = header.ElementSpacing(axis);
    centre[axis] = header.Position(axis);
    for (int i = 0; i < count; ++i) axes[axis][i] = header.TransformMatrix(axis, i);
  }
  set_spacing(part, spacing, has("DistanceUnits") ? header.DistanceUnitsName() : "");
  part.placement.anchor = Anchor::centre;
  if (has("Offset Position Origin")) set_origin(part, centre, Anchor::centre);
  if (axes != AxisVectors{} && has("TransformMatrix Rotation Orientation")) set_direction(part, axes);
}

ImagePart read_metaimage(const MeshSource& source, const Portion& portion) {
  std::ifstream text(source.file, std::ios::binary);
  vtkmetaio::MetaImage header;
  if (!header.ReadStream(0, &text, false)) refuse_damaged("its header is not valid");
  const Index channels = header.ElementNumberOfChannels();
  check_channels(channels, source);
  VoxelLayout layout = metaimage_layout(header);
  const Index3 size = layout.size;
  layout.size[0] *= channels;
  const std::string name = header.ElementDataFileName();
  if (!header.BinaryData() || name.starts_with("LIST") || name.find('%') != std::string::npos) {
    refuse("its voxels are text, or spread over several files. Save them as binary data in one file.");
  }
  const bool attached = lower_case(name) == "local";
  const std::filesystem::path file = attached ? source.file : detached_file(source.file, name);
  const bool compressed = header.CompressedData() || has_gzip_name(file);
  Index offset = header.HeaderSize();
  if (offset == -1 && !compressed) {
    // The voxels are the file's last bytes.
    offset = std::max<Index>(0, static_cast<Index>(std::filesystem::file_size(file)) - layout.bytes());
  } else if (offset <= 0) {
    offset = attached ? Index{text.tellg()} : 0;
  }
  if (offset < 0) refuse_damaged("it ends within its header");

  // Where the header does not know that the file was gzipped, it counts the unpacked bytes.
  ByteStream stream(file, compressed, header.CompressedData() ? offset : 0);
  if (!header.CompressedData()) stream.skip(offset);
  ImagePart part = read_channel(size, channels, source.component.value_or(0), portion,
                                [&](const Portion& stored) { return stream.read_voxels(layout, stored); });
  // An editor may have added a line's end.
  if (const Index extra = stream.finish(); extra > 2) {
    part.warnings.push_back(fmt::format("{} bytes follow its voxels. Check DimSize and ElementType.", extra));
  }
  const std::string start = file_head(source.file, 1 << 20);
  place_metaimage(part, header, std::string_view(start).substr(0, start.find("ElementDataFile")));
  return part;
}

}  // namespace

extern const Format metaimage_format{.name = "a MetaImage file",
                                     .extensions = ".mha .mhd ",
                                     .read = read_metaimage,
                                     .holds_vectors = true,
                                     .isolated = true};

}  // namespace feconv
