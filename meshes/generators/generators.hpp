// Periodic microstructures made from a formula. The solid is label 1 and the rest 0; grains count from 1.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "meshes/image.hpp"
#include "meshes/voxels/portion.hpp"
#include "meshes/voxels/sampling.hpp"

namespace feconv {

enum class Shape {
  block,
  sphere,
  fibres,
  laminate,
  gyroid,
  schwarz_p,
  diamond,
  neovius,
  iwp,
  lidinoid,
  cubic,
  octet,
  bcc,
  fcc,
  kelvin,
  spheres,
  voronoi,
};

/// The words for the shapes in a config.
inline constexpr std::array<std::pair<std::string_view, Shape>, 17> shape_names{{
    {"block", Shape::block},
    {"sphere", Shape::sphere},
    {"fibres", Shape::fibres},
    {"laminate", Shape::laminate},
    {"gyroid", Shape::gyroid},
    {"schwarz_p", Shape::schwarz_p},
    {"diamond", Shape::diamond},
    {"neovius", Shape::neovius},
    {"iwp", Shape::iwp},
    {"lidinoid", Shape::lidinoid},
    {"cubic", Shape::cubic},
    {"octet", Shape::octet},
    {"bcc", Shape::bcc},
    {"fcc", Shape::fcc},
    {"kelvin", Shape::kelvin},
    {"spheres", Shape::spheres},
    {"voronoi", Shape::voronoi},
}};

/// The config's `mesh.generate`. A shape refuses the keys that mean nothing to it.
struct Generator {
  Shape shape = Shape::block;
  Index3 size{};
  /// The solid's share of the exact shape.
  std::optional<double> volume_fraction{};
  /// Of a sphere, fibre or strut, in cell edges: an alternative to `volume_fraction`.
  std::optional<double> radius{};
  /// 0, 1 or 2: along the fibres, or normal to the layers. The default is z.
  std::optional<int> axis{};
  /// How often the cell repeats along each axis.
  Index3 cells{1, 1, 1};
  /// Fibres, spheres or grains in a cell, placed at random from `seed`. A single fibre lies at the centre.
  std::optional<Index> count{};
  std::optional<std::uint64_t> seed{};
  /// The least distance between the surfaces of random fibres or spheres, in cell edges.
  std::optional<double> gap{};
  /// Whether the solid is a wall around a minimal surface, and not all that lies on one side of it.
  bool sheet = false;
};

struct GeneratedShape {
  ExactShape shape;
  /// The gap between random fibres or spheres, unless they are meant to touch. It is 0 if they were too
  /// crowded for any.
  std::optional<double> gap{};
};

/// Throws an InputError for a key that is out of range or does not apply.
GeneratedShape generate_shape(const Generator& generator, Voxels voxels);

/// The shape in whole voxels: each has the label of its centre.
Image generate_image(const Generator& generator, const Portion& portion = {});

/// The coarsest `size` that shows the shape's features, from which to refine. Ignores the generator's own.
Index3 starting_size(const Generator& generator);

/// The least `size` at which a gap between the generator's fibres or spheres is a voxel wide.
Index3 size_for_gap(const Generator& generator, double gap);

}  // namespace feconv
