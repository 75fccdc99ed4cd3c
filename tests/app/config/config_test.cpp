#include "app/config/config.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <pwd.h>
#include <unistd.h>

#include <random>

#include "kernels/errors.hpp"
#include "tests/app/program.hpp"

namespace feconv {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Config parse(const std::string& text, const Arguments& overrides = {}) {
  return parse_config({.text = text, .name = "c.yaml", .folder = "/data", .overrides = overrides});
}

std::string refusal(const std::string& text, const Arguments& overrides = {}) {
  try {
    parse(text, overrides);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

Material material_from(const std::string& keys) {
  return parse(block_config, {"materials.0={" + keys + "}"}).problem.materials.at(0);
}

template <typename Type>
Type analysis_from(const std::string& keys) {
  return std::get<Type>(parse(block_config, {"analysis={" + keys + "}"}).problem.analysis);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Every value of a config, by its meaning rather than its spelling.
std::string meaning(const Setting& setting) {
  std::set<std::string> parts;
  for (const Setting& child : setting.children) parts.insert(meaning(child));
  return fmt::format("{}={}{}({})", setting.path, setting.kind == Setting::Kind::text ? setting.spelling : "",
                     setting.value, fmt::join(parts, " "));
}

TEST(Config, FillsInTheDefaults) {
  const Config config = parse(block_config);
  const SolverOptions& solver = config.problem.solver;
  EXPECT_EQ(
      std::tuple(solver.backend, solver.form, solver.preconditioner, solver.precision),
      std::tuple(Backend::automatic, OperatorForm::factored, Preconditioning::multigrid, Precision::mixed));
  EXPECT_EQ(solver.tolerance, 1e-6);
  EXPECT_EQ(solver.max_iterations, 5000);
  EXPECT_FALSE(solver.element);
  EXPECT_EQ(parse(block_config, {"solver.preconditioner=jacobi"}).problem.solver.max_iterations, 50000);
  const FieldChoice& fields = config.problem.fields;
  EXPECT_TRUE(fields.displacement && fields.stress && fields.von_mises);
  EXPECT_FALSE(fields.strain || fields.reaction || fields.energy_density);
  EXPECT_FALSE(config.problem.validate || config.problem.keep_islands || config.hdf5 || config.directory);
}

TEST(Config, ReadsEachElementAndBoundary) {
  EXPECT_EQ(parse(block_config, {"solver.element=full"}).problem.solver.element, Formulation::full);
  EXPECT_EQ(parse(block_config, {"solver.element=bbar"}).problem.solver.element, Formulation::bbar);
  EXPECT_EQ(parse(block_config, {"solver.element=hybrid"}).problem.solver.element, Formulation::hybrid);
  const auto boundary = [](const std::string& keys) {
    return analysis_from<Homogenization>("type: homogenization" + keys).boundary;
  };
  EXPECT_EQ(boundary(""), CellBoundary::automatic);
  EXPECT_EQ(boundary(", boundary: periodic"), CellBoundary::periodic);
  EXPECT_EQ(boundary(", boundary: kinematic"), CellBoundary::kinematic);
  EXPECT_EQ(boundary(", boundary: direct"), CellBoundary::direct);
}

TEST(Config, ReadsTheSolverAndOutputBlocks) {
  const Config config = parse(block_config + std::string(R"(
solver: {backend: cuda, operator: pattern, preconditioner: none, precision: single, tolerance: 1E-3, max_iterations: 1e2}
validate: eigen
output: {directory: "résultats 1", fields: [strain, reaction, energy_density], hdf5: true})"));
  const SolverOptions& solver = config.problem.solver;
  EXPECT_EQ(
      std::tuple(solver.backend, solver.form, solver.preconditioner, solver.precision),
      std::tuple(Backend::cuda, OperatorForm::pattern, Preconditioning::none, Precision::single_precision));
  EXPECT_EQ(std::pair(solver.tolerance, solver.max_iterations), std::pair(1e-3, 100));
  const FieldChoice& fields = config.problem.fields;
  EXPECT_FALSE(fields.displacement || fields.stress || fields.von_mises);
  EXPECT_TRUE(fields.strain && fields.reaction && fields.energy_density && config.problem.validate &&
              config.hdf5);
  EXPECT_EQ(config.directory, "/data/résultats 1");
}

TEST(Config, ReadsTheMeshBlock) {
  const Config config =
      parse(block_config, {R"(mesh={file: Größe 1/a.raw, dataset: d, size: [1, 2, 3], dtype: int16,
      byte_order: big, offset: 7, spacing: 0.5, order: xyz, mask: /m.nii, crop: {from: [4, 5, 6], size: [7, 8, 9]},
      refine: 2, coarsen: 3, islands: keep})"});
  const MeshSource& mesh = config.mesh;
  EXPECT_EQ(std::tuple(mesh.file.string(), mesh.mask.string(), mesh.dataset),
            std::tuple("/data/Größe 1/a.raw", "/m.nii", "d"));
  EXPECT_EQ(std::tuple(mesh.size, mesh.dtype, mesh.byte_order, mesh.offset, mesh.order),
            std::tuple(Index3{1, 2, 3}, VoxelType::int16, ByteOrder::big, 7, AxisOrder::xyz));
  EXPECT_EQ(mesh.spacing, (Vector3{0.5, 0.5, 0.5}));
  const Crop crop = mesh.crop.value_or(Crop{});
  EXPECT_EQ(std::tuple(crop.from, crop.size, mesh.refine, mesh.coarsen),
            std::tuple(Index3{4, 5, 6}, Index3{7, 8, 9}, 2, 3));
  EXPECT_TRUE(config.problem.keep_islands);
}

TEST(Config, GivesOneStiffnessForEveryIsotropicForm) {
  // E = 200 and nu = 0.25 are lambda = mu = 80.
  for (const char* form :
       {"young: 200, poisson: 0.25", "lambda: 80, shear: 80", "bulk: 133.33333333333334, shear: 80",
        "young: [200, 200, 200], poisson: {xy: 0.25, xz: 0.25, yz: 0.25}, shear: {xy: 80, xz: 80, yz: 80}",
        R"(stiffness: [[240, 80, 80, 0, 0, 0], [80, 240, 80, 0, 0, 0], [80, 80, 240, 0, 0, 0],
                       [0, 0, 0, 80, 0, 0], [0, 0, 0, 0, 80, 0], [0, 0, 0, 0, 0, 80]])"}) {
    const Matrix6 c = material_from(std::string("labels: 1, ") + form).stiffness.value_or(Matrix6{});
    EXPECT_THAT((Vector3{c[0][0], c[1][2], c[5][5]}),
                testing::Pointwise(testing::DoubleNear(1e-9), {240, 80, 80}))
        << form;
  }
}

TEST(Config, ReadsOrthotropyAndItsOrientation) {
  const Config config =
      parse(block_config, {R"(materials.0={labels: [4, 5], young: [130, 9, 8], poisson: {xy: 0, xz: 0,
      yz: 0}, shear: {xy: 5, xz: 4, yz: 3}, orientation: fibre, expansion: [1, 2, 3], density: 2})"});
  const Material& material = config.problem.materials.at(0);
  const Matrix6 c = material.stiffness.value_or(Matrix6{});
  EXPECT_THAT((Vector6{c[0][0], c[1][1], c[2][2], c[3][3], c[4][4], c[5][5]}),
              testing::Pointwise(testing::DoubleNear(1e-9), {130, 9, 8, 3, 4, 5}));
  EXPECT_THAT(material.labels, ElementsAre(4, 5));
  EXPECT_EQ(std::pair(material.expansion, material.density),
            std::pair(std::optional(Vector3{1, 2, 3}), std::optional(2.0)));
  EXPECT_THAT(config.mesh.directions, ElementsAre("fibre"));
  EXPECT_THAT(material_from("labels: 1, bulk: 1, shear: 1, euler: [30, 20, 10]").euler,
              ElementsAre(30, 20, 10));
}

TEST(Config, ReadsRangesAndLaws) {
  const Material grey =
      material_from(R"(range: [128, .inf], poisson: 0, young: {law: power, scale: 2, reference: 3,
      exponent: 4, offset: 5, calibration: [6, 7], min: 8})");
  const ModulusLaw law = grey.law.value_or(ModulusLaw{});
  EXPECT_THAT((std::array{law.scale, law.reference, law.exponent, law.offset, law.calibration[0],
                          law.calibration[1], law.min}),
              ElementsAre(2, 3, 4, 5, 6, 7, 8));
  EXPECT_DOUBLE_EQ(grey.stiffness.value_or(Matrix6{})[0][0], 1);
  const auto ends = [](const Material& material) {
    const ValueRange range = material.range.value_or(ValueRange{});
    return std::tuple(range.low, range.includes_low, range.high, range.includes_high);
  };
  EXPECT_EQ(ends(grey), std::tuple(128, true, INFINITY, true));
  EXPECT_EQ(ends(material_from("below: 3, void: true")), std::tuple(-INFINITY, true, 3, false));
  const Material direct = material_from("above: 0, young: value, poisson: 0.3");
  EXPECT_EQ(ends(direct), std::tuple(0, false, INFINITY, true));
  EXPECT_TRUE(direct.law);
}

TEST(Config, ReadsAStaticAnalysis) {
  const auto analysis =
      analysis_from<StaticAnalysis>(R"(type: static, periodic: [x, y], body_force: [1, 2, 3],
      gravity: [4, 5, 6], temperature_change: 50, conditions: [{where: z_max, displacement: [free, 0, -0.04]},
      {where: z_max, force: [1, 0, 0]}, {name: z_max, where: {from: [0, 1, 2], to: [3, 4, 5]}, traction: [0, 2, 0]},
      {where: {material: steel, end: y_min}, force: [0, 0, 1]}, {where: {surface: x_max, depth: 5}, force: [0, 0, 1]}])");
  EXPECT_EQ(std::tuple(analysis.periodic, analysis.body_force, analysis.gravity, analysis.temperature_change),
            std::tuple(Periodic{true, true, false}, Vector3{1, 2, 3}, Vector3{4, 5, 6}, 50));
  const std::vector<Condition>& conditions = analysis.conditions;
  ASSERT_EQ(conditions.size(), 5);
  EXPECT_THAT((std::array{conditions[0].name, conditions[1].name, conditions[2].name, conditions[3].name}),
              ElementsAre("z_max_0", "z_max_1", "z_max", "condition_3"));
  EXPECT_THAT(std::get<Face>(conditions[0].where), testing::FieldsAre(2, true));
  EXPECT_THAT(std::get<Displacement>(conditions[0].action).value, ElementsAre(std::nullopt, 0, -0.04));
  EXPECT_THAT(std::get<Force>(conditions[1].action).value, ElementsAre(1, 0, 0));
  EXPECT_THAT(std::get<Traction>(conditions[2].action).value, ElementsAre(0, 2, 0));
  EXPECT_THAT(std::get<NodeBox>(conditions[2].where), testing::FieldsAre(Index3{0, 1, 2}, Index3{3, 4, 5}));
  EXPECT_THAT(std::get<MaterialNodes>(conditions[3].where),
              testing::FieldsAre("steel", testing::Optional(testing::FieldsAre(1, false))));
  EXPECT_THAT(std::get<Surface>(conditions[4].where), testing::FieldsAre(testing::FieldsAre(0, true), 5));
}

TEST(Config, ReadsAHomogenization) {
  const auto analysis =
      analysis_from<Homogenization>(R"(type: homogenization, boundary: mixed, cases: [xy, zz], biot: true,
      load: {strain: [0.01, free, free, 0, 0, 0], stress: [free, 2, 0, 0, 0, 0], temperature_change: 3,
             pore_pressure: 4})");
  EXPECT_TRUE(analysis.biot);
  EXPECT_EQ(analysis.boundary, CellBoundary::mixed);
  EXPECT_THAT(analysis.cases, ElementsAre(5, 2));
  EXPECT_THAT(analysis.load.value_or(CellLoad{}),
              testing::FieldsAre(ElementsAre(0.01, std::nullopt, std::nullopt, 0, 0, 0),
                                 ElementsAre(0, 2, 0, 0, 0, 0), 3, 4));
}

TEST(Config, ReadsAMechanicalTest) {
  const auto test = analysis_from<MechanicalTest>(R"(type: test, kind: shear, axis: y, direction: x, force: 3,
      upper: {material: steel}, periodic: z, failure: {critical_strain: 0.01, critical_volume: 0.1, materials: [steel]})");
  EXPECT_EQ(
      std::tuple(test.kind, test.axis, test.direction, test.drive, test.amount, test.ends, test.periodic),
      std::tuple(TestKind::shear, 1, 0, TestDrive::force, 3, TestEnds::bonded, Periodic{false, false, true}));
  EXPECT_THAT(std::get<Face>(test.lower.value_or(Face{})), testing::FieldsAre(1, false));
  EXPECT_EQ(std::get<MaterialNodes>(test.upper.value_or(Face{})).material, "steel");
  EXPECT_THAT(test.failure, testing::FieldsAre(0.01, 0.1, ElementsAre("steel")));
  EXPECT_EQ(analysis_from<MechanicalTest>("type: test, kind: torsion, angle: 2").drive, TestDrive::angle);
  EXPECT_THAT(parse(block_config, {"analysis.axis=z", "analysis.direction=x"}).warnings,
              ElementsAre(HasSubstr("no effect")));
}

TEST(Config, MeansTheSameHoweverItIsTyped) {
  const std::string clean = block_config;
  std::string utf16 = "\xff\xfe";
  for (const char letter : clean) utf16 += {letter, '\0'};
  for (const std::string& text :
       {replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), "\xef\xbb\xbf" + clean, utf16,
        "---\n" + clean + "---\n", replaced(clean, "\n", " \t\n"), replaced(clean, "\n", "  # Größe\n\t\n"),
        replaced(clean, ": ", ":\t"), replaced(clean, "200", "2E2"), replaced(clean, "200", "+2.e+2"),
        replaced(clean, "200", "'200'"), replaced(clean, "-0.01", "-1e-2"), replaced(clean, "0.25", ".25"),
        clean + "solver:\noutput:\n",
        replaced(clean, "young: 200", "<<: [{young: 200, poisson: 0.1}, {young: 1}]")}) {
    ASSERT_EQ(refusal(text), "accepted") << text;
    EXPECT_EQ(meaning(parse(text).complete), meaning(parse(clean).complete)) << text;
  }
}

TEST(Config, AnOverrideChangesOneUseOfAnAnchor) {
  const std::string text = replaced(block_config, "  - {labels: 1, name: steel, young: 200, poisson: 0.25}",
                                    "  - &a {labels: 1, young: &e 200, poisson: 0}\n  - {<<: *a, labels: 2}\n"
                                    "  - {labels: 3, young: *e, poisson: 0, name: last}");
  const auto moduli = [&](const Arguments& overrides) {
    std::vector<double> young;
    for (const Material& material : parse(text, overrides).problem.materials)
      young.push_back(material.stiffness.value_or(Matrix6{})[0][0]);
    return young;
  };
  EXPECT_THAT(moduli({}), ElementsAre(200, 200, 200));
  EXPECT_THAT(moduli({"materials.0.young=1"}), ElementsAre(1, 200, 200));
  EXPECT_THAT(moduli({"materials[1].young=2", "materials.last.young=3"}), ElementsAre(200, 2, 3));
  EXPECT_THAT(moduli({"materials.3={labels: 4, young: 4, poisson: 0}", "materials.0=null"}),
              ElementsAre(200, 200, 4));
}

TEST(Config, NamesTheLineAndTheCauseOfAMistake) {
  const std::vector<std::array<std::string, 3>> mistakes{
      {"poisson", "poison", "c.yaml:5: materials[0].poison: unknown key 'poison'. Did you mean 'poisson'?"},
      {"young", "Youngs_modulus", "Did you mean 'young'?"},
      {"analysis", "analyses", "c.yaml:6: analyses: unknown key 'analyses'. Did you mean 'analysis'?"},
      {"  ends", "  strain: 1\n  ends", "c.yaml:9: the key 'strain' is repeated (first at c.yaml:8)"},
      {"0.25", "0,25", "c.yaml:5: materials[0].poisson: '0,25' looks like a decimal comma"},
      {"200, poisson: 0.25", "200,3, poisson: 0,3", "'200,3' looks like a decimal comma"},
      {"-0.01", "-0,01", "c.yaml:8: analysis.strain: '-0,01' looks like a decimal comma"},
      {"0.5", "0,5", "c.yaml:3: mesh.spacing: expected 3 values, found 4. If one has a decimal comma"},
      {"  type", "\ttype", "c.yaml:7: a tab"},
      {"ends: ", "ends:\u00a0", "c.yaml:9: this line has a no-break space"},
      {"young: 200", "young:200", "c.yaml:5: materials[0].young:200: a colon needs a space"},
      {"200", "200 GPa", "no unit, found '200 GPa'"},
      {"200", ".inf", "c.yaml:5: materials[0].young: must be a finite number"},
      {"-0.01", ".nan", "c.yaml:8: analysis.strain: expected a number"},
      {"-0.01", "1e999", "c.yaml:8: analysis.strain: expected a number"},
      {"-0.01", "", "c.yaml:8: analysis.strain: expected a number"},
      {"0.25", "0.5", "c.yaml:5: materials[0]: "},
      {"[4, 3, 2]", "[4, 3.5, 2]", "mesh.generate.size[1]: must be a whole number"},
      {"steel", R"("steel\0")", "c.yaml:5: materials[0].name: this has a NUL"},
      {"sliding", "slidding", "Did you mean 'sliding'?"},
      {"2]}", "2}", "c.yaml:2: not valid YAML"},
      {"analysis", "---\nanalysis", "c.yaml:7: this is not part of the config above it"},
      {"[0.5, 1, 2]", "&a [*a]", "an alias stands inside its own anchor"},
      {", poisson: 0.25", "", "c.yaml:5: materials[0]: the key 'poisson' is missing"}};
  for (const auto& [from, to, message] : mistakes)
    EXPECT_THAT(refusal(replaced(block_config, from, to)), HasSubstr(message));
  EXPECT_THAT(refusal(""), HasSubstr("the key 'mesh' is missing"));
}

TEST(Config, RefusesKeysThatDoNotApplyOrContradict) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"analysis.boundary=mixed", "'boundary' does not apply to a test"},
      {"analysis.angle=1", "'angle' does not apply to a test of kind 'axial'"},
      {"analysis.force=1", "give 'strain' or 'force', not both"},
      {"analysis.direction=x", "Did you mean 'axis'?"},
      {"analysis.kind=shear", "sliding plates carry no load"},
      {"analysis.failure.critical_volume=2", "must be under 1"},
      {"analysis.failure.critical_strain=0.7", "For 0.7 %, write 0.007"},
      {"analysis.biot=true", "'biot' does not apply to a test"},
      {"analysis.upper={material: stel}", "Did you mean 'steel'?"},
      {"analysis.upper={material: steel, depth: 1}", "'depth' does not apply"},
      {"analysis={type: homogenization, periodic: x}", "'periodic' does not apply to homogenization"},
      {"analysis={type: homogenization, load: {strain: [1, 0, 0, 0, 0, 0], stress: [1, 0, 0, 0, 0, 0]}}",
       "xx needs either"},
      {"materials.0.shear=1", "'shear' does not apply"},
      {"materials.0.void=true", "does not apply to a void"},
      {"materials.0.range=[2, 1]", "no value lies between 2 and 1"},
      {"materials.1={labels: 2, name: steel, void: true}", "the name 'steel' is already taken at c.yaml:5"},
      {"mesh.file=a.tif", "give 'file' or 'generate', not both"},
      {"solver.tolerance=1e6", "--set solver.tolerance=1e6: solver.tolerance: must be under 1"},
      {"solver.tol=1e-3", "Did you mean 'tolerance'?"},
      {"solver.tolerance", "expected KEY=VALUE"},
      {"materials.7.young=1", "has 1 entries"},
      {"analysis.strain.x=1", "is a single value"},
      {"analysis.stran=null", "no such key to remove"}};
  for (const auto& [change, message] : mistakes)
    EXPECT_THAT(refusal(block_config, {change}), HasSubstr(message));
}

