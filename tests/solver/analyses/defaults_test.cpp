// What an ordinary config means: the specimen's outline, its fillers, its boundary, and loads on its places.
#include <cmath>

#include "solver/elasticity.hpp"
#include "tests/solver/analyses/across.hpp"

namespace feconv::fixtures {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

FECONV_BACKEND_SUITE(Defaults);

Problem plain_problem(Backend backend, Analysis analysis, double poisson = 0.3) {
  return make_problem(backend, {isotropic(1, 1000, poisson)}, std::move(analysis));
}

/// A cylinder along an axis, which touches the box's sides unless there is a margin.
Image core_image(int axis, Index margin = 0) {
  Index3 size{14 + 2 * margin, 14 + 2 * margin, 14 + 2 * margin};
  size[axis] = 5;
  return make_image(size,
                    [&](Index x, Index y, Index z) {
                      const Index3 at{x, y, z};
                      const auto from_centre = [&](int turn) {
                        return static_cast<double>(at[(axis + turn) % 3] - margin) - 6.5;
                      };
                      return std::hypot(from_centre(1), from_centre(2)) < 7 ? 1 : 0;
                    },
                    {1, 0.8, 1.3});
}

Image block_with_margin() {
  return make_image({9, 7, 6},
                    [](Index x, Index y, Index) { return x > 1 && x < 8 && y > 0 && y < 5 ? 1 : 0; });
}

TEST_P(Defaults, AreaAndWallsLieAtTheSpecimen) {
  const std::vector<std::pair<Image, int>> specimens{
      {block_with_margin(), 2}, {core_image(0), 0}, {core_image(1, 2), 1}, {core_image(2), 2}};
  for (const auto& [image, axis] : specimens) {
    const auto modulus = [&, &image = image, axis = axis](TestKind kind) {
      const Problem problem = plain_problem(
          GetParam(), MechanicalTest{.kind = kind, .axis = axis, .ends = TestEnds::sliding}, 0.45);
      expect_same_on({3}, image, problem, Extent::survey);
      const Result result = solved(image, problem);
      EXPECT_THAT(result.warnings, testing::IsEmpty());
      return present(test_of(result).apparent_modulus);
    };
    EXPECT_LT(recorded(misfit(modulus(TestKind::axial), 1000)), 1e-7);
    EXPECT_LT(recorded(misfit(modulus(TestKind::confined), 1000 * 0.55 / (1.45 * 0.1))), 1e-7);
  }
}

TEST_P(Defaults, ASampleThatFillsItsBoxKeepsItsAreaUnlessItHasAMask) {
  const auto area = [&](const Image& image) {
    return test_of(solved(image, plain_problem(GetParam(), MechanicalTest{}))).area;
  };
  const auto cross = [](Index x, Index y, Index z) {
    return std::ranges::count(std::array{x / 4, y / 4, z / 4}, 2) >= 2 ? 1 : 0;
  };
  EXPECT_EQ(area(make_image({20, 20, 20}, cross)), 400);
  Image gyroid = gyroid_image(16);
  EXPECT_EQ(area(gyroid), 256);
  for (Index k = 0; k < product(gyroid.size); ++k) gyroid.mask.push_back(k % 16 < 13 ? 1 : 0);
  EXPECT_EQ(area(gyroid), 13 * 16);
  EXPECT_EQ(survey(gyroid, plain_problem(GetParam(), MechanicalTest{})).mask_fraction, 13.0 / 16);
}

TEST_P(Defaults, NoFillerCapOrLoosePieceWidensTheSpecimen) {
  const Image core = core_image(2, 3);
  const auto around_core = [&](const auto& label_outside) {
    return make_image(
        core.size,
        [&](Index x, Index y, Index z) {
          return label_at(core, {x, y, z}) == 1 ? 1 : label_outside(x, y, z);
        },
        core.spacing);
  };
  const Material solid = isotropic(1, 1000, 0.45);
  const auto result = [&](const Image& image, const Material& other, TestKind kind) {
    Problem problem =
        make_problem(GetParam(), {solid, other}, MechanicalTest{.kind = kind, .ends = TestEnds::sliding});
    problem.keep_islands = true;
    expect_same_on({2}, image, problem, Extent::survey);
    return test_of(solved(image, problem));
  };
  const Image bath = around_core([](Index, Index, Index) { return 2; });
  const Image noisy =
      around_core([](Index x, Index y, Index z) { return x % 19 + y % 19 == 0 && z == 2 ? 1 : 0; });
  const Material air = isotropic(2, 1e-3, 0.3);
  EXPECT_LT(misfit(present(result(bath, air, TestKind::axial).apparent_modulus), 1000), 1e-5);
  EXPECT_LT(misfit(present(result(bath, air, TestKind::confined).apparent_modulus), 1000 * 0.55 / 0.145),
            1e-5);
  EXPECT_LT(misfit(present(result(bath, fluid(2, 2200), TestKind::axial).apparent_modulus), 1000), 1e-5);
  EXPECT_LT(misfit(present(result(noisy, air, TestKind::axial).apparent_modulus), 1000), 1e-5);

  // The core has 156 voxels in a layer.
  const Image capped = around_core([](Index, Index, Index z) { return z % 4 == 0 ? 2 : 0; });
  EXPECT_DOUBLE_EQ(result(capped, isotropic(2, 2500, 0.3), TestKind::axial).area, 156 * 0.8);
}

TEST_P(Defaults, LoosePiecesAndTheRubberBetweenCordsBelongToTheSample) {
  const auto area = [&](const Image& image) {
    const std::vector materials{isotropic(1, 200e3, 0.3), isotropic(2, 2, 0.3)};
    return test_of(solved(image, make_problem(GetParam(), materials, MechanicalTest{}, 1e-6))).area;
  };
  // One strut joins the plates, and the box has cut the three others short.
  EXPECT_EQ(area(make_image({8, 8, 6},
                            [](Index x, Index y, Index z) {
                              return x % 6 < 2 && y % 6 < 2 && (z < 4 || x + y < 3) ? 1 : 0;
                            })),
            64);
  EXPECT_EQ(
      area(make_image({8, 8, 6}, [](Index x, Index y, Index) { return x % 3 == 2 && y % 3 == 2 ? 1 : 2; })),
      64);
}

TEST_P(Defaults, BoneAroundAPinStillFails) {
  const Image image =
      make_image({9, 9, 12}, [](Index x, Index y, Index) { return x == 4 && y == 4 ? 2 : 1; });
  for (const double young : {1000.0, 200.0}) {
    const auto failure = [&](const std::vector<std::string>& counted) {
      const MechanicalTest test{.kind = TestKind::bending,
                                .direction = 0,
                                .drive = TestDrive::angle,
                                .amount = 1,
                                .failure = {.materials = counted}};
      const std::vector materials{isotropic(1, young, 0.3), isotropic(2, 110e3, 0.3)};
      return present(test_of(solved(image, make_problem(GetParam(), materials, test, 1e-6))).failure_moment);
    };
    EXPECT_LT(misfit(failure({}), failure({"m1"})), 0.01);
  }
}

TEST_P(Defaults, SoftBoneAroundAPinIsPartOfTheCrossSection) {
  const Image image = make_image({9, 9, 4}, [](Index x, Index y, Index) { return x == 4 && y == 4 ? 2 : 1; });
  const MechanicalTest test{.kind = TestKind::confined, .ends = TestEnds::sliding};
  const Problem problem = make_problem(GetParam(), {isotropic(1, 200, 0), isotropic(2, 110e3, 0)}, test);
  expect_same_on({2}, image, problem, Extent::survey);
  const TestResult result = test_of(solved(image, problem));
  EXPECT_EQ(result.area, 81);
  EXPECT_LT(misfit(present(result.apparent_modulus), (80 * 200 + 110e3) / 81), 1e-6);
}

TEST_P(Defaults, AShallowBeamFailsAsADeepOneDoes) {
  const MechanicalTest test{.kind = TestKind::bending,
                            .direction = 0,
                            .drive = TestDrive::angle,
                            .amount = 1,
                            .ends = TestEnds::sliding};
  for (const Index depth : {1, 2, 5}) {
    Image beam = block_image({2, depth, 12});
    beam.spacing = {0.5, 6.0 / static_cast<double>(depth), 2};
    const Result result = solved(beam, plain_problem(GetParam(), test));
    // Of a rectangle, 2 % lies beyond 0.98 of the way from the neutral axis to the surface.
    EXPECT_LT(misfit(present(test_of(result).failure_moment), 0.007 * 1000 * 1 * 36 / 6 / 0.98), 1e-3)
        << depth;
    EXPECT_THAT(result.warnings, testing::IsEmpty());
  }
}

TEST_P(Defaults, FullElementsSayWhatAShallowBeamsFailureMomentLacks) {
  const MechanicalTest test{
      .kind = TestKind::bending, .direction = 0, .drive = TestDrive::angle, .amount = 1};
  Problem problem = plain_problem(GetParam(), test, 0);
  problem.solver.element = Formulation::full;
  const Result flat = solved(block_image({2, 1, 12}), problem);
  EXPECT_FALSE(test_of(flat).failure_moment);
  EXPECT_THAT(flat.warnings, Contains(HasSubstr("no failure moment")));
  const Result shallow = solved(block_image({2, 4, 12}), problem);
  EXPECT_THAT(shallow.warnings, Contains(HasSubstr("33 % too high")));
  EXPECT_LT(
      misfit(present(test_of(shallow).failure_moment), 4.0 / 3 * 0.007 * 1000 * 2 * 16 / 6 * (1 + 0.5 / 16)),
      1e-5);
}

TEST(Cores, AreToldWhichCropFitsInside) {
  const Problem problem = plain_problem(Backend::cpu, Homogenization{});
  EXPECT_THAT(survey(block_with_margin(), problem).warnings,
              Contains(HasSubstr("{from: [2, 1, 0], size: [6, 4, 6]}")));
  EXPECT_THAT(survey(core_image(1), problem).warnings,
              Contains(HasSubstr("{from: [2, 0, 2], size: [10, 5, 10]}")));
  const Image cube =
      make_image({4, 4, 4}, [](Index x, Index y, Index z) { return x % 3 * (y % 3) * (z % 3) != 0 ? 1 : 0; });
  EXPECT_THAT(refusal(cube, problem), HasSubstr("{from: [1, 1, 1], size: [2, 2, 2]}"));
}

TEST_P(Defaults, WhatOnlyFillsThePoresTakesNoPartInFailure) {
  const auto failure_load = [&](const Image& image, const std::vector<Material>& materials) {
    return present(
        test_of(solved(image, make_problem(GetParam(), materials, MechanicalTest{}, 1e-6))).failure_load);
  };
  const Material bone = isotropic(1, 10000, 0.3);
  const double alone = failure_load(gyroid_image(14), {bone});
  // Marrow also carries a little of the load, so the reference for it is the same solve with the bone named.
  const Problem named = make_problem(GetParam(), {bone, isotropic(2, 20, 0.3)},
                                     MechanicalTest{.failure = {.materials = {"m1"}}}, 1e-6);
  EXPECT_EQ(failure_load(gyroid_image(14, 2), {bone, isotropic(2, 20, 0.3)}),
            test_of(solved(gyroid_image(14, 2), named)).failure_load);
  for (const Material& filler : {isotropic(2, 0.01, 0.3), fluid(2, 2000)})
    EXPECT_LT(recorded(misfit(failure_load(gyroid_image(14, 2), {bone, filler}), alone)), 0.02);

  // The same as one graded material: with a floor under its law, and with a low value in its pores.
  Material graded = isotropic(1, 1, 0.3);
  graded.labels = {1, 2};
  for (const ModulusLaw& law : {ModulusLaw{.scale = -20000, .offset = 30000, .min = 5},
                                ModulusLaw{.scale = -9995, .offset = 19995}}) {
    graded.law = law;
    EXPECT_LT(recorded(misfit(failure_load(gyroid_image(14, 2), {graded}), alone)), 0.02);
  }

  // A soft layer that the load must cross is no filler.
  const Image layers = make_image({2, 3, 10}, [](Index, Index, Index z) { return z == 4 ? 2 : 1; });
  EXPECT_LT(misfit(failure_load(layers, {isotropic(1, 10000, 0), isotropic(2, 10, 0)}), -0.007 * 10 * 6),
            1e-5);
}

CellBoundary boundary_for(const Image& image, const std::vector<Material>& materials) {
  const Problem problem = make_problem(Backend::cpu, materials, Homogenization{});
  expect_same_on({3}, image, problem, Extent::survey);
  return present(survey(image, problem).boundary);
}

TEST(BoundaryChoice, IsMixedOnlyWhereTheWrapCutsTheSolid) {
  const Material bone = isotropic(1, 10000, 0.3);
  const auto cut = [](int other) {
    const Image cell = gyroid_image(32, other);
    return make_image({32, 32, 17}, [&](Index x, Index y, Index z) { return label_at(cell, {x, y, z}); });
  };
  Material grey = isotropic(1, 1, 0.3);
  grey.labels = {1, 2};
  grey.law = ModulusLaw{.scale = -9, .offset = 19};
  EXPECT_EQ(boundary_for(cut(0), {bone}), CellBoundary::mixed);
  EXPECT_EQ(boundary_for(cut(2), {bone, isotropic(2, 20, 0.3)}), CellBoundary::mixed);
  EXPECT_EQ(boundary_for(cut(2), {bone, fluid(2, 2000)}), CellBoundary::mixed);
  EXPECT_EQ(boundary_for(cut(2), {grey}), CellBoundary::mixed);
  EXPECT_EQ(boundary_for(cut(2), {bone, isotropic(2, 450, 0.3)}), CellBoundary::periodic)
      << "a resin is a solid";
  EXPECT_EQ(boundary_for(gyroid_image(32), {bone}), CellBoundary::periodic);
  const Image woodpile =
      make_image({12, 12, 8}, [](Index x, Index y, Index z) { return (z < 4 ? x : y) < 3 ? 1 : 0; });
  EXPECT_EQ(boundary_for(woodpile, {bone}), CellBoundary::periodic);
}

TEST_P(Defaults, AnImageOneVoxelThickIsAPlaneProblem) {
  const Image slice = random_image({9, 1, 8}, 3, 0);
  const std::vector materials{isotropic(1, 10, 0.3), isotropic(2, 80, 0.2)};
  const Matrix6 found = stiffness_of(
      solved(slice, make_problem(GetParam(), materials, Homogenization{CellBoundary::kinematic})));
  // Plane strain by hand: the sides stretch along x, and the two large faces are held along y only.
  StaticAnalysis stretched{.conditions = {{"front", y_min, Displacement{{unheld, 0.0, unheld}}},
                                          {"back", y_max, Displacement{{unheld, 0.0, unheld}}}}};
  for (Index x = 0; x <= 9; ++x) {
    for (Index z = 0; z <= 8; z += x % 9 == 0 ? 1 : 8) {
      stretched.conditions.push_back({fmt::format("{} {}", x, z), NodeBox{{x, 0, z}, {x, 1, z}},
                                      Displacement{{static_cast<double>(x), 0.0, 0.0}}});
    }
  }
  const Vector6 expected = solved(slice, make_problem(GetParam(), materials, stretched)).cases[0].mean_stress;
  for (int i = 0; i < 6; ++i) EXPECT_NEAR(found[i][0], expected[i], 1e-6 * expected[0]);
}

TEST_P(Defaults, DirectMechanicsLiesBetweenMixedAndKinematicInShear) {
  const auto homogenized = [&](CellBoundary boundary) {
    Problem problem = plain_problem(GetParam(), Homogenization{boundary});
    problem.validate = boundary == CellBoundary::direct;
    return stiffness_of(solved(random_image({6, 7, 5}, 2, 0.3, 1), problem));
  };
  const Matrix6 direct = homogenized(CellBoundary::direct);
  const Matrix6 mixed = homogenized(CellBoundary::mixed);
  const Matrix6 kinematic = homogenized(CellBoundary::kinematic);
  for (int i = 0; i < 3; ++i) {
    EXPECT_LT(misfit(direct[i][i], mixed[i][i]), 1e-7);
    EXPECT_GT(direct[3 + i][3 + i], mixed[3 + i][3 + i]);
    EXPECT_LT(direct[3 + i][3 + i], kinematic[3 + i][3 + i]);
  }
}

TEST_P(Defaults, AForceOnAFlatBoxIsSpreadByArea) {
  const StaticAnalysis pulled{.conditions = {{"floor", z_min, Displacement{{unheld, unheld, 0.0}}},
                                             {"top", NodeBox{{0, 0, 4}, {4, 3, 4}}, Force{{0, 0, 12}}}}};
  const Distribution stress =
      solved(block_image({4, 3, 4}), plain_problem(GetParam(), pulled)).cases[0].materials[0].von_mises;
  EXPECT_LT(recorded(misfit(stress.max, 1)), 1e-7);
}

TEST_P(Defaults, ASpringKeepsItsSmallModulus) {
  // Bars along y, joined at alternate ends, and at the wrap along x.
  const Image spring = make_image({8, 100, 1}, [](Index x, Index y, Index) {
    return y < 99 && (x % 2 == 0 || y == (x % 4 == 1 ? 0 : 98)) ? 1 : 0;
  });
  Problem problem = plain_problem(GetParam(), Homogenization{});
  problem.solver.tolerance = 1e-6;
  const Result result = solved(spring, problem);
  // Each bar is a beam 98 long with guided ends, which may thin along z only as the whole cell does.
  const double beam_theory = 1000 / (1 - 0.09) / std::pow(98, 3) / 4 * 8 / 100;
  const ElasticConstants constants = present(result.constants);
  EXPECT_LT(misfit(constants.young[0], stiffness_of(result)[0][0]), 1e-4);
  EXPECT_LT(recorded(misfit(constants.young[0], beam_theory)), 0.05);
  EXPECT_THAT(constants.soft_strains, testing::AllOf(Contains("yy"), Not(Contains("xx"))));
}

TEST_P(Defaults, TheMeanStrainOfATestIsTheSolids) {
  const Problem problem = plain_problem(GetParam(), MechanicalTest{.ends = TestEnds::sliding});
  EXPECT_LT(misfit(solved(block_with_margin(), problem).cases[0].mean_strain, {0.003, 0.003, -0.01}), 1e-7);
}

TEST_P(Defaults, LargeStrainsDrawAWarning) {
  const auto warnings = [&](const Analysis& analysis) {
    return solved(block_image({3, 3, 3}), plain_problem(GetParam(), analysis)).warnings;
  };
  EXPECT_THAT(warnings(MechanicalTest{.amount = -1}), Contains(HasSubstr("Strains reach")));
  EXPECT_THAT(
      warnings(StaticAnalysis{.conditions = {{"floor", z_min, fixed}, {"top", z_max, Force{{0, 0, 2000}}}}}),
      Contains(HasSubstr("Strains reach")));
  EXPECT_THAT(warnings(MechanicalTest{.amount = -0.05}), testing::IsEmpty());
  EXPECT_THAT(warnings(Homogenization{}), testing::IsEmpty());
}

TEST(Contact, IsJudgedByArea) {
  const auto warnings = [](const Image& image, const MechanicalTest& test) {
    return expect_same_on({3}, image, plain_problem(Backend::cpu, test), Extent::survey).words;
  };
  const Image bump =
      make_image({12, 12, 12}, [](Index x, Index y, Index z) { return z < 11 || (x < 5 && y < 5) ? 1 : 0; });
  EXPECT_THAT(warnings(bump, {}), Contains(HasSubstr("upper plate touches very little")));
  const MechanicalTest gripped{.lower = NodeBox{{0, 0, 0}, {0, 12, 4}},
                               .upper = NodeBox{{12, 0, 8}, {12, 12, 12}}};
  EXPECT_THAT(warnings(block_image({12, 12, 12}), gripped), testing::IsEmpty());
}

TEST(LoosePieces, TakeTheirWeightAlong) {
  const Image image =
      make_image({3, 1, 4}, [](Index x, Index, Index z) { return x == 0 || (x == 2 && z == 2) ? 1 : 0; });
  Problem problem = plain_problem(
      Backend::cpu, StaticAnalysis{.conditions = {{"floor", z_min, fixed}}, .gravity = {0, 0, -3}});
  problem.materials[0].density = 2;
  EXPECT_THAT(survey(image, problem).warnings, Contains(HasSubstr("A weight of 6, 20 % of the whole")));
}

TEST(Linkages, AreRefusedOnlyIfTheLoadDrivesThem) {
  // A beam on two links, which hang on the floor's two blocks by their edges: a parallelogram.
  const std::array rows{"1...1....", ".1...1...", "..11..111"};
  const Image image = make_image({9, 2, 5}, [&](Index x, Index, Index z) {
    return z < 3 ? (rows.at(z)[x] == '1' ? 1 : 0) : (x >= 3 && x < 8 && (z == 4 || x == 3 || x == 7) ? 1 : 0);
  });
  const auto words = [&](const Vector3& force) {
    Problem problem = plain_problem(
        Backend::cpu, StaticAnalysis{.conditions = {{"floor", z_min, fixed}, {"push", z_max, Force{force}}}});
    problem.keep_islands = true;
    return expect_same_on({2, 4}, image, problem, Extent::survey).words;
  };
  EXPECT_THAT(words({0, 0, -1}), Contains(testing::AllOf(HasSubstr("linkage"), HasSubstr("node ["))));
  EXPECT_THAT(words({1, 0, 1}), Not(Contains(HasSubstr("Nothing resists")))) << "it pulls along the links";
  EXPECT_THAT(words({0, 1, 0}), Not(Contains(HasSubstr("Nothing resists"))));
}

}  // namespace
}  // namespace feconv::fixtures
