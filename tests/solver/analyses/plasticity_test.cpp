// Load steps, against closed forms, limit loads and Eigen's Newton solve.
#include <cmath>
#include <numbers>

#include "solver/elasticity.hpp"
#include "tests/solver/analyses/across.hpp"

namespace feconv::fixtures {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

FECONV_BACKEND_SUITE(Plastic);

constexpr double metal_young = 200e3;
constexpr double usual_tolerance = SolverOptions().tolerance;

Plasticity von_mises(double yield, double hardening = 0) { return {"von_mises", {{{yield}, {hardening}}}}; }
Plasticity cone(double tension, double compression) {
  return {"drucker_prager", {{{tension}, {compression}}}};
}
Plasticity pyramid(double tension, double compression) {
  return {"mohr_coulomb", {{{tension}, {compression}}}};
}

Material yielding(Plasticity law, int label = 1, double young = metal_young, double poisson = 0.3) {
  Material material = isotropic(label, young, poisson);
  material.plasticity = std::move(law);
  return material;
}

Problem in_steps(Problem problem, std::vector<double> factors) {
  problem.steps.factors = std::move(factors);
  return problem;
}

Problem plastic_problem(Backend backend, std::vector<Material> materials, Analysis analysis,
                        std::vector<double> factors) {
  return in_steps(make_problem(backend, std::move(materials), std::move(analysis), usual_tolerance),
                  std::move(factors));
}

const LoadCurve& curve_of(const Result& result) {
  if (result.curve() == nullptr) throw std::logic_error("the result has no load curve");
  return *result.curve();
}

Homogenization cell_under(const CellLoad& load, CellBoundary boundary = CellBoundary::periodic) {
  return {.boundary = boundary, .cases = {}, .load = load};
}

/// A bar with strengths that grow alike, linearly, until they have gained `most_gain`.
struct Bar {
  double tension;
  double compression;
  double hardening = 0;
  double most_gain = INFINITY;
  double plastic_strain = 0;
  double gain = 0;

