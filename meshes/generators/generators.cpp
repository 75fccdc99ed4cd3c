// From the keys of `mesh.generate` to the microstructure that they describe.
#include "meshes/generators/generators.hpp"

#include <fmt/core.h>

#include <numbers>

#include "kernels/errors.hpp"
#include "meshes/generators/flat_layer.hpp"
#include "meshes/generators/grains.hpp"
#include "meshes/generators/keys.hpp"
#include "meshes/generators/minimal_surfaces.hpp"
#include "meshes/generators/packing.hpp"
#include "meshes/generators/particles.hpp"
#include "meshes/generators/struts.hpp"
#include "meshes/generators/voxelize.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace shapes {
namespace {

std::unique_ptr<LevelSet> with_level(std::unique_ptr<LevelSet> shape, const Generator& generator,
                                     Voxels voxels) {
  if (generator.radius) {
    shape->set_level(square(*generator.radius));
  } else if (voxels == Voxels::whole) {
    // Whole voxels count points, and so does their level.
    shape->set_level(shape->quantile(volume_fraction_of(generator), Index{1} << 18));
  } else {
    shape->fit_level(volume_fraction_of(generator));
  }
  return shape;
}

/// The radius at which the fibres or spheres fill this fraction of the cell.
double radius_filling(const Generator& generator, double fraction) {
  const double each = fraction / (std::numbers::pi * static_cast<double>(count_of(generator)));
  return generator.shape == Shape::fibres ? std::sqrt(each) : std::cbrt(0.75 * each);
}

double particle_radius(const Generator& generator) {
  return generator.radius.value_or(radius_filling(generator, volume_fraction_of(generator)));
}

/// The gaps to try, the widest first. The default is a tenth of the diameter, or half of the room that is
/// left before a random packing jams.
std::vector<double> gaps_to_try(const Generator& generator) {
  if (generator.gap) return {*generator.gap};
  const double radius = particle_radius(generator);
  const double jammed = radius_filling(generator, generator.shape == Shape::fibres ? 0.82 : 0.63);
  const double gap = std::min(0.2 * radius, jammed - radius);
  if (gap <= 0) return {0};
  return {gap, gap / 4, 0};
}

/// Sets `kept` as GeneratedShape::gap says.
std::unique_ptr<Microstructure> packing(Generator generator, Voxels voxels, std::optional<double>& kept) {
  const double radius = particle_radius(generator);
  const std::optional<int> axis = fibre_axis_of(generator);
  if (axis && voxels == Voxels::whole) generator.gap = generator.gap.value_or(0);
  const std::vector<Vector3> start = random_points(count_of(generator), generator.seed.value_or(0), axis);
  for (const double gap : gaps_to_try(generator)) {
    double distance = 2 * radius + gap;
    // The last bit of a cube root depends on the library, and must not steer the packing.
    if (!axis) distance = std::ldexp(std::ceil(std::ldexp(distance, 30)), -30);
    if (generator.gap != 0) kept = gap;
    if (const auto centres = pushed_apart(start, distance, axis)) return particles(*centres, radius, axis);
  }
  const bool apart = generator.gap > 0;
  throw InputError(fmt::format(
      "mesh.generate: {} {} that fill {:.3g} of the cell cannot be placed at random {}. "
      "Lower {}volume_fraction or radius, or try another count or seed.",
      count_of(generator), axis ? "fibres" : "spheres",
      std::pow(radius / radius_filling(generator, 1), axis ? 2 : 3),
      apart ? fmt::format("with a gap of {}", *generator.gap) : "without overlap", apart ? "gap, " : ""));
}

std::unique_ptr<Microstructure> microstructure(const Generator& generator, Voxels voxels,
                                               std::optional<double>& gap) {
  const Shape shape = generator.shape;
  if (is_packing(generator)) return packing(generator, voxels, gap);
  if (is_minimal_surface(shape))
    return with_level(minimal_surface(shape, generator.sheet), generator, voxels);
  switch (shape) {
    case Shape::block:
      return std::make_unique<FlatLayer>(0, 1);
    case Shape::laminate:
      return std::make_unique<FlatLayer>(axis_of(generator), volume_fraction_of(generator));
    case Shape::fibres:
      return with_level(central_fibre(axis_of(generator)), generator, voxels);
    case Shape::voronoi:
      return voronoi_grains(random_points(count_of(generator), generator.seed.value_or(0)));
    default:
      return with_level(strut_lattice(shape), generator, voxels);
  }
}

/// As Image::inclusions. A single sphere or fibre may be so large that it joins its periodic copies.
std::optional<std::array<bool, 3>> inclusions_of(const Generator& generator) {
  const Shape shape = generator.shape;
  const bool round = shape == Shape::sphere || shape == Shape::spheres || shape == Shape::fibres;
  if (!round || particle_radius(generator) >= 0.5) return {};
  std::array<bool, 3> endless{};
  if (const std::optional<int> axis = fibre_axis_of(generator)) endless[*axis] = true;
  return endless;
}

VoxelType label_type(const Generator& generator) {
  const Index highest = generator.shape == Shape::voronoi ? count_of(generator) : 1;
  if (std::in_range<std::uint8_t>(highest)) return VoxelType::uint8;
  return std::in_range<std::uint16_t>(highest) ? VoxelType::uint16 : VoxelType::uint32;
}

/// The `size` at which each cell has at least this many voxels along its edges.
Index3 size_with(const Generator& generator, double voxels) {
  const auto each = static_cast<Index>(std::ceil(std::min<double>(voxels, max_extent)));
  return {each * generator.cells[0], each * generator.cells[1], each * generator.cells[2]};
}

}  // namespace
}  // namespace shapes

GeneratedShape generate_shape(const Generator& generator, Voxels voxels) {
  shapes::check_keys(generator);
  GeneratedShape made{{shapes::label_type(generator)}};
  const std::shared_ptr<const shapes::Microstructure> shape =
      shapes::microstructure(generator, voxels, made.gap);
  const shapes::CellLayout layout{generator.size, generator.cells, shapes::fibre_axis_of(generator)};
  made.shape.sample = [=](const SampleGrid& grid, Image& image) {
    shapes::voxelize(*shape, layout, voxels, grid, image);
    image.inclusions = shapes::inclusions_of(generator);
  };
  return made;
}

Image generate_image(const Generator& generator, const Portion& portion) {
  const ExactShape shape = generate_shape(generator, Voxels::whole).shape;
  const Slab layers = portion.layers_of(generator.size);
  const Index3 size = slab_size(generator.size, layers);
  Image image{.size = size, .values = allocate_values(shape.type, size, portion.memory)};
  shape.sample({size, {0, 0, layers.begin}}, image);
  return image;
}

Index3 starting_size(const Generator& generator) {
  Generator of_any_size = generator;
  of_any_size.size = {max_extent, max_extent, max_extent};
  shapes::check_keys(of_any_size);
  // A fibre, a sphere or a grain is at least 8 voxels across.
  double features = 1;
  if (shapes::is_packing(generator)) features = 0.5 / shapes::particle_radius(generator);
  if (generator.shape == Shape::voronoi)
    features = std::cbrt(static_cast<double>(shapes::count_of(generator)));
  return shapes::size_with(generator, std::max(32.0, 8 * std::ceil(features - 1e-9)));
}

Index3 size_for_gap(const Generator& generator, double gap) {
  Index3 size = shapes::size_with(generator, 1 / gap - 1e-9);
  if (const auto axis = shapes::fibre_axis_of(generator)) size[*axis] = generator.size[*axis];
  return size;
}

}  // namespace feconv
