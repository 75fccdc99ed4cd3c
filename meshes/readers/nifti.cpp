// NIfTI-1, NIfTI-2 and Analyze. nifti_clib reads the header, but not the voxels: it would turn NaN into 0,
// and fill up a short file.
#include <nifti2_io.h>

#include <cmath>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/slice_folder.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

struct NiftiHeader {
  std::unique_ptr<nifti_image, decltype(&nifti_image_free)> fields{nullptr, nifti_image_free};
  int version = 0;
  /// As stored: the library replaces a spacing of 0 by 1.
  Vector3 spacing{};

  /// Version 1 stores floats.
  [[nodiscard]] double real(double value) const {
    return version == 2 ? value : as_decimal(static_cast<float>(value));
  }
};

template <class Stored>
void convert_nifti_header(NiftiHeader& header, std::string_view bytes,
                          nifti_image* convert(Stored, const char*)) {
  if (bytes.size() < sizeof(Stored)) refuse_damaged("it ends within its header");
  auto stored = number_at<Stored>(bytes, 0);
  header.fields.reset(convert(stored, nullptr));
  if (!header.fields || header.fields->ndim < 1 || header.fields->ndim > 7)
    refuse_damaged("its header is not valid");
  if (header.fields->byteorder != nifti_short_order()) swap_nifti_header(&stored, header.version);
  for (int axis = 0; axis < 3; ++axis) {
    const bool absent = axis >= header.fields->ndim;
    header.spacing[axis] = absent ? header.spacing[0] : header.real(stored.pixdim[axis + 1]);
  }
}

NiftiHeader read_nifti_header(const std::filesystem::path& file) {
  std::string bytes(sizeof(nifti_2_header), '\0');
  bytes.resize(ByteStream(file, has_gzip_name(file)).read_some(std::as_writable_bytes(std::span(bytes))));
  NiftiHeader header;
  header.version = nifti_header_version(bytes.data(), bytes.size());
  if (header.version < 0) refuse_damaged("it does not start with a NIfTI header");
  if (header.version == 2) {
    convert_nifti_header(header, bytes, nifti_convert_n2hdr2nim);
  } else {
    convert_nifti_header(header, bytes, nifti_convert_n1hdr2nim);
  }
  return header;
}

VoxelLayout nifti_layout(const nifti_image& header) {
  Index3 size{1, 1, 1};
  for (int axis = 0; axis < header.ndim; ++axis) {
    const Index extent = header.dim[axis + 1];
    if (axis < 3) {
      size[axis] = extent;
    } else if (extent > 1) {
      refuse("it has {} values a voxel, such as times or components. Save one volume alone.", extent);
    }
  }
  // Such as UINT16 or FLOAT32.
  const std::string type = lower_case(nifti_datatype_string(header.datatype));
  if (type.starts_with("rgb")) refuse("it is a colour image. Save it as grey values or labels.");
  const bool big = header.byteorder != nifti_short_order();
  return {size, voxel_type(type[0], header.nbyper), big ? ByteOrder::big : ByteOrder::little};
}

/// The voxels of NAME.hdr are in NAME.img or NAME.img.gz.
std::filesystem::path nifti_voxel_file(const std::filesystem::path& header) {
  if (lower_case(header.extension().string()) != ".hdr") return header;
  const std::string name = lower_case(header.stem().string()) + ".img";
  for (const std::filesystem::path& file : visible_files(std::filesystem::absolute(header).parent_path())) {
    const std::string other = lower_case(file.filename().string());
    if (other == name || other == name + ".gz") return file;
  }
  refuse("its voxels belong in {}.img, in the same folder, and there is no such file.",
         header.stem().string());
}

ImagePart read_nifti(const MeshSource& source, const Portion& portion) {
  const NiftiHeader header = read_nifti_header(source.file);
  const nifti_image& fields = *header.fields;
  const std::filesystem::path voxel_file = nifti_voxel_file(source.file);
  ByteStream stream(voxel_file, has_gzip_name(voxel_file));
  stream.skip(fields.iname_offset);
  const VoxelLayout layout = nifti_layout(fields);
  ImagePart part = stream.read_voxels(layout, portion);
  stream.finish();
  if (fields.scl_slope != 0) {
    const Scaling scaling{header.real(fields.scl_slope), header.real(fields.scl_inter)};
    rescale(part, layout.type, std::vector(part.whole_size[2], scaling));
  }
  const nifti_dmat44& placement = fields.sform_code > 0 ? fields.sto_xyz : fields.qto_xyz;
  place_by_centre(
      part, header.spacing,
      {header.real(placement.m[0][3]), header.real(placement.m[1][3]), header.real(placement.m[2][3])});
  return part;
}

}  // namespace

extern const Format nifti_format{
    .name = "a NIfTI file", .extensions = ".nii .nii.gz .hdr ", .read = read_nifti, .isolated = true};

}  // namespace feconv