  double stress_at(double strain) {
    const double trial = metal_young * (strain - plastic_strain);
    const double strength = trial > 0 ? tension : compression;
    const double excess = std::abs(trial) - strength - gain;
    if (excess <= 0) return trial;
    gain = std::min(most_gain, gain + excess * hardening / (metal_young + hardening));
    const double stress = std::copysign(strength + gain, trial);
    plastic_strain = strain - stress / metal_young;
    return stress;
  }
};

const std::vector<std::pair<Plasticity, Bar>> bars{
    {von_mises(250, 5000), {250, 250, 5000}},
    {von_mises(250), {250, 250}},
    {{"von_mises", {}, {{0, 250}, {0.012, 310}}}, {250, 250, 5000, 60}},
    {cone(100, 300), {100, 300}},
    {pyramid(100, 300), {100, 300}},
    {pyramid(200, 200), {200, 200}}};
const std::vector<double> there_and_back{0.03, 0.2, 1, 1, 0.95, 0.5, -1, -0.9, 0.3};

TEST_P(Plastic, ABarFollowsItsClosedFormThroughUnloadingAndReversal) {
  for (const auto& [law, closed_form] : bars) {
    for (const double strain : {0.01, -0.01}) {
      SCOPED_TRACE(fmt::format("{} to {}", law.model, strain));
      const Result result = solved(
          block_image({3, 2, 5}, {1, 2, 0.5}),
          plastic_problem(GetParam(), {yielding(law)},
                          MechanicalTest{.amount = strain, .ends = TestEnds::sliding}, there_and_back));
      Bar bar = closed_form;
      for (const LoadStep& step : curve_of(result).steps) {
        const double stress = bar.stress_at(step.factor * strain);
        EXPECT_NEAR(step.point.effort / 12, stress, 1e-6 * bar.tension) << step.factor;
        EXPECT_NEAR(step.mean_stress[2], stress, 1e-6 * bar.tension) << step.factor;
      }
      EXPECT_EQ(curve_of(result).steps.size(), there_and_back.size());
      EXPECT_LT(misfit(present(test_of(result).apparent_modulus), metal_young), 1e-5);
    }
  }
}

TEST_P(Plastic, ACellInUniaxialStressIsThatBarUnderAnyBoundary) {
  for (const auto& [law, closed_form] : bars) {
    for (const CellBoundary boundary :
         {CellBoundary::periodic, CellBoundary::kinematic, CellBoundary::mixed}) {
      SCOPED_TRACE(fmt::format("{}, {}", law.model, name_of(boundary)));
      const Result result =
          solved(block_image({3, 4, 3}),
                 plastic_problem(GetParam(), {yielding(law)},
                                 cell_under({.strain = {unheld, 0.01}}, boundary), there_and_back));
      Bar bar = closed_form;
      for (const LoadStep& step : curve_of(result).steps) {
        const Vector6 expected{0, bar.stress_at(0.01 * step.factor)};
        for (int k = 0; k < 6; ++k)
          EXPECT_NEAR(step.mean_stress[k], expected[k], 1e-5 * bar.tension) << step.factor;
      }
    }
  }
}

TEST_P(Plastic, AForceStretchesAHardeningBarAndLeavesASet) {
  const MechanicalTest pull{.drive = TestDrive::force, .amount = 4 * 300, .ends = TestEnds::sliding};
  const Problem problem =
      plastic_problem(GetParam(), {yielding(von_mises(250, 5000))}, pull, {0.5, 0.9, 1, 0});
  const Result result = solved(block_image({2, 2, 10}), problem);
  const LoadCurve& curve = curve_of(result);
  EXPECT_LT(misfit(curve.steps[2].point.travel, 10 * (300 / metal_young + 50 / 5000.0)), 1e-5);
  EXPECT_LT(misfit(present(test_of(result).displacement), 10 * 50 / 5000.0), 1e-5);
  EXPECT_NEAR(present(test_of(result).force), 0, 1e-3);
  EXPECT_LT(misfit(present(test_of(result).ultimate_load), 1200), 1e-6);
  EXPECT_EQ(curve.steps[0].yielded_fraction, 0);
  EXPECT_EQ(curve.end.yielded_fraction, 1);
  EXPECT_TRUE(result.cases[0].load_shares.empty());
  const CaseFields fields = solved_fields(block_image({2, 2, 10}), problem, {.plastic_strain = true});
  EXPECT_LT(misfit(field_value(fields.fields[0], {1, 0, 7}, 0), 50 / 5000.0), 1e-5);
}

TEST_P(Plastic, TheYieldLoadIsAtTheOffsetHoweverLongTheSteps) {
  const auto yield_load = [&](const Plasticity& law, TestDrive drive, double amount,
                              std::vector<double> factors) {
    const MechanicalTest test{.drive = drive, .amount = amount, .ends = TestEnds::sliding};
    const Problem problem = plastic_problem(GetParam(), {yielding(law)}, test, std::move(factors));
    return present(test_of(solved(block_image({2, 2, 3}), problem)).yield_load);
  };
  const Plasticity hardening = von_mises(250, 5000);
  constexpr double expected = 4 * (250 + 5000 * 0.002);
  EXPECT_LT(misfit(yield_load(hardening, TestDrive::strain, -0.01, equal_steps(10)), -expected), 1e-5);
  EXPECT_LT(misfit(yield_load(hardening, TestDrive::strain, -0.09, {1, 0}), -expected), 0.01);
  EXPECT_LT(misfit(yield_load(hardening, TestDrive::strain, -0.03, {0.02, -1}), expected), 0.01);
  EXPECT_LT(misfit(yield_load(hardening, TestDrive::force, 2000, {0.5, 1}), expected), 0.01);
  // Annealed iron flows for 120 times its elastic strain before it hardens, which is no collapse.
  const Plasticity plateau{"von_mises", {}, {{0, 50}, {0.03, 50}, {0.15, 75}}};
  EXPECT_LT(misfit(yield_load(plateau, TestDrive::force, 4 * 56, equal_steps(20)), 4 * 50), 0.01);
}

TEST_P(Plastic, ARoundCoreOfCutVoxelsCannotSwellInItsSleeve) {
  const Image core = shape_image({.shape = Shape::fibres, .size = {12, 12, 2}, .volume_fraction = 0.6});
  const MechanicalTest test{.kind = TestKind::confined, .amount = -0.02, .ends = TestEnds::sliding};
  const Problem problem{.materials = {{.name = "void", .labels = {0}}, yielding(von_mises(250))},
                        .analysis = test,
                        .solver = {.backend = GetParam()}};
  const TestResult result = test_of(solved(core, in_steps(problem, {0.5, 1})));
  EXPECT_LT(misfit(present(result.apparent_modulus), metal_young * 0.7 / (1.3 * 0.4)), 1e-5);
  EXPECT_LT(misfit(present(result.force) / result.area, -0.02 * metal_young / 1.2 - 2 * 250 / 3.0), 1e-5);
}

TEST_P(Plastic, TheOffsetIsOfPlasticStrainWhateverElseLoadsTheSolid) {
  Material metal = yielding(von_mises(250, 7000));
  metal.expansion = {1e-5, 1e-5, 1e-5};
  const auto yield_stress = [&](const Analysis& analysis) {
    const Result result =
        solved(block_image({2, 2, 2}), plastic_problem(GetParam(), {metal}, analysis, equal_steps(40)));
    return std::abs(curve_of(result).yield_stress[2] - curve_of(result).yield_stress[0]);
  };
  const auto stretch = [](double strain) { return decltype(CellLoad::strain){{{}, {}, strain, {}, {}, {}}}; };
  for (const CellLoad& load :
       {CellLoad{.strain = stretch(0.04), .temperature_change = 2000},
        CellLoad{.strain = stretch(0.01), .temperature_change = 3000},
        CellLoad{.strain = stretch(-0.01), .stress = {-200, -200, 0, 0, 0, 0}},
        CellLoad{.strain = {}, .stress = {0, 0, 400, 0, 0, 0}, .temperature_change = -1000},
        CellLoad{.strain = {0.0, 0.0, 0.02, 0.0, 0.0, 0.0}, .temperature_change = 300}}) {
    // Between walls, unloading leaves 2 G / (lambda + 2 G) of the plastic strain.
    const bool confined = load.strain[0].has_value();
    const double flow = confined ? 0.002 * (1 - 0.3) / (1 - 2 * 0.3) : 0.002;
    EXPECT_LT(misfit(yield_stress(cell_under(load)), 250 + 7000 * flow), 1e-5);
  }
}

TEST_P(Plastic, TooFewIterationsAreNotTakenForCollapse) {
  Problem problem = plastic_problem(GetParam(), {yielding(von_mises(250, 7000))},
                                    MechanicalTest{.drive = TestDrive::force, .amount = 36 * 400}, {0.5, 1});
  problem.solver.preconditioner = Preconditioning::jacobi;
  problem.solver.max_iterations = 5;
  const Result result = solve(block_image({6, 6, 6}), problem);
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.cases[0].convergence.reason,
              AllOf(HasSubstr("max_iterations"), Not(HasSubstr("collapses"))));
}

