// MATLAB's .mat of versions 5 to 7 through matio, and of 7.3, which is HDF5. An array's first index runs
// fastest, so it is x.
#include <matio.h>

#include <memory>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {

// NOLINTNEXTLINE(readability-redundant-declaration): only a unity build has seen hdf5.cpp before.
extern const Format hdf5_format;

namespace {

using MatVariable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

/// matio reports some faults only in its log, and returns what it has.
std::string& matio_complaint() {
  static std::string text;
  return text;
}

void check_matio(bool succeeded) {
  if (!succeeded || !matio_complaint().empty())
    refuse_damaged(matio_complaint().empty() ? "it cannot be read as a MAT-file" : matio_complaint());
}

/// It has no value unless the variable is a dense array of real numbers, with two axes or three.
std::optional<VoxelLayout> matlab_layout(const matvar_t& variable) {
  const matio_classes kind = variable.class_type;
  if (kind < MAT_C_DOUBLE || kind > MAT_C_UINT64 || variable.isComplex != 0 || variable.dims == nullptr)
    return {};
  std::vector<Index> shape(variable.dims, variable.dims + variable.rank);
  std::ranges::reverse(shape);
  const std::optional<Index3> size = size_of_array(shape);
  if (!size) return {};
  // After the two real classes, signed and unsigned ones take turns.
  const char letter = kind <= MAT_C_SINGLE ? 'f' : ((kind - MAT_C_INT8) % 2 == 0 ? 'i' : 'u');
  return VoxelLayout{*size, voxel_type(letter, static_cast<Index>(Mat_SizeOfClass(kind)))};
}

/// Beside a volume, an array of two axes is a table or a number, and is taken for a slice only if it is
/// named.
std::pair<std::string, VoxelLayout> choose_matlab_variable(mat_t* file, const std::string& wanted) {
  std::vector<std::pair<std::string, VoxelLayout>> arrays;
  std::vector<std::string> all;
  while (const MatVariable variable{Mat_VarReadNextInfo(file), Mat_VarFree}) {
    all.emplace_back(variable->name != nullptr ? variable->name : "");
    if (const auto layout = matlab_layout(*variable)) arrays.emplace_back(all.back(), *layout);
  }
  check_matio(true);
  const auto is_flat = [](const auto& array) { return array.second.size[2] <= 1; };
  if (wanted.empty() && !std::ranges::all_of(arrays, is_flat)) std::erase_if(arrays, is_flat);
  if (arrays.empty()) {
    refuse(
        "it has no array of real numbers with three axes, only: {}. Save the image as a variable of its own, "
        "outside any struct or cell.",
        listing(all));
  }
  std::vector<std::string> names(arrays.size());
  std::ranges::transform(arrays, names.begin(), [](const auto& array) { return array.first; });
  return arrays[choose_dataset(names, wanted, "array")];
}

ImagePart read_matlab(const MeshSource& source, const Portion& portion) {
  if (file_head(source.file, 16).starts_with("MATLAB 7.3")) return hdf5_format.read(source, portion);
  Mat_LogInitFunc("feconv", [](int level, auto* message) {
    if (level <= MATIO_LOG_LEVEL_WARNING) matio_complaint() = message;
  });
  const std::unique_ptr<mat_t, decltype(&Mat_Close)> file(Mat_Open(source.file.c_str(), MAT_ACC_RDONLY),
                                                          Mat_Close);
  check_matio(file != nullptr);
  const auto [name, layout] = choose_matlab_variable(file.get(), source.dataset);
  // MATLAB stores doubles that are small whole numbers as bytes, and then compresses them.
  const auto bytes = static_cast<double>(layout.bytes());
  check_claim(layout.size, bytes, static_cast<double>(std::filesystem::file_size(source.file)),
              8 * deflate_ratio);
  require_image_bytes(2 * bytes, layout.size, portion.memory);
  allow_time_for(bytes);
  const MatVariable variable(Mat_VarRead(file.get(), name.c_str()), Mat_VarFree);
  check_matio(variable && variable->data != nullptr && std::cmp_equal(variable->nbytes, layout.bytes()));
  return copy_layers(variable->data, layout, portion);
}

}  // namespace

extern const Format matlab_format{.name = "a MATLAB file",
                                  .extensions = ".mat ",
                                  .read = read_matlab,
                                  .takes_dataset = true,
                                  .may_be_raw = true,
                                  .isolated = true};

}  // namespace feconv
