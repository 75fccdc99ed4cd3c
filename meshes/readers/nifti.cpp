// NIfTI-1, NIfTI-2 and Analyze: a header of fixed layout, then the voxels, in the same file or in NAME.img.
//
// nifti_clib is of no use here. conda-forge lacks it, and it turns NaN into 0 and fills up a short file.
#include <cmath>

#include "kernels/runtime/portable.hpp"
#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// Where the fields lie, in bytes. Those that follow each other in the standard share an entry.
struct NiftiOffsets {
  Index header_bytes, magic, intent_code, datatype, dim, pixdim, vox_offset, scl_slope, xyzt_units,
      qform_code, quatern_b;
};
constexpr NiftiOffsets nifti_1{348, 344, 68, 70, 40, 76, 108, 112, 123, 252, 256};
constexpr NiftiOffsets nifti_2{540, 4, 504, 12, 16, 104, 168, 176, 500, 344, 352};

/// Version 2 has 64-bit numbers, where version 1 has floats and shorts.
class NiftiHeader {
 public:
  explicit NiftiHeader(const std::filesystem::path& file) {
    ByteStream stream(file, has_gzip_name(file));
    bytes_ = stream.read_exactly(4);
    const auto is_length = [](Index length) {
      return length == nifti_1.header_bytes || length == nifti_2.header_bytes;
    };
    if (!is_length(field<std::int32_t>(0))) order_ = ByteOrder::big;
    if (!is_length(field<std::int32_t>(0))) refuse_damaged("it does not start with a NIfTI header");
    wide_ = field<std::int32_t>(0) == nifti_2.header_bytes;
    bytes_ += stream.read_exactly(at().header_bytes - 4);
  }

  [[nodiscard]] ByteOrder byte_order() const { return order_; }
  [[nodiscard]] bool is_analyze() const { return bytes_[at().magic] != 'n'; }
  [[nodiscard]] int datatype() const { return field<std::int16_t>(at().datatype); }
  /// ITK gives its images of vectors this intent, and leaves their components in LPS.
  [[nodiscard]] bool has_vector_intent() const {
    return (wide_ ? field<std::int32_t>(at().intent_code) : field<std::int16_t>(at().intent_code)) == 1007;
  }
  [[nodiscard]] Index dim(Index k) const {
    return wide_ ? field<std::int64_t>(at().dim + 8 * k) : field<std::int16_t>(at().dim + 2 * k);
  }
  [[nodiscard]] double pixdim(Index k) const { return real(at().pixdim, k); }
  /// In Analyze, SPM keeps its scale in the same place.
  [[nodiscard]] Scaling scaling() const { return {real(at().scl_slope, 0), real(at().scl_slope, 1)}; }

  [[nodiscard]] Index voxel_offset(bool attached) const {
    const double offset =
        wide_ ? static_cast<double>(field<std::int64_t>(at().vox_offset)) : field<float>(at().vox_offset);
    if (!(std::abs(offset) < 1e15)) refuse_damaged("its vox_offset is no number");
    return std::max(static_cast<Index>(offset), attached ? at().header_bytes + 4 : 0);
  }

  [[nodiscard]] std::string_view unit() const {
    constexpr std::array<std::string_view, 8> units{"", "m", "mm", "um"};
    const int code = wide_ ? field<std::int32_t>(at().xyzt_units) : field<std::uint8_t>(at().xyzt_units);
    return is_analyze() ? "" : units.at(code & 7);
  }

  [[nodiscard]] bool has_qform() const { return form_code(0) > 0; }
  [[nodiscard]] bool has_sform() const { return form_code(1) > 0; }
  /// The quaternion's b, c and d, and then the first voxel's position.
  [[nodiscard]] double qform(Index k) const { return real(at().quatern_b, k); }
  [[nodiscard]] Vector3 sform_column(Index k) const {
    return {real(at().quatern_b, 6 + k), real(at().quatern_b, 10 + k), real(at().quatern_b, 14 + k)};
  }

 private:
  [[nodiscard]] const NiftiOffsets& at() const { return wide_ ? nifti_2 : nifti_1; }
  template <class T>
  [[nodiscard]] T field(Index offset) const {
    return number_at<T>(bytes_, offset, order_);
  }
  [[nodiscard]] double real(Index first, Index k) const {
    return wide_ ? field<double>(first + 8 * k) : as_decimal(field<float>(first + 4 * k));
  }
  [[nodiscard]] int form_code(Index k) const {
    if (is_analyze()) return 0;
    return wide_ ? field<std::int32_t>(at().qform_code + 4 * k)
                 : field<std::int16_t>(at().qform_code + 2 * k);
  }

  std::string bytes_;
  ByteOrder order_ = ByteOrder::little;
  bool wide_ = false;
};

