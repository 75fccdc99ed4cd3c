#include "solver/analyses/test_rig.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "meshes/connectivity/node_runs.hpp"

namespace feconv::analyses {

std::vector<int> released_axes(const MechanicalTest& test) {
  if (test.kind != TestKind::bending) return {};
  return test.ends == TestEnds::bonded ? std::vector{0, 1, 2} : std::vector{test.axis};
}

TestRig::TestRig(Specimen& specimen, const MechanicalTest& test, std::vector<std::string>& warnings)
    : specimen_(&specimen), test_(&test), plates_(specimen, test, warnings) {
  const bool along_axis = test_->kind != TestKind::shear && test_->kind != TestKind::bending;
  const Vector3 direction = unit_vector(along_axis ? test_->axis : test_->direction);
  if (plate_turns(test_->kind)) {
    // Turning about a point half way up is what the end of a uniform beam does in pure bending.
    Vector3 pivot = centroid_of(specimen.solid(), specimen.model().spacing);
    pivot[test_->axis] = plates_.middle();
    unit_motion_ = {cross(pivot, direction), direction};
  } else {
    unit_motion_ = {direction, {}};
  }
}

double TestRig::travel_a_strain() const {
  if (!plate_turns(test_->kind)) return plates_.length();
  const Model& model = specimen_->model();
  const Vector3 centroid = centroid_of(specimen_->solid(), model.spacing);
  double radius = 0;
  for (const Index node : plates_.set().named()[Plates::upper].nodes) {
    Vector3 arm = position_of(point_at(node, model.nodes()), model.spacing) - centroid;
    arm[test_->axis] = 0;
    radius = std::max(radius, norm(cross(unit_motion_.rotation, arm)));
  }
  return plates_.length() / model.ranks.max(radius);
}

std::vector<PlaceResult> TestRig::places(const Solution& solution,
                                         const std::vector<Vector3>& reactions) const {
  std::vector<PlaceResult> both;
  for (const std::size_t plate : {Plates::lower, Plates::upper}) {
    PlaceResult& place = both.emplace_back(plates_.spread(plate).describe(
        plates_.set().named()[plate].name, std::bind_front(&Solution::unknowns_at, &solution)));
    plates_.set().add_resultants(plate, reactions, specimen_->model(), place);
  }
  return both;
}

void TestRig::share_out(const Solution& solution, const std::vector<Vector3>& reactions,
                        CaseResult& entry) const {
  entry.reactions = plates_.set().totals(reactions, specimen_->ranks());
  entry.load_shares = load_shares(solution, entry.materials.size());
  entry.layers = solution.layer_loads(test_->axis, unit_motion_.translation, unit_motion_.rotation);
}

std::vector<LoadShare> TestRig::load_shares(const Solution& solution, std::size_t materials) const {
  std::vector<LoadShare> shares(materials);
  for (const auto& [plate, share] :
       {std::pair{Plates::lower, &LoadShare::lower}, std::pair{Plates::upper, &LoadShare::upper}}) {
    const std::vector<double> work = solution.work_by_material(plates_.set().named()[plate].nodes,
                                                               plates_.displacements(plate, unit_motion_));
    const double total = std::accumulate(work.begin(), work.end(), 0.0);
    for (std::size_t m = 0; m < shares.size() && total != 0; ++m) shares[m].*share = work[m] / total;
  }
  return shares;
}

}  // namespace feconv::analyses
