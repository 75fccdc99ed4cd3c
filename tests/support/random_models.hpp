// Seeded models with no symmetry, and their fields in the layout that Eigen's reference uses.
#pragma once

#include <Eigen/Core>
#include <numbers>
#include <random>

#include "kernels/runtime/buffer.hpp"
#include "kernels/stencil/voxel_materials.hpp"
#include "solver/elasticity.hpp"
#include "solver/model/model.hpp"

namespace feconv::fixtures {

inline constexpr ElementKind isotropic_cubes{Symmetry::isotropic, VoxelShape::cube};
inline constexpr ElementKind isotropic_boxes{Symmetry::isotropic, VoxelShape::box};
inline constexpr ElementKind anisotropic_boxes{Symmetry::anisotropic, VoxelShape::box};
inline constexpr std::array element_kinds{isotropic_cubes, isotropic_boxes, anisotropic_boxes};
inline constexpr std::array formulations{Formulation::full, Formulation::bbar, Formulation::hybrid};

struct ModelRecipe {
  Index3 size{};
  Periodic periodic{};
  ElementKind element{};
  int solids = 2;
  double porosity = 0.3;
  bool moduli = false;
  unsigned seed = 1;
  /// If it is positive, all but some wavy struts about so many voxels apart is void too.
  double strut_spacing = 0;
};

inline Model random_model(const ModelRecipe& recipe) {
  std::mt19937 random(recipe.seed);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  Model model{.size = recipe.size,
              .periodic = recipe.periodic,
              .phases = {Phase{}},
              .material_count = 1,
              .formulation = recipe.element.formulation};
  model.spacing = recipe.element.shape == VoxelShape::cube ? Vector3{0.3, 0.3, 0.3} : Vector3{0.3, 0.7, 0.2};
  for (int k = 0; k < recipe.solids; ++k) {
    Matrix6 stiffness = stiffness_from_young(between(1, 9), between(-0.3, 0.45));
    if (recipe.element.symmetry == Symmetry::anisotropic) {
      stiffness =
          rotated_stiffness(orthotropic_stiffness({between(5, 9), 2, 3}, {0.1, 0.2, 0.3}, {1, 2, 0.5}),
                            bunge_rotation({between(0, 90), between(0, 90), between(0, 90)}));
    }
    model.phases.push_back({.stiffness = stiffness, .young = 1, .material = 0});
  }
  std::vector<std::uint32_t> phases(product(recipe.size));
  for (auto& phase : phases) phase = between(0, 1) < recipe.porosity ? 0 : 1 + random() % recipe.solids;
  const ContiguousIndex<3> voxels(recipe.size);
  for (Index k = 0; recipe.strut_spacing > 0 && k < voxels.count(); ++k) {
    Vector3 at{};
    for (int axis = 0; axis < 3; ++axis)
      at[axis] = 2 * std::numbers::pi * static_cast<double>(voxels(k)[axis]) / recipe.strut_spacing + 1;
    const double gyroid = std::sin(at[0]) * std::cos(at[1]) + std::sin(at[1]) * std::cos(at[2]) +
                          std::sin(at[2]) * std::cos(at[0]);
    if (gyroid < 0.9) phases[k] = 0;
  }
  phases[0] = 1;
  for (std::size_t k = 0; recipe.moduli && k < phases.size(); ++k) {
    model.modulus_of_voxel.push_back(static_cast<float>(between(0.1, 5)));
  }
  if (recipe.solids < 256) {
    model.phase_of_voxel = UnfilledVector<std::uint8_t>(phases.begin(), phases.end());
  } else if (recipe.solids < 500) {
    model.phase_of_voxel = UnfilledVector<std::uint16_t>(phases.begin(), phases.end());
  } else {
    model.phase_of_voxel = UnfilledVector<std::uint32_t>(phases.begin(), phases.end());
  }
  return model;
}

/// Its values are exact in float.
inline Eigen::VectorXd random_vector(Index size, unsigned seed) {
  std::mt19937 random(seed);
  Eigen::VectorXd values(size);
  for (double& value : values) value = static_cast<double>(random() % 4096) / 2048 - 1;
  return values;
}

/// From [system][node][component] to a batch on the device, which takes only the nodes that the host's map
/// stores.
template <class T>
OwnedVector<T, dofs> to_device(Device& device, const GridMap& nodes, const Eigen::VectorXd& values) {
  const ContiguousIndex<3> points(nodes.size());
  OwnedVector<T, dofs> vector(device, nodes.stride(),
                              static_cast<int>(values.size() / dofs / points.count()));
  std::vector<T> batch(vector.size());
  for (Index k = 0; k < values.size(); ++k) {
    const Index system = k / dofs / points.count();
    const Index3 node = points(k / dofs % points.count());
    if (nodes.stores(node))
      batch[(dofs * system + k % dofs) * nodes.stride() + nodes.offset(node)] = static_cast<T>(values[k]);
  }
  device.copy(vector.data, batch.data(), batch.size() * sizeof(T));
  return vector;
}

template <class T>
Eigen::VectorXd from_device(Device& device, const GridMap& nodes, const NodalVector<T, dofs>& vector) {
  const ContiguousIndex<3> points(nodes.size());
  std::vector<std::remove_const_t<T>> batch(vector.size());
  device.copy(batch.data(), vector.data, batch.size() * sizeof(T));
  Eigen::VectorXd values(points.count() * dofs * vector.systems);
  for (Index k = 0; k < values.size(); ++k) {
    const Index system = k / dofs / points.count();
    values[k] =
        batch[(dofs * system + k % dofs) * nodes.stride() + nodes.offset(points(k / dofs % points.count()))];
  }
  return values;
}

inline double relative_difference(const Eigen::VectorXd& found, const Eigen::VectorXd& expected) {
  return (found - expected).norm() / std::max(expected.norm(), 1.0);
}

}  // namespace feconv::fixtures
