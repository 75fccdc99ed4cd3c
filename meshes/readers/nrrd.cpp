// NRRD through Teem, attached or detached, in any of its encodings.
#include <teem/nrrd.h>

#include <cmath>
#include <cstdlib>
#include <memory>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

struct NrrdFile {
  std::unique_ptr<Nrrd, decltype(&nrrdNuke)> array{nrrdNew(), nrrdNuke};
  std::unique_ptr<NrrdIoState, decltype(&nrrdIoStateNix)> state{nrrdIoStateNew(), nrrdIoStateNix};

  NrrdFile(const std::filesystem::path& path, bool header_only) {
    if (!array || !state) throw std::bad_alloc();
    state->skipData = static_cast<int>(header_only);
    if (nrrdLoad(array.get(), path.c_str(), state.get()) != 0) {
      // One line for each function on the way, "[nrrd] name: words", the cause last.
      const std::unique_ptr<char, decltype(&std::free)> trace(biffGetDone(NRRD), std::free);
      const std::string_view cause = split(trace.get(), "\n").back();
      if (const auto data_file = text_after(cause, "couldn't open \"", "\"")) {
        refuse("its voxels belong in {}, and there is no such file to read.", *data_file);
      }
      refuse_damaged(text_after(cause, ": ", "").value_or(cause));
    }
    if (state->format != nrrdFormatNRRD) refuse_damaged("it does not start with NRRD");
  }
};

/// The axes of space, fastest first. Any other must have length 1.
std::vector<const NrrdAxisInfo*> nrrd_space_axes(const Nrrd& array) {
  std::vector<const NrrdAxisInfo*> axes;
  for (const NrrdAxisInfo& axis : std::span(array.axis, array.dim)) {
    const bool spatial =
        axis.kind == nrrdKindUnknown || axis.kind == nrrdKindDomain || axis.kind == nrrdKindSpace;
    if (spatial && (axes.size() < 3 || axis.size > 1)) {
      axes.push_back(&axis);
    } else if (axis.size > 1) {
      refuse("it has {} values a voxel, such as colours, times or layers. Save one volume alone.", axis.size);
    }
  }
  if (axes.size() < 2 || axes.size() > 3) refuse("it has {} axes, and an image needs three.", axes.size());
  return axes;
}

VoxelLayout nrrd_layout(const Nrrd& array) {
  Index3 size{1, 1, 1};
  const auto axes = nrrd_space_axes(array);
  for (std::size_t i = 0; i < axes.size(); ++i) size[i] = static_cast<Index>(axes[i]->size);
  if (array.type == nrrdTypeBlock) refuse_damaged("its type is no number");
  const char integer_kind = nrrdTypeIsUnsigned[array.type] != 0 ? 'u' : 'i';
  const char kind = nrrdTypeIsIntegral[array.type] != 0 ? integer_kind : 'f';
  return {size, voxel_type(kind, static_cast<Index>(nrrdElementSize(&array)))};
}

void check_nrrd_claim(const std::filesystem::path& path, const NrrdIoState& state,
                      const VoxelLayout& layout) {
  const auto needed = static_cast<double>(layout.bytes());
  const bool binary = state.encoding == nrrdEncodingRaw || state.encoding == nrrdEncodingGzip;
  if (state.dataFNFormat == nullptr && state.encoding != nrrdEncodingBzip2) {
    std::uintmax_t stored = state.dataFNArr->len == 0 ? std::filesystem::file_size(path) : 0;
    for (const char* name : std::span(state.dataFN, state.dataFNArr->len)) {
      stored += std::filesystem::file_size(path.parent_path() / name);
    }
    check_claim(layout.size, binary ? needed : static_cast<double>(product(layout.size)),
                static_cast<double>(stored), state.encoding == nrrdEncodingGzip ? deflate_ratio : 1);
  }
  require_image_bytes(2 * needed, layout.size);
  allow_time_for(needed);
}

void place_nrrd(LoadedImage& loaded, const Nrrd& array) {
  const auto axes = nrrd_space_axes(array);
  Vector3 spacing{};
  Vector3 centre{};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    std::array<double, NRRD_SPACE_DIM_MAX> direction{};
    nrrdSpacingCalculate(&array, static_cast<unsigned>(axes[i] - array.axis), &spacing[i], direction.data());
    if (std::isnan(spacing[i])) return;
    if (i < array.spaceDim && std::isfinite(array.spaceOrigin[i])) {
      centre[i] = array.spaceOrigin[i];
    } else if (std::isfinite(axes[i]->min)) {
      centre[i] = axes[i]->min + (axes[i]->center == nrrdCenterNode ? 0 : std::abs(spacing[i]) / 2);
    }
  }
  if (axes.size() == 2) spacing[2] = spacing[0];
  place_by_centre(loaded, spacing, centre);
}

LoadedImage read_nrrd(const MeshSource& source) {
  const NrrdFile header(source.file, true);
  const VoxelLayout layout = nrrd_layout(*header.array);
  check_nrrd_claim(source.file, *header.state, layout);
  LoadedImage loaded{copy_voxels(NrrdFile(source.file, false).array->data, layout)};
  place_nrrd(loaded, *header.array);
  if (const NrrdIoState& state = *header.state; state.encoding == nrrdEncodingAscii) {
    const unsigned parts = state.dataFNArr->len;
    warn_of_open_end(loaded, parts == 0 ? source.file : source.file.parent_path() / state.dataFN[parts - 1]);
  }
  return loaded;
}

}  // namespace

extern const Format nrrd_format{
    .name = "an NRRD file", .extensions = ".nrrd .nhdr ", .read = read_nrrd, .isolated = true};

}  // namespace feconv
