// What a file format must supply, and the entry point through which every image file is read.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "meshes/readers/image_part.hpp"

namespace feconv {

/// Each is defined as `NAME_format` in NAME.cpp, and listed in CMakeLists.txt.
struct Format {
  /// As messages call it: "a TIFF file".
  std::string_view name{};
  /// In lower case, each followed by a space: ".nii .nii.gz ".
  std::string_view extensions{};
  /// Reads a portion of `source.file` and applies `source.order`. It states the geometry through
  /// geometry.hpp. Its InputErrors need not name the file.
  ImagePart (*read)(const MeshSource& source, const Portion& portion) = nullptr;
  /// For a format whose files or folders may have any name: whether this is one.
  bool (*recognises)(const std::filesystem::path& path) = nullptr;

  /// Which keys of `mesh` apply. `size` stands for `dtype`, `byte_order` and `offset` too.
  bool takes_size = false;
  bool takes_order = false;
  bool takes_dataset = false;
  /// It can hold a vector in each voxel, and its reader heeds MeshSource::component.
  bool holds_vectors = false;
  /// Its voxels may lie behind the header as in a raw file, and `size` has it read as one.
  bool may_be_raw = false;
  /// A folder of such files is a stack.
  bool slices = false;
  /// Its library prints, aborts or crashes on a damaged file, so it is read in a process of its own.
  bool isolated = false;
};

std::span<const Format* const> all_formats();

/// Throws an InputError, which does not name the path, if it is missing, forbidden or an empty file.
void check_readable(const std::filesystem::path& path);

/// The format that the name's ending stands for, in any letter case, or null. A version of OpenVMS, as in
/// "A.AIM;1", is no part of the ending.
const Format* format_by_extension(const std::filesystem::path& path);

/// The format of `source.file`, which may be a folder. Throws an InputError if there is none.
const Format& format_of(const MeshSource& source);

/// Throws an InputError for a key of `mesh` that the format would ignore.
void refuse_foreign_keys(const MeshSource& source, const Format& format);

/// A portion of the image as the file has it, before any mask or transform.
ImagePart read_image_file(const MeshSource& source, const Portion& portion);

}  // namespace feconv
