#include "solver/analyses/test_steps.hpp"

namespace feconv::analyses {
namespace {

/// Puts the end of the curve in place of the elastic solution's force and travel.
void add_strengths(const LoadCurve& curve, TestResult& test) {
  const auto [travel, effort] = curve.end.point;
  const std::optional<double> yield =
      curve.yield_point ? std::optional(curve.yield_point->effort) : std::nullopt;
  if (test.moment) {
    test.moment = effort;
    test.angle = travel;
    test.yield_moment = yield;
    test.ultimate_moment = curve.ultimate_effort;
  } else {
    test.force = effort;
    test.displacement = travel;
    test.strain = travel / test.length;
    test.yield_load = yield;
    test.ultimate_load = curve.ultimate_effort;
  }
}

}  // namespace

void load_test_in_steps(CaseRunner& runner, const TestRig& rig, const Supports& supports,
                        std::span<const FreeBody> bodies, SteppedLoad load, double elastic_travel) {
  const MechanicalTest& test = rig.test();
  const bool by_force = test.drive == TestDrive::force;
  if (by_force) load.releases.push_back({rig.plates().load({}, rig.unit_motion()), test.amount});
  for (const int axis : released_axes(test))
    load.releases.push_back({rig.plates().load({}, {unit_vector(axis), {}})});

  Result& result = runner.result();
  TestResult found = result.test.value_or(TestResult{});
  const bool turns = plate_turns(test.kind);
  const double unit = turns ? radians_per_degree : 1;
  Stepping stepping{.load = std::move(load),
                    .axes = {turns ? "angle" : "displacement",
                             turns ? "moment" : "force",
                             {elastic_travel / unit, found.moment.value_or(found.force.value_or(0))},
                             found.stiffness * unit,
                             offset_strain * rig.travel_a_strain() / unit}};
  stepping.measure = [&](const Solution& solution, const LoadState& state, LoadStep& step) {
    const std::vector<Vector3> reactions = solution.reactions();
    step.places = rig.places(solution, reactions);
    step.point = {(state.factor * elastic_travel + (by_force ? state.amounts[0] : 0)) / unit,
                  rig.effort(reactions)};
  };
  stepping.conclude = [&](const Solution& solution, CaseResult& entry) {
    rig.share_out(solution, solution.reactions(), entry);
  };
  const LoadCurve& curve = follow_steps(runner, supports, bodies, stepping);
  add_strengths(curve, found);
  result.test = found;
  if (curve.ends_unloaded()) result.cases.back().load_shares.clear();
}

}  // namespace feconv::analyses