TEST_P(Plastic, AForceBeyondCollapseEndsWithTheStepsSoFar) {
  const MechanicalTest pull{.drive = TestDrive::force, .amount = 4 * 300, .ends = TestEnds::sliding};
  const Result result = solve(block_image({2, 2, 4}),
                              plastic_problem(GetParam(), {yielding(von_mises(250))}, pull, equal_steps(5)));
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.cases[0].convergence.reason, HasSubstr("collapses"));
  EXPECT_EQ(curve_of(result).steps.size(), 4);
  EXPECT_LT(curve_of(result).end.factor, 250.001 / 300);
  EXPECT_GT(curve_of(result).end.factor, 0.995 * 250 / 300);
  EXPECT_LT(misfit(result.cases[0].mean_stress[2], 300 * curve_of(result).end.factor), 1e-5);
}

TEST_P(Plastic, ACutStepReportsOnlyWhatWasAsked) {
  // Its strain grows four thousandfold in one step, which looks like a collapse until the step is cut.
  const MechanicalTest pull{.drive = TestDrive::force, .amount = 4 * 500, .ends = TestEnds::sliding};
  const Result result =
      solved(block_image({2, 2, 4}), plastic_problem(GetParam(), {yielding(von_mises(250, 25))}, pull, {1}));
  ASSERT_EQ(curve_of(result).steps.size(), 1);
  EXPECT_LT(misfit(present(test_of(result).strain), 10 + 500 / metal_young), 1e-4);
}