TEST(Config, SuggestsOnlyWhatIsNearOrUsual) {
  const std::vector<std::pair<std::string, std::string>> suggested{
      {"materials.0.E=1", "'young'?"},
      {"materials.0.nu=1", "'poisson'?"},
      {"materials.0.Poisson's ratio=1", "'poisson'?"},
      {"materials.0.G=1", "'shear'?"},
      {"materials.0.yuong=1", "'young'?"},
      {"analysis.kind=compression", "'axial'? A negative strain"},
      {"analysis.kind=tension", "'axial'?"},
      {"analysis.kind=Uniaxial", "'axial'?"},
      {"analysis.type=compression", "'test'?"},
      {"analysis.type=homogenisation", "'homogenization'?"},
      {"analysis.upper=zmax", "'z_max'?"},
      {"analysis.axis=Z", "'z'?"},
      {"mesh.voxel_size=1", "'spacing'?"},
      {"mesh.dtype=uint6", "'uint8' or 'uint16' or 'uint64'?"},
      {"solver.backend=gpu", "'cuda'?"},
      {"output.fields=vonMises", "'von_mises'?"}};
  for (const auto& [change, word] : suggested)
    EXPECT_THAT(refusal(block_config, {change}), HasSubstr("Did you mean " + word));
  for (const char* change :
       {"materials.0.colour=red", "materials.0.Q=1", "analysis.kind=buckling", "analysis.axis=w",
        "analysis.stress=1", "solver.E=1", "units=mm", "solver.backend=tpu"}) {
    EXPECT_THAT(refusal(block_config, {change}),
                testing::AllOf(HasSubstr(change), Not(HasSubstr("Did you mean"))));
  }
}

