// The two kernels of plastic_voxels.cpp. Each thread takes one voxel of a group.
#pragma once

#include "solver/discretization/plastic_voxels.hpp"

namespace feconv {

/// What is kept of a voxel once it has yielded.
template <class Point>
struct alignas(16) YieldRecord {
  std::array<History, Point::laminae> histories;
  /// [word][point]. It is zero at a point that is elastic in this step.
  std::array<std::array<float, 8>, Point::words> softening;
};

/// Returns work(point), for a point of that kind without its constants.
template <class Work>
constexpr auto with_point(int kind, const Work& work) {
  if (kind == laminate_kind) return work(plasticity::LaminatePoint{});
  return plasticity::with_law(kind, [&]<class Law>(Law) { return work(plasticity::SolidPoint<Law>{}); });
}

/// The arrays of a group.
struct VoxelGroup {
  NodeMap nodes;
  const std::uint32_t* offsets;
  float* weights;
  /// Null if they are not wanted.
  Vector6* integrals;
  std::uint32_t* records;
  RecordView pool;
  /// Of a voxel, in the user's units.
  double shortest_edge;
};

/// The offsets of a voxel's corners.
class CornerOffsets {
 public:
  FECONV_INLINE CornerOffsets(const NodeMap& nodes, const Index3& voxel) {
    FECONV_UNROLL
    for (int corner = 0; corner < 8; corner += 2) {
      offsets_[corner] = nodes.corner_offset(voxel, corner);
      offsets_[corner + 1] =
          voxel[0] + 1 < nodes.size()[0] ? offsets_[corner] + 1 : nodes.corner_offset(voxel, corner + 1);
    }
  }

  template <class T>
  [[nodiscard]] FECONV_INLINE Modes<T> gather(const NodalVector<const T, dofs>& vector) const {
    Corners<T> values;
    FECONV_UNROLL
    for (int corner = 0; corner < 8; ++corner) values[corner] = vector.at(offsets_[corner]);
    return modes_of(values);
  }

  template <class T>
  FECONV_INLINE void scatter(T factor, const Modes<T>& forces, const NodalVector<T, dofs>& to) const {
    const Corners<T> values = corners_of(forces);
    FECONV_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      NodeValues<T> sum = to.at(offsets_[corner]);
      FECONV_UNROLL
      for (int c = 0; c < dofs; ++c) sum[c] += factor * values[corner][c];
      to.store(offsets_[corner], sum);
    }
  }

 private:
  std::array<Index, 8> offsets_;
};

template <class T>
FECONV_INLINE Vector6 sum_over_points(double factor, const PointTensors<T>& tensors) {
  Vector6 sum{};
  FECONV_UNROLL
  for (int k = 0; k < 48; ++k) sum[k / 8] += factor * tensors[k / 8][k % 8];
  return sum;
}

/// Takes a voxel's points from their history to a displacement. Its sum is the work of the eigenstresses.
template <class Point>
struct UpdateVoxels : VoxelGroup {
  using Record = YieldRecord<Point>;

  ModelView model;
  PlasticView plastic;
  ImposedStrain imposed;
  NodalVector<const double, dofs> u;
  /// May be left out.
  NodalVector<double, dofs> forces;
  bool commits;

  FECONV_HD Sums operator()(int /*system*/, Index entry) const {
    const Index offset = offsets[entry];
    const VoxelMaterial material{model.materials.phase(offset), model.materials.modulus(offset)};
    const PhaseTraits& traits = model.traits[material.phase];
    const Point point = make_point(Point{}, offset, material);
    const CornerOffsets corners(nodes, nodes.point(offset));
    Vector6 uniform = imposed.elastic(traits);
    for (double& component : uniform) component *= shortest_edge;
    // It holds the strains, and then the eigenstresses.
    PointTensors<double> tensors = plastic.points.strains(corners.gather(u), uniform);

    Record* record =
        records[offset] == RecordView::none ? nullptr : static_cast<Record*>(pool[records[offset]]);
    bool yields = false;
    double work = 0;
    const double per_length = 1 / shortest_edge;
    FECONV_ROLLED
    for (int p = 0; p < 8; ++p) {
      const Vector6 strain = plasticity::plus({}, per_length, tensor_at(tensors, p));
      std::array<plasticity::PointState, Point::laminae> states{};
      for (int k = 0; k < Point::laminae && record != nullptr; ++k) states[k] = record->histories[k].at(p);
      auto step = point.update(strain, states);
      if (step.yields && !yields && record == nullptr) record = take_record(offset);
      yields = yields || step.yields;
      work += plasticity::work(step.eigenstress, strain);
      store_at(tensors, p, step.eigenstress);
      if (record == nullptr) continue;
      FECONV_UNROLL
      for (int word = 0; word < Point::words; ++word) record->softening[word][p] = step.softening[word];
      for (int k = 0; k < Point::laminae && commits && step.yields; ++k) {
        if (point.constants(k).shear > 0)
          plasticity::accumulate_flow(point.constants(k), states[k], step.states[k]);
        record->histories[k].store(p, step.states[k]);
      }
    }

    weights[entry] = yields && record != nullptr ? static_cast<float>(traits.share) : 0;
    const double point_volume = traits.share * shortest_edge * shortest_edge / 8;
    if (integrals != nullptr) integrals[entry] = sum_over_points(point_volume, tensors);
    if (forces.data != nullptr && (yields || record != nullptr))
      corners.scatter(traits.share * shortest_edge, plastic.points.forces(tensors), forces);
    return {point_volume * work};
  }