TEST_P(Plastic, HydrostaticTensionStopsAtTheApex) {
  for (const auto& [law, apex] : {std::pair{cone(100, 300), 100.0}, std::pair{pyramid(100, 300), 150.0}}) {
    const Result result =
        solved(block_image({2, 2, 2}),
               plastic_problem(GetParam(), {yielding(law)},
                               cell_under({.strain = {0.01, 0.01, 0.011, 0, 1e-3, 0}}), {0.5, 1}));
    EXPECT_LT(misfit(result.cases[0].mean_stress, {apex, apex, apex}), 1e-6);
  }
}

TEST_P(Plastic, ShearTorsionAndBendingReachTheirLimitLoads) {
  const Material metal = yielding(von_mises(250));
  const double shear_strength = 250 / std::numbers::sqrt3;
  const auto limit = [&](const Image& image, const MechanicalTest& test) {
    return curve_of(solved(image, plastic_problem(GetParam(), {metal}, test, equal_steps(4))))
        .ultimate_effort;
  };
  EXPECT_LT(misfit(limit(block_image({3, 3, 3}),
                         {.kind = TestKind::shear, .amount = 0.02, .periodic = {true, true, false}}),
                   9 * shear_strength),
            1e-6);
  // The plastic modulus of a rectangle is b h^2 / 4.
  const MechanicalTest bend{.kind = TestKind::bending,
                            .direction = 1,
                            .drive = TestDrive::angle,
                            .amount = 3,
                            .ends = TestEnds::sliding};
  EXPECT_LT(misfit(limit(block_image({8, 1, 4}, {1, 0.25, 1}), bend), 250 * 0.25 * 64 / 4), 0.02);
  // The sand heap over a square holds a^3 / 3. Bonded ends keep a short bar from warping, which adds to it.
  const MechanicalTest twist{.kind = TestKind::torsion, .drive = TestDrive::angle, .amount = 12};
  EXPECT_NEAR(limit(block_image({8, 8, 12}, {1, 1, 4}), twist) / (shear_strength * 512 / 3), 1.02, 0.025);
}

TEST_P(Plastic, APunchMeetsPrandtlsLimitLoadWithTheDefaultElement) {
  constexpr Index half_width = 20;
  const Displacement sliding{{0.0, unheld, unheld}};
  const StaticAnalysis indent{
      .periodic = {false, true, false},
      .conditions = {{"mirror", x_min, sliding},
                     {"side", x_max, sliding},
                     {"floor", z_min, fixed},
                     {"punch", NodeBox{{0, 0, 32}, {half_width, 0, 32}}, Displacement{{0.0, unheld, -1.0}}}}};
  const Result result = solved(block_image({70, 1, 32}),
                               plastic_problem(GetParam(), {yielding(von_mises(250))}, indent, {0.5, 1}));
  const LoadCurve& curve = curve_of(result);
  EXPECT_EQ(result.survey.element, Formulation::bbar);
  EXPECT_EQ(curve.effort_name, "force on punch");
  EXPECT_LT(misfit(curve.end.point.effort, -(2 + std::numbers::pi) * 250 / std::numbers::sqrt3 * half_width),
            0.03);
  EXPECT_LT(misfit(curve.steps[0].point.effort, curve.end.point.effort), 0.002);
}