TEST(Config, ReadsAnyValidJsonAndKnowsItsLines) {
  const std::string json = replaced(R"({
  "mesh": {"generate": {"shape": "block", "size": [4, 3, 2]}, "spacing": [0.5, 1, 2]},
  "materials": [{"labels": 1, "name": "steel", "void": false, "young": 2E2, "poisson": 0.25}],
  "analysis"
  : {"type": "test", "ends": "sliding", "strain": -0.01
  }, "solver": null
})",
                                    "  ", "\t");
  const std::string clean = meaning(parse(block_config, {"materials.0.void=false"}).complete);
  EXPECT_EQ(meaning(parse(json).complete), clean);
  EXPECT_EQ(meaning(parse(replaced(json, "\n", "\r\n")).complete), clean);
  const std::string escaped = R"(\ud83e\uddb4 \u00e9\/)";
  EXPECT_EQ(parse(replaced(json, "steel", escaped)).problem.materials.at(0).name, "🦴 é/");
  EXPECT_EQ(parse(json, {"materials.0.name=\"" + escaped + '"'}).problem.materials.at(0).name, "🦴 é/");
  EXPECT_THAT(refusal(replaced(json, "-0.01", "0")), HasSubstr("c.yaml:5: analysis.strain: must not be 0"));
  EXPECT_THAT(refusal(replaced(json, "\"solver\"", "\"mesh\"")),
              HasSubstr("c.yaml:6: the key 'mesh' is repeated (first at c.yaml:2)"));
  EXPECT_THAT(refusal(replaced(json, "0.25}", "0.25")), HasSubstr("c.yaml:3: not valid YAML"));
}

