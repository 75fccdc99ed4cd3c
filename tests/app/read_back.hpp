// Reads result files through VTK and HDF5, which share no code with their writers here.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kernels/types.hpp"

namespace feconv {

struct StoredArray {
  std::vector<double> values{};
  int value_bytes = 0;
  /// VTK only.
  bool nodal = false;
  std::vector<std::string> component_names{};
  /// HDF5 only.
  std::vector<Index> extents{};
  bool compressed = false;
};

struct StoredGrid {
  Index3 nodes{};
  Vector3 spacing{};
  Vector3 origin{};
  /// The last node's place in the world.
  Vector3 far_corner{};
  std::map<std::string, StoredArray> arrays{};
  /// The active scalars, vectors and tensors.
  std::vector<std::string> active{};
  std::vector<bool> visible{};
};

/// Or a .pvti.
StoredGrid read_result_vti(const std::filesystem::path& file);
/// The least and the greatest x, y and z.
std::array<double, 6> read_vtm_bounds(const std::filesystem::path& file);
StoredArray read_result_array(const std::filesystem::path& file, const std::string& dataset);
std::string read_result_text(const std::filesystem::path& file, const std::string& dataset);

/// A row's cells by the names of their columns.
using CsvRow = std::map<std::string, std::string>;
std::vector<CsvRow> read_csv(const std::filesystem::path& file);

}  // namespace feconv
