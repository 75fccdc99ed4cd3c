#include "meshes/generators/keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/errors.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv::shapes {
namespace {

constexpr Index most_count = 100'000;

bool is_one_of(Shape shape, std::initializer_list<Shape> shapes) {
  return std::ranges::find(shapes, shape) != shapes.end();
}

void require_of_generator(bool holds, std::string_view key, std::string_view rule) {
  if (!holds) throw InputError(fmt::format("mesh.generate.{} {}.", key, rule));
}

void check_keys_apply(const Generator& generator) {
  using enum Shape;
  const Shape shape = generator.shape;
  const auto rule = fmt::format("means nothing to the shape {}. Remove it",
                                shape_names.at(static_cast<std::size_t>(shape)).first);
  const bool round = is_one_of(shape, {sphere, spheres, fibres, cubic, octet, bcc, fcc, kelvin});
  const bool random = is_one_of(shape, {fibres, spheres, voronoi});
  require_of_generator(!generator.volume_fraction || !is_one_of(shape, {block, voronoi}), "volume_fraction",
                       rule);
  require_of_generator(generator.cells == Index3{1, 1, 1} || shape != block, "cells", rule);
  require_of_generator(!generator.radius || round, "radius", rule);
  require_of_generator(!generator.axis || is_one_of(shape, {fibres, laminate}), "axis", rule);
  require_of_generator(!generator.count || random, "count", rule);
  require_of_generator(!generator.seed || random, "seed", rule);
  require_of_generator(!generator.gap || is_one_of(shape, {fibres, spheres}), "gap", rule);
  require_of_generator(!generator.sheet || is_minimal_surface(shape), "sheet", rule);
  const bool one_fibre = shape == fibres && !is_packing(generator);
  require_of_generator(!generator.seed || !one_fibre, "seed", "needs a count of 2 or more");
  require_of_generator(!generator.gap || !one_fibre, "gap", "needs a count of 2 or more");
  require_of_generator(!generator.radius || !generator.volume_fraction, "radius",
                       "and volume_fraction say the same thing. Give one of them");
}

void check_key_ranges(const Generator& generator) {
  const auto proper_fraction = [](std::optional<double> value) { return !value || (value > 0 && value < 1); };
  require_of_generator(proper_fraction(generator.volume_fraction), "volume_fraction",
                       "must lie between 0 and 1: write 0.3 for 30 %");
  constexpr std::string_view in_cell_edges = "must lie between 0 and 1: its unit is the cell's edge";
  require_of_generator(proper_fraction(generator.radius), "radius", in_cell_edges);
  require_of_generator(generator.gap == 0 || proper_fraction(generator.gap), "gap", in_cell_edges);
  require_of_generator(axis_of(generator) >= 0 && axis_of(generator) < 3, "axis", "must be x, y or z");
  require_of_generator(count_of(generator) >= 1 && count_of(generator) <= most_count, "count",
                       fmt::format("must be from 1 to {}", most_count));
  for (int i = 0; i < 3; ++i) {
    require_of_generator(generator.size[i] >= 1 && generator.size[i] <= max_extent, "size",
                         fmt::format("must be from 1 to {} along each axis", max_extent));
    require_of_generator(generator.cells[i] >= 1 && generator.cells[i] <= generator.size[i], "cells",
                         "must be from 1 to the number of voxels along each axis");
  }
}

}  // namespace

bool is_minimal_surface(Shape shape) {
  using enum Shape;
  return is_one_of(shape, {gyroid, schwarz_p, diamond, neovius, iwp, lidinoid});
}

bool is_packing(const Generator& generator) {
  return generator.shape == Shape::spheres || (generator.shape == Shape::fibres && count_of(generator) > 1);
}

void check_keys(const Generator& generator) {
  check_keys_apply(generator);
  check_key_ranges(generator);
}

double volume_fraction_of(const Generator& generator) {
  const bool two_halves =
      generator.shape == Shape::laminate || (is_minimal_surface(generator.shape) && !generator.sheet);
  return generator.volume_fraction.value_or(two_halves ? 0.5 : 0.2);
}

Index count_of(const Generator& generator) {
  return generator.count.value_or(is_one_of(generator.shape, {Shape::spheres, Shape::voronoi}) ? 20 : 1);
}

int axis_of(const Generator& generator) { return generator.axis.value_or(2); }

std::optional<int> fibre_axis_of(const Generator& generator) {
  if (generator.shape != Shape::fibres) return std::nullopt;
  return axis_of(generator);
}

}  // namespace feconv::shapes
