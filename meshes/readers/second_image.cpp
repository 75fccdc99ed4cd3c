#include "meshes/readers/second_image.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/values.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// In voxels. Two grids coincide if they are nearer than this everywhere, since headers round their numbers.
constexpr double most_grid_misfit = 0.09;
/// The share of the smaller box that the two must have in common. Images of different worlds may still touch.
constexpr double least_common_share = 0.1;

/// The second image's index along its axis a is start[a] + step[a] * (the first image's along axis[a]).
struct IndexMap {
  std::array<int, 3> axis{0, 1, 2};
  Index3 step{1, 1, 1};
  Index3 start{};

  bool operator==(const IndexMap&) const = default;

  /// The second image's indices along its axis a that lie within it, for this range of the first one's.
  [[nodiscard]] Slab reached(int a, const Slab& range, const Index3& size) const {
    const Index low = start[a] + step[a] * (step[a] > 0 ? range.begin : range.end - 1);
    return {std::clamp<Index>(low, 0, size[a]), std::clamp<Index>(low + range.layers(), 0, size[a])};
  }
};

/// It has no value unless the voxels of the two grids coincide.
std::optional<IndexMap> map_between(const ImagePart& first, const ImagePart& second,
                                    const WorldReading& reading) {
  const auto index_in_second = [&](const Vector3& index) {
    return index_in(second.image,
                    point_in_world(first.image, {index[0] + 0.5, index[1] + 0.5, index[2] + 0.5}), reading);
  };
  const Vector3 start = index_in_second({});
  IndexMap map{.step = {}};
  Vector3 misfit{};
  for (int axis = 0; axis < 3; ++axis) {
    const Vector3 next = index_in_second(upright[axis]);
    for (int a = 0; a < 3; ++a) {
      const double step = next[a] - start[a];
      const double whole = std::abs(step) > 0.8 ? std::copysign(1.0, step) : 0;
      misfit[a] += std::abs(step - whole) * static_cast<double>(first.whole_size[axis] - 1);
      if (whole == 0) continue;
      map.axis[a] = axis;
      map.step[a] = static_cast<Index>(whole);
    }
  }
  for (int a = 0; a < 3; ++a) {
    const bool coincides = misfit[a] + std::abs(start[a] - std::round(start[a])) < most_grid_misfit;
    if (!coincides || map.step[a] == 0 || map.axis[a] == map.axis[(a + 1) % 3]) return {};
    map.start[a] = std::llround(std::clamp(start[a], -1e12, 1e12));
  }
  return map;
}

/// A header with a spacing alone has its format's default origin. That counts only where indices cannot
/// match.
bool headers_place(const ImagePart& first, const ImagePart& second) {
  if (first.spacing_source != SpacingSource::file || second.spacing_source != SpacingSource::file)
    return false;
  if (first.whole_size == second.whole_size) return first.placement.given && second.placement.given;
  return first.placement.given || second.placement.given;
}

IndexMap find_index_map(const ImagePart& first, const ImagePart& second) {
  if (!headers_place(first, second)) {
    if (first.whole_size == second.whole_size) return {};
    refuse("it has {} voxels, and the image has {}. They must be equal, unless both files give their place.",
           describe(second.whole_size), describe(first.whole_size));
  }
  std::optional<IndexMap> best;
  double most = -1;
  for (const WorldReading& reading : world_readings(first, second)) {
    const std::optional<IndexMap> map = map_between(first, second, reading);
    double common = map ? 1 : -1;
    for (int a = 0; a < 3 && map; ++a)
      common *= static_cast<double>(
          map->reached(a, {0, first.whole_size[map->axis[a]]}, second.whole_size).layers());
    if (common <= most) continue;
    most = common;
    best = map;
  }
  const auto smaller = static_cast<double>(std::min(product(first.whole_size), product(second.whole_size)));
  if (best && most >= least_common_share * smaller) return *best;
  refuse(
      "it cannot be placed on the image's grid, since {}. It has {}; the image has {}. Resample it to that "
      "grid. "
      "If only its header is wrong, save it with the image's, or as .npy, which matches by index.",
      best ? "it lies elsewhere" : "their voxels do not coincide", describe_grid(second),
      describe_grid(first));
}

void clear_hidden_voxels(Image& image) {
  if (image.mask.empty()) return;
  const auto clear = [&](auto& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (image.mask[i] == 0) values[i] = 0;
    }
  };
  std::visit(clear, image.values);
}

