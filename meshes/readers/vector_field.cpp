#include "meshes/readers/vector_field.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "meshes/readers/format.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/values.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// In steps of the field. Headers round their numbers, so a point this near to a sample is on it.
constexpr double sample_noise = 1e-4;

/// The two samples along one axis that a point lies between, or beyond.
struct Bracket {
  Index first = 0;
  Sides<double> weights{1, 0};
};

Bracket bracket_of(double index, Index samples) {
  const double nearest = std::clamp(std::round(index), 0.0, static_cast<double>(samples - 1));
  if (samples == 1 || std::abs(index - nearest) < sample_noise) return {static_cast<Index>(nearest)};
  const double first = std::clamp(std::floor(index), 0.0, static_cast<double>(samples - 2));
  return {static_cast<Index>(first), {1 + first - index, index - first}};
}

double interpolate(const ImagePart& part, const Vector3& index) {
  std::array<Bracket, 3> brackets{};
  std::ranges::transform(index, part.whole_size, brackets.begin(), bracket_of);
  double sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Index3 sample{0, 0, -part.layers.begin};
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int side = corner >> axis & 1;
      sample[axis] += brackets[axis].first + side;
      weight *= brackets[axis].weights[side];
    }
    if (weight == 0) continue;
    const Index at = flat_index(sample, part.image.size);
    double value = NAN;
    if (part.image.mask.empty() || part.image.mask[at] != 0) load_row(part.image.values, at, {&value, 1});
    if (std::isinf(value)) refuse("it holds an infinite value. Write NaN where a node is free.");
    sum += weight * value;
  }
  return sum;
}

/// Spread evenly through the box, corners included.
std::vector<Vector3> probe_points(const ImagePart& grid) {
  constexpr int steps = 5;
  std::vector<Vector3> points;
  for (int k = 0; k < steps * steps * steps; ++k) {
    Vector3& point = points.emplace_back();
    for (int axis = 0, rest = k; axis < 3; ++axis, rest /= steps)
      point[axis] = static_cast<double>(grid.whole_size[axis] * (rest % steps)) * grid.image.spacing[axis] /
                    (steps - 1);
  }
  return points;
}

}  // namespace

VectorField::VectorField(const VectorFieldSource& source, ImagePart grid, Index level_factor)
    : source_{.file = source.file, .dataset = source.dataset, .spacing = Vector3{1, 1, 1}},
      grid_(std::move(grid)) {
  if (!format_of(source_).holds_vectors)
    refuse("{}: displacements are read from NumPy, NIfTI, NRRD, MetaImage and VTK files.",
           source.file.string());
  header_ = read(0, {0, 1});
  warnings_ = header_.warnings;
  naming_the_file(source.file, [&] {
    return header_.spacing_source == SpacingSource::file ? place_by_header(source.axes)
                                                         : match_nodes(level_factor);
  });
}

ImagePart VectorField::read(int component, const Slab& layers) const {
  MeshSource one = source_;
  one.component = component;
  try {
    return read_image_file(one, {[&](const Index3&) { return layers; }});
  } catch (const InputError& error) {
    throw InputError(with_dataset_key(error.what(), "'dataset'"));
  }
}

void VectorField::match_nodes(Index level_factor) {
  Image& field = header_.image;
  Index3 nodes{};
  for (int axis = 0; axis < 3; ++axis) {
    nodes[axis] = grid_.whole_size[axis] / level_factor + 1;
    field.spacing[axis] = grid_.image.spacing[axis] * static_cast<double>(level_factor);
  }
  if (header_.whole_size != nodes) {
    refuse(
        "it gives no spacing, so it needs a vector at each node of the prepared image: the shape ({}, {}, "
        "{}, 3). "
        "It has ({}, {}, {}, 3).",
        nodes[2], nodes[1], nodes[0], header_.whole_size[2], header_.whole_size[1], header_.whole_size[0]);
  }
  field.direction = grid_.image.direction;
  field.origin = grid_.image.origin;
  field.origin = point_in_world(field, {-0.5, -0.5, -0.5});
}

