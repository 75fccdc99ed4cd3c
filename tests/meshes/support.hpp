// What the tests of images share.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>

#include "kernels/errors.hpp"
#include "meshes/source.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv::image_tests {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

/// Written by make_files.py.
inline fs::path test_file(std::string_view name) { return fs::path("tests/meshes/files") / name; }

inline std::vector<double> values_in(const Image& image) {
  std::vector<double> values(product(image.size));
  load_row(image.values, 0, values);
  return values;
}

inline Image image_from(const Index3& size, const std::function<double(Index, Index, Index)>& value,
                        VoxelType type = VoxelType::float64) {
  std::vector<double> values;
  for (Index i = 0; i < product(size); ++i) {
    values.push_back(value(i % size[0], i / size[0] % size[1], i / (size[0] * size[1])));
  }
  Image image{.size = size, .values = allocate_values(type, size)};
  store_row(values, image.values, 0);
  return image;
}

/// The image that most test files hold.
inline constexpr Index3 pattern_size{17, 3, 5};
inline constexpr Vector3 pattern_spacing{0.02, 0.025, 0.04};
inline double pattern(Index x, Index y, Index z) { return static_cast<double>((x + 20 * y + 7 * z) % 100); }

inline void expect_same_voxels(const Image& image, const Image& expected) {
  EXPECT_EQ(image.size, expected.size);
  EXPECT_EQ(values_in(image), values_in(expected));
}

/// The message with which the source is refused.
template <class Error = InputError>
std::string refusal(const MeshSource& source, const Communicator& ranks = {}) {
  try {
    load_image(source, ranks);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

inline void expect_refusal(const MeshSource& source, std::initializer_list<std::string_view> phrases) {
  const std::string message = refusal(source);
  for (const std::string_view phrase : phrases) EXPECT_THAT(message, HasSubstr(std::string(phrase)));
}

inline std::string bytes_in(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

/// A folder that lasts as long as the object.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "feconv é XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("mkdtemp failed");
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

  fs::path write(const fs::path& name, std::string_view bytes) {
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  fs::path path_;
};

/// A copy of a test file in which one passage is replaced.
inline fs::path edited(ScratchFolder& folder, std::string_view name, std::string_view passage,
                       std::string_view by) {
  std::string bytes = bytes_in(test_file(name));
  for (auto at = bytes.find(passage); at != std::string::npos; at = bytes.find(passage, at + by.size())) {
    bytes.replace(at, passage.size(), by);
  }
  return folder.write(fs::path(name).filename(), bytes);
}

inline fs::path patched(ScratchFolder& folder, std::string_view name, std::size_t at, std::string_view by) {
  return folder.write(fs::path(name).filename(), bytes_in(test_file(name)).replace(at, by.size(), by));
}

}  // namespace feconv::image_tests
