#include "solver/analyses/boundary/wrap.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "meshes/connectivity/parallel_lists.hpp"
#include "solver/analyses/boundary/places.hpp"
#include "solver/analyses/specimen/fillers.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// Half way between scans of rock and iron (0.78 and up), which may be wrapped, and of bone (up to 0.47).
constexpr double least_wrap_contact = 0.62;
/// Plates hardly bias a conductivity, so far less is borne there. A scan's wrap has about its share of
/// conductor.
constexpr double least_conducting_contact = 0.9;
/// A joint inside the image is like the wrap if its contact is at most so many times as good.
constexpr double like_the_wrap = 1.1;

/// How much a voxel of the slab counts.
using VoxelWeight = std::function<double(const Index3&)>;

VoxelWeight by_modulus(const Model& model) {
  return [&model](const Index3& at) {
    const Phase& phase = phase_at(model, at);
    return phase.share * phase.young * modulus_at(model, at);
  };
}

/// The first voxels of some columns along an axis.
std::vector<Index3> sample_columns(const Index3& size, int axis) {
  constexpr Index most_columns = 64;
  const int u = (axis + 1) % 3;
  const int v = (axis + 2) % 3;
  const Index columns_u = std::min(size[u], most_columns);
  const Index columns_v = std::min(size[v], most_columns);
  std::vector<Index3> columns;
  for (Index j = 0; j < columns_v; ++j) {
    for (Index i = 0; i < columns_u; ++i) {
      Index3& column = columns.emplace_back();
      // Each line is shifted against the last, so that a lattice cannot alias the sample.
      column[u] = (i * size[u] / columns_u + j) % size[u];
      column[v] = (j * size[v] / columns_v + (size[v] > columns_v ? i : 0)) % size[v];
    }
  }
  return columns;
}

/// For each of `layers`, the sum over some columns of the smaller weight in it and in the next layer. The
/// last layer's next is the first.
std::vector<double> layer_contacts(const Model& model, const VoxelWeight& weight, int axis,
                                   const std::vector<Index>& layers) {
  const Slab slab = model.slab();
  const std::vector<Index3> columns = sample_columns(model.size, axis);
  std::vector<double> lowest(columns.size());
  std::ranges::transform(columns, lowest.begin(), [&](const Index3& column) {
    return weight({column[0], column[1], slab.begin});
  });
  // Along z, a column goes on in the slab above.
  const std::vector<double> above = model.ranks.exchange<double>(true, {lowest, {}})[1];
  std::vector<double> contacts(layers.size());
  run_tasks(std::ssize(layers), [&](Index k) {
    double sum = 0;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      Index3 here = columns[i];
      here[axis] = layers[k];
      if (!slab.holds(here[2])) continue;
      Index3 next = here;
      next[axis] = (layers[k] + 1) % model.size[axis];
      sum += std::min(weight(here), slab.holds(next[2]) ? weight(next) : above[i]);
    }
    contacts[k] = sum;
  });
  model.ranks.add_up(contacts);
  return contacts;
}

/// Of the middle one of three joints, against the poorer of the others. It is 1 where either has none.
double relative_contact(const double* three) {
  const double beside = std::min(three[0], three[2]);
  return beside > 0 ? three[1] / beside : 1;
}

std::optional<WrapCut> find_cut(const Model& model, const VoxelWeight& weight, const Periodic& axes) {
  for (const int axis : {2, 1, 0}) {
    const Index count = model.size[axis];
    if (!axes[axis] || count < 3) continue;
    const double contact =
        relative_contact(layer_contacts(model, weight, axis, {count - 2, count - 1, 0}).data());
    if (contact >= (model.physics == Physics::conduction ? least_conducting_contact : least_wrap_contact))
      continue;
    // A cell may end just where its structure changes, as between the courses of a woodpile. Then it has
    // such joints inside too.
    std::vector<Index> inner(count - 1);
    std::iota(inner.begin(), inner.end(), 0);
    const std::vector<double> contacts = layer_contacts(model, weight, axis, inner);
    bool unique = true;
    for (Index first = 0; first + 3 < count; ++first)
      unique = unique && relative_contact(&contacts[first]) > like_the_wrap * contact;
    if (unique) return {{axis, contact}};
  }
  return {};
}

bool joins_opposite_faces(const ConnectedVoxels& set) {
  return std::ranges::any_of(std::array{2, 1, 0}, [&](int axis) {
    return set.voxels.size()[axis] > 1 &&
           joins(set, nodes_on_face(set.voxels, {axis, false}), nodes_on_face(set.voxels, {axis, true}));
  });
}

}  // namespace

std::string WrapCut::describe() const {
  return fmt::format("its faces across {} meet only {:.0f} % as well as its layers do", axis_name(axis),
                     100 * contact);
}

std::optional<WrapCut> find_cut_solid(const Model& model, std::span<const Material> materials) {
  constexpr Periodic all{true, true, true};
  // Grey values have no line between solid and pore, so each voxel counts by its modulus. So it does in
  // conduction.
  if (!model.modulus_of_voxel.empty() || model.physics == Physics::conduction) {
    return find_cut(model, by_modulus(model), all);
  }
  const FillerLimits fillers = find_fillers(model, materials, joins_opposite_faces);
  const auto is_structure = [&](const Index3& at) {
    const Phase& phase = phase_at(model, at);
    return phase.material >= 0 && fillers[phase.material] == 0 ? phase.share : 0.0;
  };
  return find_cut(model, is_structure, all);
}

std::optional<WrapCut> find_cut_stiffness(const Model& model) {
  return find_cut(model, by_modulus(model), model.periodic);
}

}  // namespace feconv::analyses
