#include "solver/analyses/boundary/spread.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/specimen/vectors.hpp"
#include "solver/materials/small_system.hpp"

namespace feconv::analyses {
namespace {

constexpr Index most_drawn_points = 700;

std::vector<Index> owned_nodes(const Model& model, std::vector<Index> nodes) {
  std::erase_if(nodes, [&](Index node) { return !owns_node(model, node); });
  return nodes;
}

}  // namespace

Spread::Spread(const Specimen& specimen, const Where& where, const std::string& subject)
    : model_(&specimen.model()), facets_(facets_at(specimen, where, subject)) {
  if (!facets_) nodes_ = owned_nodes(*model_, nodes_at(specimen, Reach::solid, where, subject));
}

Spread::Spread(const Specimen& specimen, const Where& where, const std::string& subject,
               const std::vector<Index>& held)
    : model_(&specimen.model()), facets_(facets_at(specimen, where, subject)) {
  // A facet lies in a cylinder by its centre, so it may have a corner that is not held.
  if (facets_ && std::holds_alternative<Combination>(where)) {
    const auto is_held = [&](Index node) { return std::ranges::binary_search(held, node); };
    std::erase_if(*facets_, [&](const Facet& facet) {
      return !std::ranges::all_of(facet.corners(model_->nodes()), is_held);
    });
    if (model_->ranks.all(facets_->empty())) facets_.reset();
  }
  if (!facets_) nodes_ = owned_nodes(*model_, held);
}

template <class Visit>
void Spread::for_each_part(const Visit& visit) const {
  const Index3 counts = model_->nodes();
  for (const Index node : nodes_) {
    const Vector3 position = position_of(point_at(node, counts), model_->spacing);
    visit(Part{node, position, position, 1});
  }
  if (!facets_) return;
  for (const Facet& facet : *facets_) {
    const Vector3 centre = facet.centre(model_->spacing);
    const std::array<Index, 4> nodes = facet.corners(counts);
    for (int corner = 0; corner < 4; ++corner) {
      const Vector3 position = position_of(facet.corner(corner), model_->spacing);
      visit(Part{nodes[corner], position, centre + 1.0 / 3 * (position - centre),
                 facet.share * face_area(*model_, facet.axis) / 4});
    }
  }
}

double Spread::amount() const {
  double sum = 0;
  for_each_part([&](const Part& part) { sum += part.amount; });
  return model_->ranks.sum(sum);
}

Vector3 Spread::centroid(double all) const {
  Vector3 sum{};
  for_each_part([&](const Part& part) { sum = sum + part.amount * part.position; });
  model_->ranks.add_up(sum);
  return all > 0 ? 1 / all * sum : sum;
}

void Spread::keep_on(const VoxelRuns& voxels) {
  if (facets_) std::erase_if(*facets_, [&](const Facet& facet) { return !voxels.contains(facet.voxel); });
  nodes_ = corners_among(voxels, nodes_);
}

void Spread::add_force(const Vector3& per_amount, Load& load) const {
  for_each_part([&](const Part& part) {
    load.loaded_nodes.push_back(part.node);
    load.forces.push_back(part.amount * per_amount);
  });
}

bool Spread::add_moment(const Vector3& moment, Load& load) const {
  const Vector3 centre = centroid(amount());
  const auto force_on = [&](const Part& part, const Vector3& turn) {
    return part.amount * cross(turn, part.load_point - centre);
  };
  // The moment that a unit turn about each axis gives: the place's tensor of inertia, which is symmetric.
  Matrix6 inertia{};
  for_each_part([&](const Part& part) {
    for (int axis = 0; axis < 3; ++axis) {
      const Vector3 its = cross(part.position - centre, force_on(part, unit_vector(axis)));
      for (int i = 0; i < 3; ++i) inertia[i][axis] += its[i];
    }
  });
  for (int i = 0; i < 3; ++i) model_->ranks.add_up(inertia[i]);
  const double noise = 1e-12 * (inertia[0][0] + inertia[1][1] + inertia[2][2]);
  const Vector6 solved =
      solve_small_system(inertia, {moment[0], moment[1], moment[2]}, std::array{0, 1, 2}, noise);
  const Vector3 turn{solved[0], solved[1], solved[2]};
  Vector3 missing = moment;
  for (int k = 0; k < 9; ++k) missing[k / 3] -= inertia[k / 3][k % 3] * turn[k % 3];
  if (norm(missing) > 1e-8 * norm(moment)) return false;
  for_each_part([&](const Part& part) {
    load.loaded_nodes.push_back(part.node);
    load.forces.push_back(force_on(part, turn));
  });
  return true;
}

PlaceResult Spread::describe(const std::string& name, const NodeReader& displacements) const {
  const double all = amount();
  PlaceResult place{.name = name, .centroid = centroid(all)};
  std::vector<Index> nodes;
  for_each_part([&](const Part& part) { nodes.push_back(part.node); });
  const std::vector<Vector3> moved = displacements(nodes);
  const double drawn_share = ratio(most_drawn_points, model_->ranks.sum(std::ssize(nodes)) + 1);
  std::size_t k = 0;
  for_each_part([&](const Part& part) {
    place.mean_displacement = place.mean_displacement + part.amount / all * moved[k];
    // Steps of the golden ratio, so that the rows of the grid cannot alias the choice.
    const double lot = static_cast<double>(k++) * std::numbers::phi;
    if (lot - std::floor(lot) < drawn_share) place.points.push_back(part.load_point);
  });
  model_->ranks.add_up(place.mean_displacement);
  place.points = model_->ranks.joined(place.points);
  return place;
}

}  // namespace feconv::analyses