VoxelValues values_on_grid(ImagePart& second, const IndexMap& map, const ImagePart& first, double memory) {
  const Index3& size = first.image.size;
  const Index3& held = second.image.size;
  if (map == IndexMap{} && held == size && second.layers.begin == first.layers.begin)
    return std::move(second.image.values);
  VoxelValues placed = allocate_values(type_of(second.image.values), size, memory);
  const Index bytes = bytes_per_voxel(type_of(placed));
  const std::byte* const from = bytes_of(second.image.values).data();
  std::byte* const to = bytes_of(placed).data();
#pragma omp parallel for
  for (Index row = 0; row < size[1] * size[2]; ++row) {
    for (Index3 at{0, row % size[1], first.layers.begin + row / size[1]}; at[0] < size[0]; ++at[0]) {
      Index3 there{0, 0, -second.layers.begin};
      bool inside = true;
      for (int a = 0; a < 3; ++a) {
        there[a] += map.start[a] + map.step[a] * at[map.axis[a]];
        inside = inside && there[a] >= 0 && there[a] < held[a];
      }
      if (inside)
        std::copy_n(from + bytes * flat_index(there, held), bytes, to + bytes * (row * size[0] + at[0]));
    }
  }
  return placed;
}

}  // namespace

std::vector<WorldReading> world_readings(const ImagePart& first, const ImagePart& second) {
  const auto unit_of = [](const ImagePart& part) { return part.image.unit.empty() ? "mm" : part.image.unit; };
  const double scale = unit_factor(unit_of(first), unit_of(second)).value_or(1);
  std::vector<WorldReading> readings{{{}, 0}};
  for (int i = 0; i < 3; ++i)
    readings[0].factors[i] =
        scale * signs_from_lps(first.placement.anatomy)[i] * signs_from_lps(second.placement.anatomy)[i];
  const auto add_variants = [&](bool possible, const auto& change) {
    for (std::size_t k = 0, count = readings.size(); possible && k < count; ++k)
      change(readings.emplace_back(readings[k]));
  };
  add_variants(first.placement.anatomy == Anatomy::unnamed || second.placement.anatomy == Anatomy::unnamed,
               [&](WorldReading& reading) { reading.factors.fill(scale); });
  add_variants(first.image.unit.empty() != second.image.unit.empty(), [&](WorldReading& reading) {
    for (double& factor : reading.factors) factor /= scale;
  });
  add_variants(first.placement.anchor != second.placement.anchor, [&](WorldReading& reading) {
    reading.shift = first.placement.anchor == Anchor::corner ? -0.5 : 0.5;
  });
  return readings;
}

Vector3 index_in(const Image& second, const Vector3& in_first_world, const WorldReading& reading) {
  Vector3 point{};
  for (int i = 0; i < 3; ++i) point[i] = reading.factors[i] * in_first_world[i] - second.origin[i];
  point = from_world(second.direction, point);
  for (int a = 0; a < 3; ++a) point[a] = point[a] / second.spacing[a] - 0.5 + reading.shift;
  return point;
}

std::string describe_grid(const ImagePart& part) {
  constexpr std::array worlds{"", " in LPS", " in RAS", " in LAS"};
  const Image& image = part.image;
  std::string text =
      fmt::format("{} voxels of {:.6g}{}{} from [{:.6g}]{}", describe(part.whole_size),
                  fmt::join(image.spacing, " x "), image.unit.empty() ? "" : " ", image.unit,
                  fmt::join(image.origin, ", "), worlds.at(static_cast<int>(part.placement.anatomy)));
  for (int axis = 0; axis < 3 && image.direction != upright; ++axis)
    text += fmt::format(", {} along [{:.4g}]", "xyz"[axis],
                        fmt::join(to_world(image.direction, upright[axis]), ", "));
  return text;
}

ImagePart read_second_image(const MeshSource& source, const ImagePart& first, double memory) {
  // Layers are asked for before the geometry is known, so the first reading guesses them.
  const auto guess = [&](const Index3& size) {
    if (first.layers.layers() == first.whole_size[2] && product(size) <= product(first.whole_size))
      return Slab{0, size[2]};
    return size == first.whole_size ? first.layers : Slab{0, 1};
  };
  ImagePart second = read_image_file(source, {guess, memory});
  const IndexMap map = naming_the_file(source.file, [&] { return find_index_map(first, second); });
  const Slab across = map.axis[2] == 2 ? first.layers : Slab{0, first.whole_size[map.axis[2]]};
  const Slab needed = map.reached(2, across, second.whole_size);
  if (needed.layers() > 0 && (needed.begin < second.layers.begin || needed.end > second.layers.end)) {
    second = {};
    second = read_image_file(source, {[&](const Index3&) { return needed; }, memory});
  }
  clear_hidden_voxels(second.image);
  return {.image = {.size = first.image.size, .values = values_on_grid(second, map, first, memory)},
          .warnings = std::move(second.warnings)};
}

}  // namespace feconv