TEST_P(Plastic, LayersInCutVoxelsAreExactInSeriesAndSideBySide) {
  constexpr double share = 0.37;
  const Image layers =
      shape_image({.shape = Shape::laminate, .size = {5, 3, 2}, .volume_fraction = share, .axis = 0});
  const auto stress_under = [&](const CellLoad& load, const std::vector<Material>& materials) {
    const Problem problem{
        .materials = materials, .analysis = cell_under(load), .solver = {.backend = GetParam()}};
    return solved(layers, in_steps(problem, {0.4, 1})).cases[0].mean_stress;
  };
  // In simple shear, the stress is root 3 under the bar's, and the plastic strain root 3 over.
  const std::vector<Material> both{yielding(von_mises(100, 3000), 0, 2e5, 0),
                                   yielding(von_mises(160, 9000), 1, 6e5, 0)};
  const auto shear_compliance = [](double young, double hardening) { return 2 / young + 3 / hardening; };
  const auto set_back = [](double yield, double hardening) {
    return std::numbers::sqrt3 * yield / hardening;
  };
  const double soft = (0.1 + set_back(100, 3000)) / shear_compliance(2e5, 3000);
  const double stiff = (0.1 + set_back(160, 9000)) / shear_compliance(6e5, 9000);
  EXPECT_LT(
      misfit(stress_under({.strain = {0, 0, 0, 0.1, 0, 0}}, both)[3], share * stiff + (1 - share) * soft),
      1e-6);
  const double in_series = (0.1 + share * set_back(160, 9000) + (1 - share) * set_back(100, 3000)) /
                           (share * shear_compliance(6e5, 9000) + (1 - share) * shear_compliance(2e5, 3000));
  EXPECT_LT(misfit(stress_under({.strain = {0, 0, 0, 0, 0, 0.1}}, both)[5], in_series), 1e-6);

  const std::vector<Material> plate{{.name = "void", .labels = {0}}, yielding(von_mises(250))};
  EXPECT_LT(misfit(stress_under({.strain = {unheld, 0.01}}, plate), {0, share * 250}), 1e-5);
}

TEST_P(Plastic, StrengthsFollowTheGreyValue) {
  Material bone = isotropic(1, 1, 0);
  bone.labels = {1, 4};
  bone.law = ModulusLaw{.scale = 1e4};
  bone.plasticity = {
      "mohr_coulomb",
      {{{.law = ModulusLaw{.scale = 10, .exponent = 2}}, {.law = ModulusLaw{.scale = 30, .exponent = 0.5}}}}};
  // The two columns touch only through the plates.
  const Image columns = make_image({3, 1, 3}, [](Index x, Index, Index) { return std::array{1, 0, 4}[x]; });
  const Result result =
      solved(columns, plastic_problem(GetParam(), {bone},
                                      MechanicalTest{.amount = 0.02, .ends = TestEnds::sliding}, {1, -1}));
  EXPECT_LT(misfit(curve_of(result).steps[0].point.effort, 10 + 160), 1e-6);
  EXPECT_LT(misfit(curve_of(result).steps[1].point.effort, -30 - 60), 1e-6);
}

TEST_P(Plastic, LoadSharesAreThoseOfTheLastStep) {
  const Image columns = make_image({3, 1, 3}, [](Index x, Index, Index) { return std::array{1, 0, 2}[x]; });
  const Result result =
      solved(columns, plastic_problem(GetParam(), {yielding(von_mises(250)), isotropic(2, 1e5, 0.3)},
                                      MechanicalTest{.amount = 0.01, .ends = TestEnds::sliding}, {1}));
  EXPECT_LT(misfit(result.cases[0].load_shares[0].upper, 250.0 / 1250), 1e-6);
  EXPECT_LT(misfit(result.cases[0].layers[3].load, 250), 1e-6);
  EXPECT_LT(misfit(curve_of(result).end.yielded_fraction, 0.5), 1e-12);
}

struct PlasticJob {
  const char* title;
  Image image;
  std::vector<Material> materials;
  Analysis analysis;
};

