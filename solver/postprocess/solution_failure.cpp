// The strain that Pistoia's criterion looks at, and pictures of where a solid fails or yields, on the device.
#include "kernels/algorithms/sum_each.hpp"
#include "kernels/runtime/for_each.hpp"
#include "kernels/stencil/strain_field.hpp"
#include "solver/postprocess/quantiles.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

/// A small image gets several points a voxel, to have about so many in its box.
constexpr Index least_strain_samples = Index{1} << 18;

/// The n-th point of a sequence that fills the cube from -1 to 1 evenly. Its steps are the inverse powers of
/// the root of x^4 = x + 1, in units of 2^-64.
FECONV_INLINE Vector3 spread_point(std::uint64_t n) {
  const auto coordinate = [n](std::uint64_t step) { return static_cast<double>(n * step) * 0x1p-63 - 1; };
  return {coordinate(0xd1b54a32d192ed03), coordinate(0xabc98388fb8fac03), coordinate(0x8cb92ba72f3d8dd7)};
}

/// Gives the samples of the chosen voxels their equivalent strain and the group 0, and counts them.
struct SampleStrains {
  SolutionView solution;
  ContiguousIndex<3> voxels;
  /// The number, in the whole image, of the slab's first voxel.
  Index first_voxel;
  const double* left_out_up_to;
  StrainSampling sampling;
  Index per_voxel;
  std::int32_t* groups;
  float* strains;

  /// Only a small image has several samples a voxel, and it can afford them for the void too.
  [[nodiscard]] FECONV_INLINE Index3 voxel(Index number) const {
    return per_voxel > 1 ? voxels(number) : solution.model.nodes.point(number);
  }

  [[nodiscard]] FECONV_INLINE Index number_of(const Index3& at) const {
    return per_voxel > 1 ? flat_index(at, solution.model.voxels()) : solution.model.nodes.offset(at);
  }

  FECONV_HD Sums operator()(int /*system*/, Index number) const {
    const VoxelMaterial material = solution.model.material(voxel(number));
    const PhaseTraits& traits = solution.model.traits[material.phase];
    const bool chosen =
        material.phase != 0 && !traits.sliver && material.modulus > left_out_up_to[traits.material];
    for (Index k = number * per_voxel; k < (number + 1) * per_voxel; ++k) {
      groups[k] = chosen ? 0 : -1;
      strains[k] = 0;
    }
    if (!chosen) return {0};
    // Of a cut voxel, only the centre is sure to lie in its material.
    if (sampling == StrainSampling::centres || traits.share < 1 || traits.laminate >= 0) {
      const auto strain = static_cast<float>(solution.at(voxel(number)).equivalent_strain);
      for (Index k = 0; k < per_voxel; ++k) strains[number * per_voxel + k] = strain;
    } else {
      sample_volume(number, material);
    }
    return {static_cast<double>(per_voxel)};
  }

  FECONV_INLINE void sample_volume(Index number, const VoxelMaterial& material) const {
    const ModelView& model = solution.model;
    const PhaseTraits& traits = model.traits[material.phase];
    // The stiffness over Young's modulus, whose quadratic form is the square of the equivalent strain.
    Matrix6 metric{};
    FECONV_ROLLED
    for (int i = 0; i < 6; ++i) {
      Vector6 unit{};
      unit[i] = 1;
      metric[i] = model.stress(unit, {material.phase, model.stress_unit / traits.young});
    }
    const Modes<double> modes = model.nodes.modes<double>(solution.displacement, voxel(number));
    Vector6 mean = solution.imposed.elastic(traits);
    Elasticity::add_mean_strain(modes, solution.quarter_over_spacing, mean);
    const StrainField field(mean, modes, solution.quarter_over_spacing, metric);
    const Index in_image = first_voxel + flat_index(voxel(number), model.voxels());
    for (Index k = 0; k < per_voxel; ++k) {
      const Vector6 strain = field.at(spread_point(in_image * per_voxel + k));
      double square = 0;
      for (int ij = 0; ij < 36; ++ij) square += strain[ij / 6] * metric[ij / 6][ij % 6] * strain[ij % 6];
      strains[number * per_voxel + k] = static_cast<float>(sqrt(fmax(square, 0.0)));
    }
  }
};

/// A projection has at most so many pixels along a side, and samples along a ray.
constexpr Index most_projected = 320;

/// Counts the samples on each pixel's ray. They are voxels that lie evenly through the image.
struct ProjectSamples {
  SampleStrains samples;
  float limit;
  int axis;
  Index3 size;
  Index3 counts;
  Slab slab;
  Index* tissue;
  Index* failing;

