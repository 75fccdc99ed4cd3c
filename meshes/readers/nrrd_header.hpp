// The header of an NRRD file, which is lines of text. Teem would read it, but conda-forge lacks that library.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "meshes/readers/image_part.hpp"

namespace feconv {

class NrrdHeader {
 public:
  /// With `of_vectors`, an axis of components counts as one of layers.
  NrrdHeader(const std::filesystem::path& file, bool of_vectors);

  /// The name is in lower case, without spaces. The text is empty if there is no such field.
  [[nodiscard]] std::string_view field(const std::string& name) const;
  /// The pairs that are written as key:=value.
  [[nodiscard]] const std::map<std::string, std::string>& pairs() const { return pairs_; }
  /// The header's length, in bytes.
  [[nodiscard]] Index length() const { return length_; }

  /// Of all axes, the fastest first.
  [[nodiscard]] const std::vector<Index>& sizes() const { return sizes_; }
  /// Which of them are x, y and z. A single slice has no z.
  [[nodiscard]] const std::vector<std::size_t>& space_axes() const { return space_axes_; }
  /// The axis of a segmentation's layers, if it has several. It is the first or the last.
  [[nodiscard]] std::optional<std::size_t> layer_axis() const { return layer_axis_; }
  [[nodiscard]] VoxelType type() const;
  /// The names of the files that hold the voxels, in order. There are none if they follow the header.
  [[nodiscard]] std::vector<std::string> data_files() const;

  void place(ImagePart& part) const;

 private:
  /// An axis's entry in a field that has one for each: a word, a "text" or a (vector), without those marks.
  [[nodiscard]] std::string_view entry(const std::string& name, std::size_t axis) const;
  void sort_axes(bool of_vectors);
  void place_in_space(ImagePart& part) const;

  std::map<std::string, std::string> fields_;
  std::map<std::string, std::string> pairs_;
  std::vector<std::string> listed_files_;
  Index length_ = 0;
  std::vector<Index> sizes_;
  std::vector<std::size_t> space_axes_;
  std::optional<std::size_t> layer_axis_;
};

}  // namespace feconv
