// What plasticity adds to the elastic equations, voxel by voxel: the forces of the eigenstresses, and the
// softening that turns K into the tangent. Only a voxel that has yielded takes memory.
#pragma once

#include <vector>

#include "solver/discretization/device_load.hpp"
#include "solver/discretization/plastic_view.hpp"

namespace feconv {

/// Over all ranks, in the model's `force_unit`.
struct EigenstressSums {
  /// Their work on the strain.
  double work = 0;
  /// Their integral over the volume, if that was asked for.
  Vector6 integral{};
};

/// One application of the softening, for a single system.
template <class T>
struct SofteningPass {
  NodalVector<const T, dofs> x;
  /// What x has besides, everywhere.
  Vector6 uniform_strain{};
  /// May be left out, and so may `out`. That is consistent, and the forces are added to it.
  NodalVector<const T, dofs> other{};
  NodalVector<T, dofs> out{};
  /// On the device: a factor on the forces. Null for 1.
  const double* step = nullptr;
  /// On the device. It gets the forces' work on x and on `other`. Null if they are not wanted.
  Sums* work = nullptr;
};

struct VoxelGroup;

/// Its functions are collective.
class PlasticVoxels {
 public:
  /// The model and the reduction must outlast it. With `integrates`, it finds stresses' integrals too.
  PlasticVoxels(const DeviceModel& model, Reduction& reduction, bool integrates);

  [[nodiscard]] const PlasticView& view() const { return view_; }

  /// Takes each point from its history to the displacement `u`, and adds the forces of the eigenstresses to a
  /// consistent vector. From then on the softening is that at `u`. May throw NoRoomToYield.
  EigenstressSums add_forces(const ImposedStrain& strain, ConstVector<double, dofs> u,
                             NodalVector<double, dofs> forces);

  /// Makes that step part of the history. It must follow `add_forces` for the same displacement.
  void commit(const ImposedStrain& strain, ConstVector<double, dofs> u);

  /// From now on the tangent keeps this share of the stiffness that a point has lost.
  void keep_stiffness(double share) { softening_share_.upload(std::array{1 - share}); }

  /// It allocates nothing. On one rank, it only queues work.
  template <class T>
  void soften(const SofteningPass<T>& pass) const;

  /// The integral of the stress that the last softening took away.
  [[nodiscard]] Vector6 last_integral() const;

  /// What so many voxels that can yield take, of which `yielded` have.
  static double bytes_for(const Model& model, double stored_voxels, double voxels, double yielded);

 private:
  /// Voxels of one kind and one colour, which share no node. So they may add their forces at once.
  struct Group {
    int kind;
    Index first;
    Index count;
    /// Its share of `parts_`.
    Index first_part;
    Index parts;
  };
  struct Update;

  void upload_materials();
  void list_voxels();
  [[nodiscard]] VoxelGroup arrays_of(const Group& group, bool integrates) const;
  void update(const Update& request) const;
  /// Returns whether any rank had to.
  bool make_room();

  const DeviceModel& model_;
  Reduction& reduction_;
  PlasticView view_;
  Buffer<plasticity::CurvePoint> curves_;
  Buffer<PlasticMaterial> materials_;
  Buffer<PlasticLaminate> laminates_;
  Buffer<std::uint8_t> parameters_;
  Buffer<std::uint32_t> records_;
  std::vector<RecordPool> pools_;
  std::vector<Group> groups_;
  /// For each voxel that can yield, group by group: its offset; the solid's share of it, or 0 while
  /// all its points are elastic; and its part of an integral.
  Buffer<std::uint32_t> offsets_;
  Buffer<float> weights_;
  Buffer<Vector6> integrals_;
  Buffer<Sums> parts_;
  Buffer<double> softening_share_;
};

}  // namespace feconv
