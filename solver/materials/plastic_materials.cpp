#include "solver/materials/plastic_materials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "kernels/plasticity/laws.hpp"
#include "kernels/runtime/host_memory.hpp"
#include "solver/elasticity.hpp"
#include "solver/materials/material_census.hpp"

namespace feconv {
namespace {

void check_curve(const std::vector<std::array<double, 2>>& curve) {
  if (curve.front()[0] != 0 || !(curve.front()[1] > 0)) {
    throw InputError(
        "its `curve` must begin at a plastic strain of 0, with the yield stress. A measured curve has the "
        "total strain: take the stress over Young's modulus from each");
  }
  for (std::size_t k = 0; k < curve.size(); ++k) {
    if (!std::isfinite(curve[k][0] + curve[k][1])) throw InputError("its `curve` must be finite");
    if (k > 0 && curve[k][0] <= curve[k - 1][0])
      throw InputError(fmt::format("the strains of its `curve` must rise, but {} follows {}", curve[k][0],
                                   curve[k - 1][0]));
    if (k > 0 && curve[k][1] < curve[k - 1][1]) {
      throw InputError(
          fmt::format("the stress of its `curve` falls after the strain {}. Softening has no answer that is "
                      "independent of the voxels' size, so end the curve there",
                      curve[k - 1][0]));
    }
  }
}

void check_parameter(const plasticity::Parameter& kind, const PlasticParameter& given) {
  if (given.law || (std::isfinite(given.value) && (kind.is_strength ? given.value > 0 : given.value >= 0)))
    return;
  throw InputError(fmt::format("`{}` must be {}, but is {}", kind.key,
                               kind.is_strength ? "positive" : "0 or more", given.value));
}

}  // namespace

void check_plasticity(const Plasticity& plasticity, const std::optional<Matrix6>& stiffness) {
  const int position = plasticity::law_position(plasticity.model);
  if (position == plasticity::law_count)
    throw InputError(fmt::format("no plastic model is called '{}'", plasticity.model));
  const std::optional<Lame> lame = stiffness ? lame_constants(checked_stiffness(*stiffness)) : std::nullopt;
  if (!lame || !(lame->shear > 0) || !(3 * lame->lambda + 2 * lame->shear > 0))
    throw InputError("`plasticity` needs an isotropic solid, such as one with `young` and `poisson`");
  const plasticity::LawKeys& law = plasticity::law_keys[position];
  if (!plasticity.curve.empty()) {
    if (!law.takes_curve) throw InputError(fmt::format("{} takes no `curve`", law.name));
    return check_curve(plasticity.curve);
  }
  for (int k = 0; k < 2; ++k) check_parameter(law.parameters[k], plasticity.parameters[k]);
}

PlasticMaterials plastic_materials(const Image& slab, const Communicator& ranks,
                                   std::span<const Material> materials, const MaterialMap& map) {
  PlasticMaterials plastic;
  if (!any_can_yield(materials)) return plastic;
  bool graded = false;
  for (const Material& material : materials) {
    plastic.laws.push_back(material.plasticity);
    graded = graded || (material.plasticity && material.plasticity->is_graded());
  }
  if (!graded) return plastic;

  const Index voxels = product(slab.size);
  require_host_bytes(static_cast<double>(voxels * sizeof(GradedParameters)),
                     "giving each voxel its strength");
  plastic.parameters_of_voxel.resize(voxels);
  int faulty = Claim::none;
  const auto fill = [&](const auto& values) {
#pragma omp parallel for reduction(max : faulty)
    for (Index voxel = 0; voxel < voxels; ++voxel) {
      const VoxelKind kind = map.kind(values[voxel], slab.region_at(voxel));
      if (kind.is_void() || (!slab.mask.empty() && slab.mask[voxel] == 0)) continue;
      const GradedParameters own = map.graded_parameters(kind.material, values[voxel]);
      plastic.parameters_of_voxel[voxel] = own;
      if (!std::isfinite(own[0] + own[1])) faulty = std::max(faulty, kind.material);
    }
  };
  std::visit(fill, slab.values);
  faulty = ranks.max(faulty);
  if (faulty != Claim::none) {
    throw InputError(
        fmt::format("{}: a law of its plasticity is not finite for some of its values; check the law",
                    material_title(materials[faulty])));
  }
  return plastic;
}

}  // namespace feconv
