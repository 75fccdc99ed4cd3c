#include "solver/analyses/specimen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "kernels/errors.hpp"
#include "meshes/node_runs.hpp"
#include "meshes/parallel_lists.hpp"
#include "solver/analyses/vectors.hpp"

namespace feconv::analyses {
namespace {

template <class Predicate>
VoxelRuns voxels_with_phase(const Model& model, const Predicate& wanted) {
  return {model.size, model.periodic, [&](Index first_voxel, std::span<std::uint8_t> chosen) {
            std::visit(
                [&](const auto& phases) {
                  std::transform(phases.data() + first_voxel, phases.data() + first_voxel + chosen.size(),
                                 chosen.data(), wanted);
                },
                model.phase_of_voxel);
          }};
}

}  // namespace

Specimen::Specimen(Model model, const Problem& problem)
    : problem_(&problem),
      model_(std::move(model)),
      solid_(voxels_with_phase(model_, [](auto phase) { return phase != 0; })),
      pieces_(find_pieces(solid_)),
      piece_voxels_(pieces_.count()) {
  for (Index patch = 0; patch < solid_.patch_count(); ++patch) {
    piece_voxels_[pieces_.group[patch]] += solid_.patch_voxels()[patch];
  }
}

Index Specimen::solid_voxels() const { return std::reduce(piece_voxels_.begin(), piece_voxels_.end()); }

const Phase& Specimen::phase_at(const Index3& voxel) const {
  const auto phase_of = [&](const auto& phases) -> Index { return phases[flat_index(voxel, model_.size)]; };
  return model_.phases[std::visit(phase_of, model_.phase_of_voxel)];
}

double Specimen::modulus_at(const Index3& voxel) const {
  return model_.modulus_of_voxel.empty() ? 1 : model_.modulus_of_voxel[flat_index(voxel, model_.size)];
}

int Specimen::material_index(const std::string& name, const std::string& user) const {
  const auto found = std::ranges::find(materials(), name, &Material::name);
  if (found != materials().end()) return static_cast<int>(found - materials().begin());
  constexpr std::size_t most_listed = 12;
  std::string known;
  for (std::size_t i = 0; i < std::min(materials().size(), most_listed); ++i) {
    known += fmt::format("{}'{}'", i > 0 ? ", " : "", materials()[i].name);
  }
  throw InputError(fmt::format("{} names the material '{}', but there is none of that name. Use one of {}{}.",
                               user, name, known, materials().size() > most_listed ? " and so on" : ""));
}

VoxelRuns Specimen::voxels_of_material(int material) const {
  return voxels_with_phase(model_, [&](auto phase) { return model_.phases[phase].material == material; });
}

std::vector<bool> Specimen::pieces_touching(std::span<const Index> nodes) const {
  std::vector<bool> touching(pieces_.count());
  for (const NodeContact& contact : find_contacts(solid_, nodes))
    touching[pieces_.group[contact.span.patch]] = true;
  return touching;
}

std::vector<bool> Specimen::on_solid(std::span<const Index> nodes) const {
  std::vector<bool> found(nodes.size());
  for (const NodeContact& contact : find_contacts(solid_, nodes)) {
    std::fill_n(found.begin() + contact.entry, contact.span.length, true);
  }
  return found;
}

void Specimen::keep_pieces(const std::vector<bool>& carrying, const std::string& if_none) {
  if (problem_->keep_islands) return;
  const Index kept = std::count(carrying.begin(), carrying.end(), true);
  if (kept == 0) throw InputError(if_none);
  removed_pieces_ = pieces_.count() - kept;
  if (removed_pieces_ == 0) return;

  std::vector<Index> new_number(carrying.size(), -1);
  Index next = 0;
  for (Index piece = 0; piece < std::ssize(carrying); ++piece) {
    if (!carrying[piece]) {
      removed_voxels_ += piece_voxels_[piece];
      continue;
    }
    piece_voxels_[next] = piece_voxels_[piece];
    std::swap(pieces_.periods[next], pieces_.periods[piece]);
    new_number[piece] = next++;
  }
  piece_voxels_.resize(kept);
  pieces_.periods.resize(kept);
  std::vector<bool> removed;
  for (Index& piece : pieces_.group) {
    piece = new_number[piece];
    removed.push_back(piece < 0);
  }
  erase_patches(removed);
}

void Specimen::erase_patches(const std::vector<bool>& removed) {
  run_tasks(model_.size[2], [&](Index z) {
    solid_.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      if (!removed[run.patch]) return;
      const auto clear = [&](auto& values) {
        if (!values.empty())
          std::fill_n(&values[flat_index({run.begin, y, z}, model_.size)], run.length(), 0);
      };
      std::visit(clear, model_.phase_of_voxel);
      clear(model_.modulus_of_voxel);
    });
  });
  solid_.remove_patches(removed);
}

Vector3 Specimen::centroid() const {
  std::vector<Vector3> sums(model_.size[2]);
  run_tasks(model_.size[2], [&](Index z) {
    Index3 twice_sum{};
    solid_.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      const Index3 twice_centre{run.begin + run.end, 2 * y + 1, 2 * z + 1};
      for (int axis = 0; axis < 3; ++axis) twice_sum[axis] += run.length() * twice_centre[axis];
    });
    sums[z] = position_of(twice_sum, model_.spacing);
  });
  Vector3 total{};
  for (const Vector3& sum : sums) total = total + sum;
  return ratio(1, 2 * solid_voxels()) * total;
}

std::vector<std::uint8_t> Specimen::solid_mask() const {
  std::vector<std::uint8_t> mask(product(model_.size));
  run_tasks(model_.size[2], [&](Index z) {
    solid_.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      std::fill_n(&mask[flat_index({run.begin, y, z}, model_.size)], run.length(), 1);
    });
  });
  return mask;
}

}  // namespace feconv::analyses
