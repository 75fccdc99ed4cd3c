#include "solver/analyses/specimen/specimen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/errors.hpp"
#include "kernels/runtime/host_memory.hpp"
#include "solver/analyses/specimen/immersed.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {

Specimen::Specimen(Model model, const Problem& problem, const ImageTraits& image)
    : problem_(&problem),
      model_(std::move(model)),
      image_(image),
      matter_(voxels_with_phase(model_, [](const Phase& phase) { return phase.material >= 0; })),
      piece_voxels_(count_piece_voxels(matter_.voxels, matter_.pieces)) {
  kept_ = found_ = amount_in(std::vector(matter_.pieces.count(), true));
  find_skeleton();
}

void Specimen::find_skeleton() {
  if (std::ranges::any_of(model_.phases, &Phase::is_fluid))
    skeleton_.emplace(voxels_with_phase(model_, &Phase::is_solid));
}

Specimen::Amount Specimen::amount_in(const std::vector<bool>& chosen) const {
  Amount own;
  for (Index piece = 0; piece < matter_.pieces.count(); ++piece) {
    if (chosen[piece] && matter_.pieces.shared.owns(piece))
      own = {own.pieces + 1, own.voxels + piece_voxels_[piece]};
  }
  return {ranks().sum(own.pieces), ranks().sum(own.voxels)};
}

double Specimen::sum_over(const std::vector<bool>& chosen, double Phase::*of) const {
  std::vector<double> sums(model_.size[2]);
  matter_.voxels.for_each_layer([&](Index z) {
    double sum = 0;
    matter_.voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      if (!chosen[matter_.pieces.group[run.section]]) return;
      for (Index x = run.begin; x < run.end; ++x) sum += phase_at(model_, {x, y, z}).*of;
    });
    sums[z] = sum;
  });
  return ranks().sum(std::accumulate(sums.begin(), sums.end(), 0.0));
}

double Specimen::integral(double Phase::*of) const {
  const Vector3& spacing = model_.spacing;
  return spacing[0] * spacing[1] * spacing[2] * sum_over(std::vector(matter_.pieces.count(), true), of);
}

double Specimen::share_in(const std::vector<bool>& chosen) const {
  if (!model_.has_cut_voxels()) return ratio(amount_in(chosen).voxels, kept_.voxels);
  return sum_over(chosen, &Phase::share) / sum_over(std::vector(chosen.size(), true), &Phase::share);
}

std::vector<const Material*> Specimen::present() const {
  std::vector<const Material*> found(materials().size());
  for (const Phase& phase : model_.phases) {
    if (phase.material >= 0) found[phase.material] = &materials()[phase.material];
  }
  std::erase(found, nullptr);
  return found;
}

std::vector<const Material*> Specimen::solids() const {
  std::vector<const Material*> found = present();
  std::erase_if(found, [](const Material* material) {
    return Phase{.stiffness = material->stiffness.value_or(Matrix6{})}.is_fluid();
  });
  return found;
}

int Specimen::material_index(const std::string& name, const std::string& subject) const {
  const auto found = std::ranges::find(materials(), name, &Material::name);
  if (found != materials().end()) return static_cast<int>(found - materials().begin());
  constexpr std::size_t most_listed = 12;
  std::string known;
  for (std::size_t i = 0; i < std::min(materials().size(), most_listed); ++i) {
    known += fmt::format("{}'{}'", i > 0 ? ", " : "", materials()[i].name);
  }
  throw InputError(fmt::format("{} names the material '{}', but there is none of that name. Use one of {}{}.",
                               subject, name, known, materials().size() > most_listed ? " and so on" : ""));
}

VoxelRuns Specimen::voxels_of_material(int material) const {
  return voxels_with_phase(model_,
                           [&](const Phase& phase) { return phase.material == material && !phase.sliver; });
}