std::vector<PlasticJob> mixed_jobs() {
  const Image porous = random_image({5, 4, 6}, 3, 0.2, 3, {1, 1.5, 0.8});
  Material warm = yielding(von_mises(250, 2000));
  warm.expansion = Vector3{1e-5, 1e-5, 3e-5};
  Material crystal = isotropic(3, 1, 0.3);
  crystal.stiffness = orthotropic_stiffness({1e5, 2e5, 3e5}, {0.2, 0.1, 0.2}, {5e4, 6e4, 7e4});
  crystal.expansion = Vector3{};
  Material cool = yielding(cone(150, 300), 2, 1e5, 0.2);
  cool.expansion = Vector3{};
  const std::vector<Material> three{warm, cool, crystal};
  const std::vector<Material> wet{warm, yielding(pyramid(150, 300), 2), fluid(3, 2e4)};
  Material matrix = cool;
  matrix.labels = {0};
  return {{"a test by force", porous, three, MechanicalTest{.drive = TestDrive::force, .amount = -4200}},
          {"bending", porous, three,
           MechanicalTest{.kind = TestKind::bending, .drive = TestDrive::angle, .amount = 1}},
          {"a confined test with a fluid", porous, wet,
           MechanicalTest{.kind = TestKind::confined, .amount = -0.005, .pore_pressure = 20}},
          {"a static analysis", porous, three,
           StaticAnalysis{.conditions = {{"foot", z_min, fixed}, {"head", z_max, Force{{300, 0, 900}}}},
                          .body_force = {0, 3, 0},
                          .temperature_change = 150}},
          {"a cell with a fluid", porous, wet,
           cell_under({.strain = {0.004, unheld, unheld, 0, unheld, 0.003},
                       .stress = {0, -40, 0, 0, 10, 0},
                       .pore_pressure = 15})},
          {"a laminated sphere",
           shape_image({.shape = Shape::sphere, .size = {6, 6, 6}, .volume_fraction = 0.3}),
           {warm, matrix},
           cell_under({.strain = {0.004}, .temperature_change = 100})}};
}

Problem problem_of(Backend backend, const PlasticJob& job, double tolerance) {
  Problem problem = plastic_problem(backend, job.materials, job.analysis, {0.6, 1, -0.3});
  if (job.image.partial) problem.materials.pop_back();
  problem.solver.tolerance = tolerance;
  return problem;
}

TEST_P(Plastic, EigensNewtonSolveAgrees) {
  for (const PlasticJob& job : mixed_jobs()) {
    for (const Formulation element : {Formulation::full, Formulation::bbar}) {
      SCOPED_TRACE(job.title);
      Problem problem = problem_of(GetParam(), job, 1e-8);
      problem.solver.element = element;
      problem.solver.precision =
          element == Formulation::full ? Precision::double_precision : Precision::mixed;
      problem.validate = true;
      const Result result = solved(job.image, problem);
      EXPECT_EQ(present(result.validation).method, "newton");
      EXPECT_LT(recorded(present(result.validation).relative_error), 1e-5);
      EXPECT_GT(curve_of(result).end.yielded_fraction, 0.03);
    }
  }
}

TEST_P(Plastic, GivenForcesAndStressesAreMet) {
  const std::vector<PlasticJob> jobs = mixed_jobs();
  const auto top_of = [&](const PlasticJob& job) {
    return curve_of(solved(job.image, problem_of(GetParam(), job, usual_tolerance))).steps[1];
  };
  EXPECT_LT(misfit(top_of(jobs[0]).point.effort, -4200), 1e-5);
  const LoadStep bent = top_of(jobs[1]);
  for (const double force : bent.places[1].force) EXPECT_NEAR(force, 0, 1e-5 * bent.point.effort);
  const LoadStep cell = top_of(jobs[4]);
  EXPECT_LT(misfit(Vector3{cell.mean_stress[1], cell.mean_stress[2], cell.mean_stress[4]}, {-40, 0, 10}),
            1e-4);
  EXPECT_EQ(cell.mean_strain[0], 0.004);
}

TEST_P(Plastic, RanksChangeNothing) {
  for (const PlasticJob& job : mixed_jobs()) {
    SCOPED_TRACE(job.title);
    Problem problem = problem_of(GetParam(), job, 1e-10);
    problem.fields = {.stress = true, .plastic_strain = true};
    problem.validate = job.image.partial;
    EXPECT_TRUE(expect_same_on({3}, job.image, problem).converged);
  }
}

