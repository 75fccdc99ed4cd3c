// The fields of one load case, in main memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/types.hpp"

namespace feconv {

/// [z][y][x][component]. Six-vectors are in Voigt order, with engineering shear strain.
struct Field {
  /// One of `field_kinds`, in solver/problem.hpp.
  std::string name{};
  /// Nodal fields have one more entry along every axis, a periodic one too.
  bool nodal = false;
  Index3 size{};
  int components = 1;
  /// Double under Precision::double_precision. Shared, so that writers and NumPy take it without a copy.
  std::variant<std::shared_ptr<float[]>, std::shared_ptr<double[]>> values{};

  [[nodiscard]] std::size_t value_bytes() const {
    return values.index() == 0 ? sizeof(float) : sizeof(double);
  }
};

struct CaseFields {
  std::string name{};
  std::vector<Field> fields{};
  /// [z][y][x], zero where a voxel is void or was removed. The same array in every case.
  std::shared_ptr<const std::vector<std::uint8_t>> solid{};
  /// Whether they are a load step's, and not those at the end of their case.
  bool of_step = false;
};

/// The name of the fields of a case's load step, which is counted from 1: "solution.step-0003".
inline std::string step_name(std::string_view case_name, std::size_t step) {
  const std::string digits = std::to_string(step);
  return std::string(case_name) + ".step-" + std::string(digits.size() < 4 ? 4 - digits.size() : 0, '0') +
         digits;
}

/// One load case's fields, of which each part is computed when it is read. Nothing need hold them whole.
struct FieldStream {
  /// Its fields have their names, sizes and types, but no values.
  CaseFields outline{};
  /// The components at `count` points of one of those fields, from the point `first` on. They last until the
  /// next read.
  std::function<const void*(const Field& field, Index first, Index count)> read{};
};

/// A cut through the middle of the image, across `axis`. Its rows run along the lower of the other two axes.
struct Slice {
  int axis = 0;
  Index position = 0;
  Index width = 0;
  Index height = 0;
  /// NaN where there is no solid, or only a sliver. In conduction it is the size of the flux.
  std::vector<float> von_mises{};
};

/// The tissue that a failure criterion looks at, seen along an axis as in a radiograph. Its pixels lie as
/// those of a slice, but a large image has fewer of them than voxels.
struct FailureProjection {
  Index width = 0;
  Index height = 0;
  /// How many samples on each pixel's ray are of that tissue, and how many are past the critical strain at
  /// the failure load.
  std::vector<Index> tissue{};
  std::vector<Index> failing{};
};

}  // namespace feconv
