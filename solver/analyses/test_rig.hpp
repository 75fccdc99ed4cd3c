// A specimen between its plates: how the upper one moves, and what is read off a solution.
#pragma once

#include <numbers>
#include <vector>

#include "solver/analyses/boundary/plates.hpp"
#include "solver/postprocess/solution.hpp"

namespace feconv::analyses {

inline constexpr double radians_per_degree = std::numbers::pi / 180;

constexpr bool plate_turns(TestKind kind) { return kind == TestKind::bending || kind == TestKind::torsion; }

/// The axes along which the upper plate is free to translate in pure bending, so that it exerts no net force.
std::vector<int> released_axes(const MechanicalTest& test);

/// A *travel* is the upper plate's displacement or its angle in radians, and an *effort* its force or its
/// moment. All functions but the first three are collective.
class TestRig {
 public:
  /// As Plates. The specimen and the test must outlast it.
  TestRig(Specimen& specimen, const MechanicalTest& test, std::vector<std::string>& warnings);

  [[nodiscard]] const MechanicalTest& test() const { return *test_; }
  [[nodiscard]] const Plates& plates() const { return plates_; }
  /// The upper plate's, for a travel of one.
  [[nodiscard]] const RigidMotion& unit_motion() const { return unit_motion_; }

  /// The travel that strains the specimen by 1: in bending and torsion, where it is furthest from the axis.
  [[nodiscard]] double travel_a_strain() const;
  [[nodiscard]] double effort(const std::vector<Vector3>& reactions) const {
    return plates_.work(reactions, unit_motion_);
  }
  [[nodiscard]] std::vector<PlaceResult> places(const Solution& solution,
                                                const std::vector<Vector3>& reactions) const;
  /// Sets a case's reactions, and its materials' shares of the load.
  void share_out(const Solution& solution, const std::vector<Vector3>& reactions, CaseResult& entry) const;

 private:
  [[nodiscard]] std::vector<LoadShare> load_shares(const Solution& solution, std::size_t materials) const;

  const Specimen* specimen_;
  const MechanicalTest* test_;
  Plates plates_;
  RigidMotion unit_motion_;
};

}  // namespace feconv::analyses