TEST(Config, ExplainsAWindowsPath) {
  for (const char* path : {R"("C:\Users\me\a.tif")", R"("D:\scans\a.tif")", R"("new\table.tif")",
                           R"("x\0001.tif")", R"("a\Projects")", R"("a\New")", R"('C:\scans\a.tif')",
                           R"(scans\a.tif)", R"("scans\\a.tif")", "C:/scans/a.tif"}) {
    EXPECT_THAT(refusal(block_config + fmt::format("output:\n  directory: {}\n", path)),
                testing::AllOf(HasSubstr("c.yaml:11: "), HasSubstr("/ for each backslash")));
  }
}

TEST(Config, ExpandsAUsersNameToTheirHome) {
  const passwd* user = getpwuid(0);
  ASSERT_NE(user, nullptr);
  const std::filesystem::path home = user->pw_dir;
  EXPECT_EQ(parse(block_config, {fmt::format("mesh.mask=~{}/m.nii", user->pw_name)}).mesh.mask,
            home / "m.nii");
  EXPECT_EQ(parse(block_config, {"mesh.mask=~copy.nii"}).mesh.mask, "/data/~copy.nii");
  EXPECT_EQ(parse(block_config, {"mesh.mask=./~/m.nii"}).mesh.mask, "/data/./~/m.nii");
  EXPECT_THAT(refusal(block_config, {"output={directory: ~}"}), HasSubstr("home folder is ~/"));
}

TEST(Config, RefusesNestingAndAliasesWithoutEnd) {
  std::string aliases = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 30; ++i) aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(refusal(aliases), HasSubstr("aliases expand"));
  EXPECT_THAT(refusal(std::string(1000, '[')), HasSubstr("not valid YAML"));
  EXPECT_THAT(refusal(","), HasSubstr("c.yaml:1"));
}

TEST(Config, ADamagedConfigIsReadOrRefusedByName) {
  constexpr std::string_view marks = "{}[],:-#&*!|>'\"%<?.e0 \n\t\r\xff";
  std::mt19937 random(1);
  for (const std::filesystem::path& file : example_configs()) {
    const std::string clean = read_file(file);
    for (int trial = 0; trial < 150; ++trial) {
      std::string text = clean;
      for (int edit = 0; edit < 2; ++edit) {
        const std::size_t at = random() % text.size();
        const std::size_t erased = random() % 4;
        text.replace(at, erased, 1, marks[random() % marks.size()]);
      }
      EXPECT_THAT(refusal(text), testing::AnyOf("accepted", testing::StartsWith("c.yaml"))) << text;
    }
  }
}

}  // namespace
}  // namespace feconv