void VectorField::place_by_header(std::optional<VectorAxes> axes) {
  const std::vector<Vector3> probes = probe_points(grid_);
  Index most = -1;
  for (const WorldReading& reading : world_readings(grid_, header_)) {
    const Index reached = std::ranges::count_if(
        probes, [&](const Vector3& point) { return reaches(index_of(point, reading)); });
    if (reading.shift != 0 || reached <= most) continue;
    most = reached;
    reading_ = reading;
  }
  if (!header_.placement.given || header_.whole_size == node_counts(grid_.whole_size, {})) {
    // A header that was left at its defaults would put the box into one corner of the field.
    const Vector3 first = index_of(probes.front(), reading_);
    const Vector3 last = index_of(probes.back(), reading_);
    const auto spans = [&](int a) {
      return 2 * std::abs(last[a] - first[a]) >= static_cast<double>(header_.whole_size[a] - 1);
    };
    if (header_.image.spacing == Vector3{1, 1, 1} && !(spans(0) && spans(1) && spans(2))) {
      refuse(
          "its spacing is 1, which looks like a default: it has {}, and the image has {}. Give it its true "
          "spacing and origin, or save a vector for each node as .npy.",
          describe_grid(header_), describe_grid(grid_));
    }
  }
  if (!axes && header_.placement.vectors_in_lps) {
    axes = VectorAxes::lps;
    warnings_.push_back(fmt::format(
        "{}: its vectors are taken in LPS, as ITK and ANTs write them, although its header is in RAS. Give "
        "'axes: lps' to confirm that, or else 'axes: world' or 'axes: grid'.",
        source_.file.string()));
  }
  Matrix3 into_world = axes == VectorAxes::grid ? header_.image.direction : upright;
  for (int i = 0; i < 3; ++i) {
    const double sign = axes == VectorAxes::lps ? signs_from_lps(header_.placement.anatomy)[i] : 1;
    for (double& entry : into_world[i]) entry *= sign / reading_.factors[i];
  }
  conversion_ = matrix_product(transposed(grid_.image.direction), into_world);
}

Vector3 VectorField::index_of(const Vector3& point, const WorldReading& reading) const {
  const Vector3& spacing = grid_.image.spacing;
  const Vector3 voxels{point[0] / spacing[0], point[1] / spacing[1], point[2] / spacing[2]};
  return index_in(header_.image, point_in_world(grid_.image, voxels), reading);
}

bool VectorField::reaches(const Vector3& index) const {
  constexpr double beyond = 0.5 + 100 * sample_noise;
  for (int axis = 0; axis < 3; ++axis) {
    if (!(index[axis] > -beyond && index[axis] < static_cast<double>(header_.whole_size[axis] - 1) + beyond))
      return false;
  }
  return true;
}

std::vector<Vector3> VectorField::at(std::span<const Vector3> points) const {
  std::vector<Vector3> indices;
  Slab layers{header_.whole_size[2], 0};
  for (const Vector3& point : points) {
    const Vector3& index = indices.emplace_back(index_of(point, reading_));
    if (!reaches(index)) {
      refuse(
          "{}: it does not reach the node at [{:.6g}] from the box's corner. It has {}; the image has {}. "
          "Crop "
          "the image to the part that was measured, or narrow the place.",
          source_.file.string(), fmt::join(point, ", "), describe_grid(header_), describe_grid(grid_));
    }
    const Index first = bracket_of(index[2], header_.whole_size[2]).first;
    layers = {std::min(layers.begin, first),
              std::max(layers.end, std::min(first + 2, header_.whole_size[2]))};
  }
  std::vector<Vector3> vectors(points.size());
  for (int component = 0; component < 3 && !points.empty(); ++component) {
    const ImagePart part = read(component, layers);
    for (std::size_t k = 0; k < points.size(); ++k) {
      const double value = naming_the_file(source_.file, [&] { return interpolate(part, indices[k]); });
      for (int axis = 0; axis < 3; ++axis) {
        // A component that is free must not free those across it.
        if (std::abs(conversion_[axis][component]) > 1e-12)
          vectors[k][axis] += conversion_[axis][component] * value;
      }
    }
  }
  return vectors;
}

}  // namespace feconv
