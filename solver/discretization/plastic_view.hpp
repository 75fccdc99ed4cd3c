// The plastic materials and the history of the voxels that have yielded, as a kernel sees them.
// Stresses are in the model's `stress_unit`.
#pragma once

#include "kernels/plasticity/laminate_point.hpp"
#include "kernels/stencil/gauss_points.hpp"
#include "solver/discretization/device_model.hpp"
#include "solver/discretization/record_pool.hpp"

namespace feconv {

/// The states of one solid at a voxel's Gauss points, as the last load step left them.
struct History {
  /// It may be many times the stress, which is what it leaves of the elastic one. Float would not do.
  PointTensors<double> eigenstress;
  std::array<float, 8> accumulated;

  [[nodiscard]] FECONV_INLINE plasticity::PointState at(int point) const {
    return {tensor_at(eigenstress, point), accumulated[point]};
  }
  FECONV_INLINE void store(int point, const plasticity::PointState& state) {
    store_at(eigenstress, point, state.eigenstress);
    accumulated[point] = static_cast<float>(state.accumulated);
  }
  [[nodiscard]] FECONV_INLINE plasticity::PointState mean() const {
    plasticity::PointState sum;
    FECONV_ROLLED
    for (int point = 0; point < 8; ++point) {
      sum.eigenstress = plasticity::plus(sum.eigenstress, 1.0 / 8, tensor_at(eigenstress, point));
      sum.accumulated += accumulated[point] / 8.0;
    }
    return sum;
  }
};

struct PlasticMaterial {
  /// Its position among the laws, or -1 if it stays elastic.
  int law = -1;
  /// The moduli are for a voxel whose modulus is 1.
  plasticity::LawConstants constants{};
  /// Whether each parameter is the voxel's own instead.
  std::array<bool, 2> graded{};
};

/// Voxels of one *kind* share a kernel and a pool of records. There is one for each law, and then this.
inline constexpr int laminate_kind = plasticity::law_count;
inline constexpr int kind_count = laminate_kind + 1;

struct PlasticView {
  /// By the voxels' offsets: the number of each one's record. Null in an elastic solution.
  std::uint32_t* records = nullptr;
  /// A record begins with a History for each of the voxel's solids.
  std::array<RecordView, kind_count> pools{};
  const PlasticMaterial* materials = nullptr;
  const GradedParameters* parameters_of_voxel = nullptr;
  const PlasticLaminate* laminates = nullptr;
  GaussPoints<double> points{};

  /// -1 if the voxel cannot yield.
  [[nodiscard]] FECONV_INLINE int kind(const ModelView& model, std::uint32_t phase) const {
    if (phase == 0) return -1;
    const PhaseTraits& traits = model.traits[phase];
    const int law = materials[traits.material].law;
    if (traits.laminate < 0) return law;
    const int other = model.traits[model.laminates[traits.laminate].laminae[1].phase].material;
    return law >= 0 || materials[other].law >= 0 ? laminate_kind : -1;
  }

  /// Null unless the voxel, which has that phase, has a record.
  [[nodiscard]] FECONV_INLINE const History* histories(const ModelView& model, const Index3& voxel,
                                                       std::uint32_t phase) const {
    if (records == nullptr) return nullptr;
    const std::uint32_t number = records[model.materials.voxels.offset(voxel)];
    if (number == RecordView::none) return nullptr;
    const int own = kind(model, phase);
    // A constant index keeps a kernel's arguments out of local memory.
    const void* record = nullptr;
    FECONV_UNROLL
    for (int k = 0; k < kind_count; ++k) record = k == own ? pools[k][number] : record;
    return static_cast<const History*>(record);
  }

  /// Of a solid with that modulus. `graded` is in the user's units.
  [[nodiscard]] FECONV_INLINE plasticity::LawConstants constants(const ModelView& model, int material,
                                                                 double modulus,
                                                                 const GradedParameters& graded) const {
    plasticity::LawConstants own = materials[material].constants;
    own.bulk *= modulus;
    own.shear *= modulus;
    // A law of the grey value may give no strength at all, and a cone needs some to have a shape.
    constexpr double least_share = 1e-12;
    for (int k = 0; k < 2; ++k) {
      if (materials[material].graded[k])
        own.parameters[k] = fmax(graded[k] / model.stress_unit, least_share * own.shear);
    }
    return own;
  }

  /// Of a voxel that is a laminate.
  [[nodiscard]] FECONV_INLINE plasticity::LaminateBond bond(const ModelView& model,
                                                            const VoxelMaterial& material) const {
    const int index = model.traits[material.phase].laminate;
    const Laminate& laminate = model.laminates[index];
    return {{laminate.laminae[0].share, laminate.laminae[1].share},
            &laminate.strain_jump,
            &laminates[index].mismatch_jump,
            model.stress_unit / material.modulus};
  }
};

}  // namespace feconv
