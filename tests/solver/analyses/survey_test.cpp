// What is found before anything is solved: the pieces kept, wrong input, and reasons for doubt.
#include "kernels/errors.hpp"
#include "solver/elasticity.hpp"
#include "tests/solver/analyses/fixtures.hpp"

namespace feconv::fixtures {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Problem on_cpu(Analysis analysis) {
  return make_problem(Backend::cpu, {isotropic(1, 10, 0.3), isotropic(2, 20, 0.2)}, std::move(analysis));
}

Problem with_conditions(std::vector<Condition> conditions) {
  return on_cpu(StaticAnalysis{.conditions = std::move(conditions)});
}

/// A full column of 6 voxels, a stump of 3 on the floor, one of 2 on the ceiling, and a speck in the air.
Image four_pieces() {
  return make_image({9, 3, 6}, [](Index x, Index y, Index z) {
    return y == 1 && (x == 1 || (x == 3 && z < 3) || (x == 5 && z > 3) || (x == 7 && z == 2)) ? 1 : 0;
  });
}

TEST(Survey, KeepsThePiecesThatCarryLoad) {
  const auto kept = [](const Problem& problem) {
    const Survey found = survey(four_pieces(), problem);
    EXPECT_EQ(found.solid_voxels + found.removed_voxels, 12);
    EXPECT_EQ(found.kept_pieces + found.removed_pieces, 4);
    EXPECT_DOUBLE_EQ(found.volume_fractions[0], 12.0 / 162);
    return found.solid_voxels;
  };
  EXPECT_EQ(kept(with_conditions({{"floor", z_min, fixed}})), 9);
  EXPECT_EQ(kept(with_conditions({})), 6);
  EXPECT_EQ(kept(on_cpu(MechanicalTest{})), 6);
  EXPECT_EQ(kept(on_cpu(Homogenization{.boundary = CellBoundary::periodic})), 6);
  EXPECT_EQ(kept(on_cpu(Homogenization{.boundary = CellBoundary::kinematic})), 11);
  EXPECT_EQ(kept(on_cpu(Homogenization{.boundary = CellBoundary::mixed})), 11);
  Problem keeping = on_cpu(MechanicalTest{});
  keeping.keep_islands = true;
  EXPECT_EQ(kept(keeping), 12);
}

TEST(Survey, GivesTheDensityOnlyIfEverySolidHasOne) {
  Problem problem = on_cpu(Homogenization{.cases = {4, 2}, .load = CellLoad{}});
  problem.materials[0].density = 2.7;
  const Survey found = survey(four_pieces(), problem);
  EXPECT_DOUBLE_EQ(present(found.density), 2.7 * 12 / 162);
  EXPECT_THAT(found.case_names, ElementsAre("zz", "xz", "load"));
  EXPECT_FALSE(survey(sphere_image(4, 0.3), problem).density);
}

TEST(Refusal, OfAnImageThatCarriesNoLoad) {
  const Image speck = make_image({3, 3, 3}, [](Index x, Index y, Index z) { return x * y * z == 1 ? 1 : 0; });
  EXPECT_THAT(refusal(speck, on_cpu(Homogenization{})), HasSubstr("periodic copy"));
  EXPECT_THAT(refusal(speck, on_cpu(Homogenization{.boundary = CellBoundary::mixed})),
              HasSubstr("touches a face"));
  const Image stairs = make_image({2, 1, 2}, [](Index x, Index, Index z) { return x == z ? 1 : 0; });
  EXPECT_THAT(refusal(stairs, on_cpu(MechanicalTest{})), HasSubstr("joins the two plates along z"));
}

TEST(Refusal, OfAPlaceWithoutSolid) {
  const auto at = [](const Where& where) {
    return refusal(four_pieces(), with_conditions({{"grip", where, fixed, "run.yaml:7"}}));
  };
  EXPECT_THAT(at(x_max), AllOf(HasSubstr("'grip' (run.yaml:7) touches no solid"),
                               HasSubstr("{surface: x_max, depth: 1}")));
  EXPECT_THAT(at(Surface{y_min, 0}), HasSubstr("1 voxel short of y_min"));
  EXPECT_THAT(at(NodeBox{{0, 0, 0}, {9, 0, 6}}), HasSubstr("touches no solid"));
  EXPECT_THAT(at(NodeBox{{0, 0, 0}, {10, 3, 6}}), HasSubstr("to [9, 3, 6]"));
  EXPECT_THAT(at(NodeBox{{2, 0, 0}, {1, 3, 6}}), HasSubstr("no greater than"));
  EXPECT_THAT(at(MaterialNodes{"m2"}), HasSubstr("no voxel has it"));
  EXPECT_THAT(at(MaterialNodes{"m2", z_max}), HasSubstr("no voxel has it"));
  EXPECT_THAT(at(MaterialNodes{"void"}), HasSubstr("is void"));
  EXPECT_THAT(at(MaterialNodes{"screw"}), HasSubstr("'m1', 'm2', 'void'"));
}

TEST(Refusal, OfConditionsThatMakeNoSense) {
  const auto with = [](const Condition& second) {
    return refusal(block_image({2, 2, 2}), with_conditions({{"floor", z_min, fixed}, second}));
  };
  EXPECT_THAT(with({"side", x_max, Displacement{{unheld, 0.5, unheld}}}),
              AllOf(HasSubstr("'side' contradicts 'floor'"), HasSubstr("y displacement of node [2, 0, 0]")));
  EXPECT_EQ(with({"side", x_max, Displacement{{unheld, 0.0, unheld}}}), "accepted");
  EXPECT_THAT(with({"side", x_max, Displacement{}}), HasSubstr("every component free"));
  EXPECT_THAT(with({"pull", MaterialNodes{"m1"}, Traction{{1, 0, 0}}}), HasSubstr("no area"));
  EXPECT_THAT(refusal(block_image({2, 2, 2}), on_cpu(StaticAnalysis{.gravity = {0, 0, 1}})),
              HasSubstr("'density'"));
  EXPECT_THAT(refusal(block_image({2, 2, 2}), on_cpu(StaticAnalysis{.temperature_change = 1})),
              HasSubstr("'expansion'"));
  const CellLoad both{.strain = {0.1}, .stress = {1}};
  EXPECT_THAT(refusal(block_image({2, 2, 2}), on_cpu(Homogenization{.load = both})),
              HasSubstr("both the strain and the stress xx"));
}

TEST(Refusal, OfALoadThatNothingResists) {
  const Image block = block_image({3, 2, 4}, {1, 2, 0.5});
  const Condition rollers{"floor", z_min, Displacement{{unheld, unheld, 0.0}}};
  EXPECT_EQ(refusal(block, with_conditions({rollers, {"top", z_max, Force{{0, 0, -1}}}})), "accepted");
  EXPECT_THAT(refusal(block, with_conditions({rollers, {"top", z_max, Force{{0, 1e-4, -1}}}})),
              HasSubstr("along y, with a net force of 0.0001"));
  EXPECT_THAT(
      refusal(block, with_conditions({{"a", x_min, Force{{0, 1, 0}}}, {"b", x_max, Force{{0, -1, 0}}}})),
      AllOf(HasSubstr("turn the piece"), HasSubstr("about z")));
  EXPECT_THAT(refusal(block, on_cpu(StaticAnalysis{.body_force = {1, 0, 0}})), HasSubstr("net force of 24"));
  EXPECT_EQ(refusal(block, on_cpu(StaticAnalysis{.conditions = {{"lift", x_max, Force{{24, 0, 0}}}},
                                                 .body_force = {-1, 0, 0}})),
            "accepted");
  EXPECT_THAT(
      refusal(four_pieces(), with_conditions({{"floor", z_min, fixed},
                                              {"tap", NodeBox{{7, 1, 2}, {7, 1, 2}}, Force{{1, 0, 0}}}})),
      HasSubstr("'tap' loads only loose pieces"));
}

TEST(Refusal, OfALoadThatSwingsAHinge) {
  const Image stairs = make_image({2, 1, 2}, [](Index x, Index, Index z) { return x == z ? 1 : 0; });
  const auto pushed = [&](const Vector3& force) {
    Problem problem = with_conditions({{"floor", z_min, fixed}, {"push", z_max, Force{force}}});
    problem.keep_islands = true;
    return refusal(stairs, problem);
  };
  EXPECT_THAT(pushed({0, 0, -1}), AllOf(HasSubstr("about y"), HasSubstr("hinge")));
  EXPECT_EQ(pushed({0, 1, 0}), "accepted");
  EXPECT_EQ(pushed({1, 0, 2}), "accepted") << "its line of action passes through the hinge";
}

TEST(Refusal, OfATestThatCannotBeDone) {
  const auto of = [](const MechanicalTest& test) { return refusal(block_image({2, 2, 2}), on_cpu(test)); };
  EXPECT_THAT(of({.kind = TestKind::shear, .ends = TestEnds::sliding}), HasSubstr("bonded"));
  EXPECT_THAT(of({.kind = TestKind::shear, .direction = 2}), HasSubstr("across"));
  EXPECT_THAT(of({.kind = TestKind::torsion}), HasSubstr("angle"));
  EXPECT_THAT(of({.drive = TestDrive::angle}), HasSubstr("Only bending and torsion"));
  EXPECT_THAT(of({.amount = 0}), HasSubstr("other than zero"));
  EXPECT_THAT(of({.periodic = {false, false, true}}), HasSubstr("its own axis"));
  EXPECT_THAT(of({.kind = TestKind::bending, .drive = TestDrive::angle, .periodic = {false, true, false}}),
              HasSubstr("only along"));
  EXPECT_THAT(of({.lower = z_max, .upper = z_min}), HasSubstr("Exchange"));
  EXPECT_THAT(of({.lower = x_min}), HasSubstr("share nodes"));
  EXPECT_THAT(of({.failure = {.critical_strain = 0.7}}), HasSubstr("percentage"));
  EXPECT_THAT(of({.failure = {.critical_volume = 2}}), HasSubstr("0.02"));
  EXPECT_THAT(of({.failure = {.materials = {"bone"}}}), HasSubstr("'bone'"));
}

TEST(Warnings, AreAbsentFromASoundProblem) {
  EXPECT_THAT(survey(gyroid_image(32), on_cpu(Homogenization{})).warnings, IsEmpty());
  EXPECT_THAT(survey(gyroid_image(32), on_cpu(MechanicalTest{})).warnings, IsEmpty());
  EXPECT_THAT(survey(block_image({1, 2, 3}), on_cpu(MechanicalTest{})).warnings, IsEmpty());
  const Image layers = make_image({4, 4, 8}, [](Index, Index, Index z) { return z < 3 ? 1 : 2; });
  EXPECT_THAT(survey(layers, on_cpu(Homogenization{})).warnings, IsEmpty());
}

TEST(Warnings, NameEachDoubt) {
  const auto of = [](const Image& image, const Problem& problem) { return survey(image, problem).warnings; };
  Problem problem = on_cpu(MechanicalTest{});
  problem.solver.element = Formulation::full;
  EXPECT_THAT(of(four_pieces(), problem), ElementsAre(HasSubstr("50 % of the solid was removed")));
  const Image peak =
      make_image({8, 8, 8}, [](Index x, Index y, Index z) { return z < 7 || x + y == 0 ? 1 : 0; });
  EXPECT_THAT(of(peak, on_cpu(MechanicalTest{})), ElementsAre(HasSubstr("upper plate touches very little")));
  const Image wedge =
      make_image({16, 4, 24}, [](Index x, Index, Index z) { return z >= x && z < x + 8 ? 1 : 0; });
  EXPECT_THAT(of(wedge, on_cpu(StaticAnalysis{.periodic = {true, true, false}})),
              ElementsAre(HasSubstr("faces across x meet only")));
  EXPECT_THAT(of(four_pieces(), with_conditions({{"floor", z_min, fixed}, {"top", z_max, Force{{0, 0, 1}}}})),
              Contains(HasSubstr("'top' lost 50 % of its load")));

  problem.materials[0].stiffness = stiffness_from_young(1, 0.49);
  problem.solver.precision = Precision::single_precision;
  EXPECT_THAT(of(block_image({2, 2, 2}), problem),
              ElementsAre(HasSubstr("'m1' is nearly incompressible"), HasSubstr("single")));
}

}  // namespace
}  // namespace feconv::fixtures