TEST_P(Plastic, AStopKeepsTheStepsThatAreDone) {
  const PlasticJob job = mixed_jobs()[0];
  Problem problem = problem_of(GetParam(), job, usual_tolerance);
  bool within_second = false;
  const Result stopped = solve(
      job.image, problem,
      {.progress = [&](const Progress& now) { within_second = now.steps_done == 1 && now.iteration == 2; },
       .stop = [&] { return within_second; }});
  EXPECT_FALSE(stopped.converged);
  EXPECT_TRUE(curve_of(stopped).interrupted);
  ASSERT_EQ(curve_of(stopped).steps.size(), 1);
  problem.steps.factors.resize(1);
  const Result shorter = solved(job.image, problem);
  EXPECT_LT(misfit(stopped.cases[0].mean_stress, shorter.cases[0].mean_stress), 1e-12);
  EXPECT_LT(misfit(reaction_of(stopped, "upper"), reaction_of(shorter, "upper")), 1e-12);
}

TEST_P(Plastic, ColumnsStayElastic) {
  Homogenization cell = cell_under({.strain = {0.01}});
  cell.cases = {0, 3};
  const Result result =
      solved(block_image({2, 2, 2}), plastic_problem(GetParam(), {yielding(von_mises(250))}, cell, {0.5, 1}));
  EXPECT_LT(misfit(present(result.stiffness_columns[0]), stiffness_from_young(metal_young, 0.3)[0]), 1e-6);
  EXPECT_FALSE(result.cases[0].curve);
  EXPECT_LT(misfit(curve_of(result).yield_stress, {250}), 0.01);
}

TEST_P(Plastic, LargeRotationsAreWarnedOf) {
  // A column with a kink in it bends under compression, and a straight one does not.
  const auto warnings_of = [&](Index kink) {
    const Image column = make_image({2 + kink, 2, 40}, [&](Index x, Index, Index z) {
      return (z < 21 && x < 2) || (z >= 19 && x >= kink) ? 1 : 0;
    });
    return solved(column, plastic_problem(GetParam(), {yielding(von_mises(250, 20e3))},
                                          MechanicalTest{.amount = -0.02}, {0.5, 1}))
        .warnings;
  };
  EXPECT_THAT(warnings_of(2), Contains(HasSubstr("may buckle")));
  EXPECT_THAT(warnings_of(0), Not(Contains(HasSubstr("may buckle"))));
}

TEST(PlasticInput, WhatCannotYieldIsRefused) {
  const auto refusal_of = [](const Material& material, const Analysis& analysis = MechanicalTest{},
                             std::optional<Formulation> element = {}) {
    Problem problem = plastic_problem(Backend::cpu, {material}, analysis, {1});
    problem.solver.element = element;
    return refusal(block_image({2, 2, 2}), problem);
  };
  Material wood = yielding(von_mises(250));
  wood.stiffness = orthotropic_stiffness({1, 2, 3}, {0.2, 0.1, 0.2}, {1, 1, 1});
  EXPECT_THAT(refusal_of(wood), HasSubstr("isotropic"));
  EXPECT_THAT(refusal_of(yielding(von_mises(0))), HasSubstr("`yield` must be positive"));
  EXPECT_THAT(refusal_of(yielding(von_mises(1, -1))), HasSubstr("`hardening` must be 0 or more"));
  EXPECT_THAT(refusal_of(yielding({"von_mises", {}, {{0.002, 250}}})), HasSubstr("plastic strain of 0"));
  EXPECT_THAT(refusal_of(yielding({"von_mises", {}, {{0, 250}, {0.1, 200}}})), HasSubstr("Softening"));
  EXPECT_THAT(refusal_of(yielding({"tresca"})), HasSubstr("no plastic model"));
  EXPECT_THAT(refusal_of(yielding(von_mises(1)), MechanicalTest{}, Formulation::hybrid), HasSubstr("hybrid"));
  EXPECT_THAT(
      refusal_of(yielding(von_mises(1)), cell_under({.strain = {0.01, 0, 0, 0.01}}, CellBoundary::mixed)),
      HasSubstr("one shear"));
}

}  // namespace
}  // namespace feconv::fixtures