  FECONV_HD void operator()(Index pixel) const {
    const int fast = plane_axes(axis)[0];
    const int slow = plane_axes(axis)[1];
    const auto voxel_under = [&](int along, Index sample) {
      return (2 * sample + 1) * size[along] / (2 * counts[along]);
    };
    Index3 at{};
    at[fast] = voxel_under(fast, pixel % counts[fast]);
    at[slow] = voxel_under(slow, pixel / counts[fast]);
    Index seen = 0;
    Index past = 0;
    for (Index sample = 0; sample < counts[axis]; ++sample) {
      at[axis] = size[axis] == counts[axis] ? sample : voxel_under(axis, sample);
      const Index3 voxel{at[0], at[1], at[2] - slab.begin};
      if (!slab.holds(at[2]) || samples.solution.model.material(voxel).phase == 0) continue;
      const Index first = samples.number_of(voxel) * samples.per_voxel;
      for (Index k = first; k < first + samples.per_voxel && samples.groups[k] == 0; ++k) {
        ++seen;
        past += samples.strains[k] > limit ? 1 : 0;
      }
    }
    tissue[pixel] = seen;
    failing[pixel] = past;
  }
};

FailureProjection project(const SolvedState& state, const SampleStrains& samples, double limit, int axis) {
  const Model& model = state.model.host();
  Index3 counts{};
  for (int a = 0; a < 3; ++a) counts[a] = std::min(model.size[a], most_projected);
  const Buffer<Index> tissue(state.model.device(), product(counts) / counts[axis]);
  const Buffer<Index> failing(state.model.device(), tissue.size());
  // A uniform strain is the limit but for rounding, and then all of the tissue fails at once.
  const auto least = static_cast<float>(limit * (1 - 1e-5));
  for_each(
      state.model.device(), tissue.size(),
      ProjectSamples{samples, least, axis, model.size, counts, model.slab(), tissue.data(), failing.data()});
  FailureProjection seen{counts[plane_axes(axis)[0]], counts[plane_axes(axis)[1]], tissue.download(),
                         failing.download()};
  model.ranks.add_up(seen.tissue);
  model.ranks.add_up(seen.failing);
  return seen;
}

/// Makes the samples, one a stored voxel, those of the plastic strain.
struct SamplePlasticStrains : SampleStrains {
  FECONV_HD void operator()(Index offset) const {
    const Index3 at = voxel(offset);
    const VoxelState state = solution.model.material(at).phase == 0 ? VoxelState{} : solution.at(at);
    groups[offset] = state.material < 0 || state.sliver ? -1 : 0;
    strains[offset] = static_cast<float>(state.plastic_strain);
  }
};

}  // namespace

std::array<FailureProjection, 3> Solution::yield_projections() const {
  const Index count = state().model.view().nodes.count();
  const Lease<std::int32_t> groups(state().scratch, count);
  const Lease<float> strains(state().scratch, count);
  const SampleStrains samples{state().view(), {}, 0, nullptr, StrainSampling::centres, 1, groups.data(),
                              strains.data()};
  for_each(state().model.device(), count, SamplePlasticStrains{samples});
  return {project(state(), samples, 0, 0), project(state(), samples, 0, 1), project(state(), samples, 0, 2)};
}

StrainQuantile Solution::equivalent_strain_quantile(std::span<const double> left_out_up_to,
                                                    StrainSampling sampling, double fraction) const {
  Device& device = state().model.device();
  const Model& model = state().model.host();
  const ContiguousIndex<3> voxels(state().model.view().voxels());
  const Index per_voxel =
      sampling == StrainSampling::centres ? 1 : divide_up(least_strain_samples, product(model.size));
  const Index count = per_voxel > 1 ? voxels.count() : state().model.view().nodes.count();
  const Index samples = count * per_voxel;
  // The idle vector has room for one sample a stored voxel.
  const Buffer<std::int32_t> more_room(device, per_voxel > 1 ? 2 * samples : 0);
  Scratch own(device, more_room.data(), more_room.size() * sizeof(std::int32_t));
  Scratch& scratch = per_voxel > 1 ? own : state().scratch;
  const Lease<std::int32_t> groups(scratch, samples);
  const Lease<float> strains(scratch, samples);

  const Buffer<double> limits(device, left_out_up_to);
  Reduction reduction(device, 1, model.ranks);
  const SampleStrains sample{
      state().view(), voxels,        model.slab().begin * model.size[0] * model.size[1],
      limits.data(),  sampling,      per_voxel,
      groups.data(),  strains.data()};
  const double size = total_of(reduction, count, sample).front();
  if (size == 0) return {};
  StrainQuantile found{
      quantiles(state().model, {strains.data(), groups.data(), samples, 1}, {&size, 1}, {&fraction, 1})[0]};
  for (int axis = 0; axis < 3; ++axis) found.projections[axis] = project(state(), sample, found.strain, axis);
  return found;
}

}  // namespace feconv
