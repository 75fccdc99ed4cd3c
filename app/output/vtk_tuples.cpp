#include "app/output/vtk_tuples.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// `change` takes a pointer to a tuple, and returns the new one as an array.
template <typename T, typename Change>
TupleConversion tuple_by_tuple(const Change change) {
  return [change](const void* from, Index count, void* to) {
    constexpr Index width = std::tuple_size_v<std::invoke_result_t<Change, const T*>>;
    for (Index i = 0; i < count * width; i += width) {
      const auto tuple = change(static_cast<const T*>(from) + i);
      for (Index c = 0; c < width; ++c) static_cast<T*>(to)[i + c] = tuple[c];
    }
  };
}

/// VTK takes the components of vectors and tensors along the world's axes, however the grid is turned.
template <typename T>
TupleConversion vectors_to_world(const Matrix3& direction) {
  return tuple_by_tuple<T>([direction](const T* v) {
    const Vector3 turned = to_world(direction, {v[0], v[1], v[2]});
    return std::array{static_cast<T>(turned[0]), static_cast<T>(turned[1]), static_cast<T>(turned[2])};
  });
}

/// The rows and columns of XX, YY, ZZ, XY, YZ and XZ.
constexpr std::array<std::array<int, 2>, 6> vtk_tensor_entries{
    {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}}};

/// The matrix that takes a six-vector along the image's axes to VTK's along the world's.
Matrix6 vtk_tensor_map(const Matrix3& direction, double shear_factor) {
  Matrix6 map{};
  for (int row = 0; row < 6; ++row) {
    const auto [i, j] = vtk_tensor_entries[row];
    for (int k = 0; k < 9; ++k)
      map[row][voigt(k / 3, k % 3)] +=
          direction[i][k / 3] * direction[j][k % 3] * (k / 3 == k % 3 ? 1 : shear_factor);
  }
  return map;
}

template <typename T>
TupleConversion tensors_to_world(const Matrix3& direction, T shear) {
  if (direction == upright) {
    return tuple_by_tuple<T>([shear](const T* t) {
      return std::array{t[0], t[1], t[2], shear * t[5], shear * t[3], shear * t[4]};
    });
  }
  return tuple_by_tuple<T>([map = vtk_tensor_map(direction, shear)](const T* t) {
    std::array<T, 6> turned{};
    for (int row = 0; row < 6; ++row)
      turned[row] = static_cast<T>(std::inner_product(t, t + 6, map[row].begin(), 0.0));
    return turned;
  });
}

template <typename T>
TupleConversion to_world_axes(const SlabArray& array, const Matrix3& direction) {
  if (array.components == 3) return vectors_to_world<T>(direction);
  return tensors_to_world<T>(direction, array.name == "strain" ? 0.5 : 1);
}

}  // namespace

TupleConversion vtk_conversion(const SlabArray& array, const Matrix3& direction) {
  if (array.name == ghost_array) {
    constexpr std::uint8_t hidden = 32;
    return tuple_by_tuple<std::uint8_t>(
        [](const std::uint8_t* solid) { return std::array{*solid != 0 ? std::uint8_t{0} : hidden}; });
  }
  // Principal values are no vector.
  if (array.components == 1 ||
      (array.components == 3 && (array.name.starts_with("principal_") || direction == upright))) {
    return [bytes = array.tuple_bytes()](const void* from, Index count, void* to) {
      std::memcpy(to, from, count * bytes);
    };
  }
  return array.value_bytes == sizeof(float) ? to_world_axes<float>(array, direction)
                                            : to_world_axes<double>(array, direction);
}

}  // namespace feconv