 private:
  [[nodiscard]] FECONV_INLINE Record* take_record(Index offset) const {
    const std::uint32_t number = records[offset] = pool.take();
    return number == RecordView::none ? nullptr : static_cast<Record*>(pool[number]);
  }

  template <class Law>
  [[nodiscard]] FECONV_INLINE Point make_point(const plasticity::SolidPoint<Law>& /*kind*/, Index offset,
                                               const VoxelMaterial& material) const {
    return {plastic.constants(
        model, model.traits[material.phase].material, material.modulus,
        plastic.parameters_of_voxel != nullptr ? plastic.parameters_of_voxel[offset] : GradedParameters{})};
  }

  [[nodiscard]] FECONV_INLINE plasticity::LaminatePoint make_point(const plasticity::LaminatePoint& /*kind*/,
                                                                   Index /*offset*/,
                                                                   const VoxelMaterial& material) const {
    const PhaseTraits& whole = model.traits[material.phase];
    const Laminate& laminate = model.laminates[whole.laminate];
    const Vector6 expansion = plasticity::plus({}, imposed.temperature_change, whole.expansion);
    plasticity::LaminatePoint point{plastic.bond(model, material), {}, {}, {}};
    for (int k = 0; k < 2; ++k) {
      const PhaseTraits& own = model.traits[laminate.laminae[k].phase];
      point.laws[k] = plastic.materials[own.material].law;
      point.materials[k] =
          plastic.constants(model, own.material, material.modulus * laminate.laminae[k].modulus,
                            plastic.laminates[whole.laminate].parameters[k]);
      point.thermal_strains[k] =
          plasticity::plus(plasticity::plus(expansion, -imposed.temperature_change, own.expansion), 1,
                           laminate.strain_beyond(expansion, imposed.temperature_change, k));
    }
    return point;
  }
};

/// Applies the softening that UpdateVoxels has left. Its sums are those of SofteningPass::work.
template <class Point, class T>
struct SoftenVoxels : VoxelGroup {
  GaussPoints<T> points;
  SofteningPass<T> pass;
  /// The share of the softening that is applied.
  const double* share;
  /// The pass's, times the shortest edge.
  VoigtVector<T> uniform;

  FECONV_HD Sums operator()(int /*system*/, Index entry) const {
    const T weight = weights[entry] * static_cast<T>(*share);
    if (weight == 0) {
      if (integrals != nullptr) integrals[entry] = {};
      return {};
    }
    const Index offset = offsets[entry];
    const auto& stored = static_cast<const YieldRecord<Point>*>(pool[records[offset]])->softening;
    const CornerOffsets corners(nodes, nodes.point(offset));
    const Modes<T> x = corners.gather(pass.x);
    PointTensors<T> tensors = points.strains(x, uniform);
    FECONV_LANES
    for (int p = 0; p < 8; ++p) {
      std::array<T, Point::words> softening;
      FECONV_UNROLL
      for (int word = 0; word < Point::words; ++word) softening[word] = stored[word][p];
      store_at(tensors, p, Point::soften(softening, tensor_at(tensors, p)));
    }
    if (integrals != nullptr) integrals[entry] = sum_over_points(weight * shortest_edge / 8, tensors);
    const Modes<T> forces = points.forces(tensors);
    const T on_other = pass.other.data != nullptr ? modal_work(forces, corners.gather(pass.other)) : 0;
    if (pass.out.data != nullptr)
      corners.scatter(pass.step != nullptr ? weight * static_cast<T>(*pass.step) : weight, forces, pass.out);
    return {weight * modal_work(forces, x), weight * on_other};
  }
};

}  // namespace feconv
