// A mechanical test in load steps.
#pragma once

#include "solver/analyses/load_steps.hpp"
#include "solver/analyses/test_rig.hpp"

namespace feconv::analyses {

/// The runner's result must hold the elastic test, whose plate went `elastic_travel`. `load` is without its
/// releases. Collective.
void load_test_in_steps(CaseRunner& runner, const TestRig& rig, const Supports& supports,
                        std::span<const FreeBody> bodies, SteppedLoad load, double elastic_travel);

}  // namespace feconv::analyses