VoxelType nifti_type(int code) {
  using enum VoxelType;
  constexpr std::array<std::pair<int, VoxelType>, 10> types{{{2, uint8},
                                                             {4, int16},
                                                             {8, int32},
                                                             {16, float32},
                                                             {64, float64},
                                                             {256, int8},
                                                             {512, uint16},
                                                             {768, uint32},
                                                             {1024, int64},
                                                             {1280, uint64}}};
  for (const auto& [known, type] : types) {
    if (known == code) return type;
  }
  if (code == 128 || code == 2304) refuse("it is a colour image. Save it as grey values or labels.");
  return voxel_type('?', 0);
}

/// The volumes of a vector's components follow each other.
ImagePart read_nifti_voxels(ByteStream& stream, const NiftiHeader& header, const MeshSource& source,
                            const Portion& portion) {
  if (header.dim(0) < 1 || header.dim(0) > 7) refuse_damaged("its header is not valid");
  Index3 size{1, 1, 1};
  Index volumes = 1;
  for (int axis = 0; axis < header.dim(0); ++axis) {
    const Index extent = header.dim(axis + 1);
    if (axis < 3) {
      size[axis] = extent;
    } else {
      volumes = std::min(volumes * std::clamp<Index>(extent, 1, max_extent), max_extent);
    }
  }
  check_channels(volumes, source);
  const VoxelLayout layout{size, nifti_type(header.datatype()), header.byte_order()};
  stream.skip(source.component.value_or(0) * layout.bytes());
  return stream.read_voxels(layout, portion);
}

/// The columns of the quaternion's rotation. pixdim[0] mirrors the last.
AxisVectors qform_axes(const NiftiHeader& header) {
  const Vector3 v{header.qform(0), header.qform(1), header.qform(2)};
  const double square = v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
  // What the floats of a half turn leave of 1 is rounding.
  const double w = 1 - square > 1e-6 ? std::sqrt(1 - square) : 0;
  AxisVectors axes{};
  for (int axis = 0; axis < 3; ++axis) {
    const Vector3 across = cross(v, upright[axis]);
    const double sign = axis == 2 && header.pixdim(0) < 0 ? -1 : 1;
    for (int i = 0; i < 3; ++i)
      axes[axis][i] = sign * ((w * w - square) * upright[axis][i] + 2 * v[axis] * v[i] + 2 * w * across[i]);
  }
  return axes;
}

/// The sform comes before the qform, and that before pixdim alone.
void place_nifti(ImagePart& part, const NiftiHeader& header) {
  Vector3 pixdim{};
  for (int axis = 0; axis < 3; ++axis)
    pixdim[axis] = axis < header.dim(0) ? std::abs(header.pixdim(axis + 1)) : no_spacing;
  part.placement = {
      .anchor = Anchor::centre, .anatomy = Anatomy::ras, .vectors_in_lps = header.has_vector_intent()};
  if (header.has_sform() && header.sform_column(0) != Vector3{}) {
    set_steps(part, {header.sform_column(0), header.sform_column(1), header.sform_column(2)}, header.unit());
    set_origin(part, header.sform_column(3), Anchor::centre);
    // The length of an oblique step has the rounding of its three components, and pixdim only its own.
    for (int axis = 0; axis < 3; ++axis) {
      if (std::abs(part.image.spacing[axis] - pixdim[axis]) < 1e-6 * pixdim[axis])
        part.image.spacing[axis] = pixdim[axis];
    }
    return;
  }
  set_spacing(part, pixdim, header.unit());
  if (!header.has_qform()) return;
  set_direction(part, qform_axes(header));
  set_origin(part, {header.qform(3), header.qform(4), header.qform(5)}, Anchor::centre);
}

ImagePart read_nifti(const MeshSource& source, const Portion& portion) {
  const NiftiHeader header(source.file);
  const std::filesystem::path name = has_gzip_name(source.file) ? source.file.stem() : source.file.filename();
  const bool attached = !lower_case(name.extension().string()).starts_with(".hdr");
  const std::filesystem::path file =
      attached ? source.file : detached_file(source.file, name.stem().string() + ".img");
  ByteStream stream(file, has_gzip_name(file));
  stream.skip(header.voxel_offset(attached));
  ImagePart part = read_nifti_voxels(stream, header, source, portion);
  stream.finish();
  if (const auto [slope, intercept] = header.scaling(); std::isnormal(slope))
    part.scalings = {{slope, std::isfinite(intercept) ? intercept : 0}};
  place_nifti(part, header);
  return part;
}

}  // namespace

extern const Format nifti_format{.name = "a NIfTI file",
                                 .extensions = ".nii .nii.gz .hdr .hdr.gz ",
                                 .read = read_nifti,
                                 .holds_vectors = true};

}  // namespace feconv
