// The model and its supports on the device, in units in which the largest entries of K are near 1.
#pragma once

#include "kernels/stencil/voxel_materials.hpp"
#include "solver/discretization/device_pores.hpp"
#include "solver/discretization/stored_nodes.hpp"
#include "solver/linear/vector_space.hpp"
#include "solver/model/loading.hpp"
#include "solver/model/model.hpp"

namespace feconv {

/// What a Phase holds besides its stiffness.
struct PhaseTraits {
  Vector6 expansion;
  double density;
  double young;
  /// Phase::largest_modulus, in `stress_unit`s.
  double stiffness;
  double share;
  int material;
  int laminate;
  int flat_axis;
  bool sliver;
};

/// The material of a voxel's element. Phase 0 marks a voxel without one: the void, or a fluid.
struct VoxelMaterial {
  std::uint32_t phase;
  double modulus;
};

/// The model's slab as a kernel sees it. Displacements are in the user's units; stresses are in
/// `stress_unit`s and forces in `force_unit`s, so that neither float's range nor the iterations depend on the
/// user's.
struct ModelView {
  NodeMap nodes;
  VoxelMaterials<double> materials;
  /// The constants in a row of their table.
  int row_length;
  const PhaseTraits* traits;
  const Laminate* laminates;
  const InverseDiagonal* diagonal;
  Vector3 spacing;
  double stress_unit;
  double force_unit;

  [[nodiscard]] FECONV_INLINE const Index3& voxels() const { return materials.voxels.size(); }
  [[nodiscard]] FECONV_INLINE double shortest_edge() const {
    return spacing[0] * materials.factors.inverse_spacing[0];
  }
  [[nodiscard]] FECONV_INLINE bool periodic(int axis) const { return voxels()[axis] == nodes.size()[axis]; }

  /// Outside the image it is the void.
  [[nodiscard]] FECONV_INLINE VoxelMaterial material(const Index3& voxel) const {
    if (!materials.voxels.contains(voxel)) return {0, 0};
    const Index offset = materials.voxels.offset(voxel);
    return {materials.phase(offset), materials.modulus(offset)};
  }

  /// Over that of the stiffest voxel.
  [[nodiscard]] FECONV_INLINE double stiffness(const VoxelMaterial& of) const {
    return of.modulus * traits[of.phase].stiffness;
  }

  // The element policy, for a voxel of that material.

  template <int n>
  [[nodiscard]] FECONV_FLATTEN FECONV_INLINE Modes<double, n> forces(const Modes<double, n>& u,
                                                                     const VoxelMaterial& of) const {
    return with_element<n>(materials.element, [&](auto element) {
      return element.forces(u, constants(element, of), materials.factors);
    });
  }

  template <int n = dofs>
  [[nodiscard]] FECONV_FLATTEN FECONV_INLINE Vector6 stress(const Vector6& strain,
                                                            const VoxelMaterial& of) const {
    return with_material_law<n>(materials.element,
                                [&](auto element) { return element.stress(constants(element, of), strain); });
  }

  template <int n>
  [[nodiscard]] FECONV_INLINE NodeValues<double, n> element_diagonal(const VoxelMaterial& of) const {
    return with_element<n>(materials.element, [&](auto element) {
      return element.diagonal(constants(element, of), materials.factors);
    });
  }

 private:
  template <class Element>
  [[nodiscard]] FECONV_INLINE typename Element::template Constants<double> constants(
      Element, const VoxelMaterial& of) const {
    return scaled_constants<Element>(materials.table + Index{of.phase} * row_length, 0, of.modulus);
  }
};

/// Triples that lie one after the other, by [triple, component]. Only the first so many components are seen.
template <class T>
Columns<T> triple_columns(T* first, Index count, int components) {
  return {first, {count, components}, {3, 1}};
}

/// The simplest one that describes every phase.
ElementKind element_kind(const Model& model);

/// The first phase that is a solid, or the void if there is none.
Index first_solid_phase(const Model& model);

struct ModulusRange {
  double least;
  double most;
};

class DeviceModel {
 public:
  /// The model and the supports must outlast it.
  DeviceModel(Device& device, const Model& model, const Supports& supports);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const Model& host() const { return model_; }
  [[nodiscard]] const Supports& supports() const { return supports_; }
  [[nodiscard]] const ModelView& view() const { return view_; }
  /// The view's nodes, for look-ups on the host.
  [[nodiscard]] const NodeMap& host_nodes() const { return stored_.on_host(); }
  [[nodiscard]] const Interface& interface() const { return interface_; }
  [[nodiscard]] const DevicePores& pores() const { return pores_; }
  [[nodiscard]] const Communicator& ranks() const { return model_.ranks; }
  /// The stiffest solid over the softest. The shares of cut voxels do not count: a sliver holds nothing back.
  [[nodiscard]] double contrast() const { return moduli_range_.most / moduli_range_.least; }
  /// Whether every voxel of the box is solid. All ranks call it.
  [[nodiscard]] bool fills_box(Reduction& reduction) const;
  /// The nodes of `supports()`.
  [[nodiscard]] const PackList& support_list() const { return support_list_; }
  /// That of the voxels' nodes, for a batch of so many systems.
  template <int n>
  [[nodiscard]] VectorSpace<n> space(Reduction& reduction, int systems) const {
    return {&reduction, systems, view_.nodes.stride(), view_.diagonal, &interface_};
  }

  template <class T>
  [[nodiscard]] VoxelMaterials<T> materials() const;

  /// From the nodes' numbers to their offsets in a vector. One that is not stored may be read, but not
  /// written.
  [[nodiscard]] PackList pack_list(std::span<const Index> nodes) const;

  /// PlasticMaterials::parameters_of_voxel, by the voxels' offsets.
  [[nodiscard]] Buffer<std::uint8_t> upload_parameters() const;

 private:
  void upload_phases();
  void upload_voxels();

  Device& device_;
  const Model& model_;
  const Supports& supports_;
  ModulusRange moduli_range_;
  StoredNodes stored_;
  ModelView view_{};
  Interface interface_;
  PackList support_list_;
  DevicePores pores_;
  Buffer<double> table_;
  Buffer<float> float_table_;
  Buffer<PhaseTraits> traits_;
  Buffer<Laminate> laminates_;
  Buffer<std::uint8_t> phases_;
  Buffer<std::uint8_t> moduli_;
  Buffer<InverseDiagonal> diagonal_;
};

template <>
VoxelMaterials<float> DeviceModel::materials() const;
template <>
VoxelMaterials<double> DeviceModel::materials() const;

}  // namespace feconv