VoxelRuns Specimen::voxels_of_regions(std::span<const Region> regions, const std::string& subject) const {
  if (image_.regions.empty())
    throw InputError(fmt::format("{} names a region, but the image has none. Give mesh.regions.", subject));
  std::vector<std::uint8_t> is_solid(model_.phases.size());
  std::ranges::transform(model_.phases, is_solid.begin(), &Phase::is_solid);
  const auto filter = [&](Index first, std::span<std::uint8_t> chosen) {
    const auto choose = [&](const auto& phases) {
      for (Index x = 0; x < std::ssize(chosen); ++x)
        chosen[x] =
            is_solid[phases[first + x]] != 0 && std::ranges::count(regions, image_.regions[first + x]) > 0;
    };
    std::visit(choose, model_.phase_of_voxel);
  };
  return {{model_.size, model_.ranks}, model_.periodic, filter};
}

std::optional<VoxelRuns> Specimen::without_slivers() const {
  if (std::ranges::none_of(model_.phases, &Phase::sliver)) return {};
  return voxels_with_phase(model_, [](const Phase& phase) { return phase.is_solid() && !phase.sliver; });
}

std::vector<bool> Specimen::largest_piece() const {
  Index most_voxels = 0;
  Index piece = 0;
  for (Index other = 0; other < matter_.pieces.count(); ++other) {
    if (piece_voxels_[other] <= most_voxels || !matter_.pieces.shared.owns(other)) continue;
    most_voxels = piece_voxels_[other];
    piece = other;
  }
  const std::vector<Index> all = ranks().each(most_voxels);
  std::vector<bool> largest(matter_.pieces.count());
  if (std::ranges::max_element(all) - all.begin() == ranks().rank()) largest[piece] = true;
  matter_.pieces.shared.add_up(largest, std::logical_or<>());
  return largest;
}

void Specimen::immerse_grains(std::span<const Index> held) {
  if (skeleton_ && !problem_->keep_islands && merge_immersed_grains(model_, *skeleton_, held))
    find_skeleton();
}

void Specimen::keep_pieces(const std::vector<bool>& carrying, const std::string& if_none) {
  if (!problem_->keep_islands) {
    kept_ = amount_in(carrying);
    if (kept_.pieces == 0 && !if_none.empty()) throw InputError(if_none);
    if (!std::ranges::all_of(carrying, std::identity())) remove_pieces(carrying);
    if (removed_pieces() > 0) find_skeleton();
  }
  if (skeleton_) fluid_ = find_pores(model_, skeleton_->voxels);
}

void Specimen::remove_pieces(const std::vector<bool>& carrying) {
  std::vector<Index> new_number(carrying.size(), -1);
  Index next = 0;
  for (Index piece = 0; piece < std::ssize(carrying); ++piece) {
    if (!carrying[piece]) continue;
    piece_voxels_[next] = piece_voxels_[piece];
    std::swap(matter_.pieces.periods[next], matter_.pieces.periods[piece]);
    new_number[piece] = next++;
  }
  piece_voxels_.resize(next);
  matter_.pieces.periods.resize(next);
  std::erase_if(matter_.pieces.shared.entries, [&](const auto& entry) { return !carrying[entry.group]; });
  for (SharedGroups::Entry& entry : matter_.pieces.shared.entries) entry.group = new_number[entry.group];
  std::vector<bool> removed;
  for (Index& piece : matter_.pieces.group) {
    piece = new_number[piece];
    removed.push_back(piece < 0);
  }
  erase_sections(removed);
}

void Specimen::erase_sections(const std::vector<bool>& removed) {
  matter_.voxels.for_each_layer([&](Index z) {
    matter_.voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      if (!removed[run.section]) return;
      const auto clear = [&](auto& values) {
        if (!values.empty()) std::fill_n(&values[index_in_slab(model_, {run.begin, y, z})], run.length(), 0);
      };
      std::visit(clear, model_.phase_of_voxel);
      clear(model_.modulus_of_voxel);
    });
  });
  matter_.voxels.remove_sections(removed);
}

std::vector<std::uint8_t> Specimen::matter_mask() const {
  auto mask = large_vector<std::uint8_t>(product(model_.slab_size()));
  matter_.voxels.for_each_layer([&](Index z) {
    matter_.voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      std::fill_n(&mask[index_in_slab(model_, {run.begin, y, z})], run.length(), 1);
    });
  });
  return mask;
}

}  // namespace feconv::analyses
