// The command line, what is printed, and the exit codes.
#include "tests/app/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "app/config/sweep_block.hpp"
#include "kernels/runtime/device.hpp"

namespace feconv {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// The sanitizer reserves terabytes of addresses.
constexpr const char* memory_cap = sanitized ? ":" : "ulimit -v 2000000";

constexpr const char* raw_config = R"(mesh: {file: a.raw, size: [2, 2, 3]}
materials:
  - {labels: 0, void: true}
  - {labels: 1, young: 1, poisson: 0.3}
analysis: {type: test, strain: -0.01}
)";

TEST_F(Program, GivesABlocksClosedForm) {
  const Exit exit = solve(block_config);
  ASSERT_EQ(exit.code, 0) << exit.err;
  EXPECT_THAT(exit.out, AllOf(ContainsRegex("Force +-12\n"), ContainsRegex("Apparent modulus +200\n")));
  EXPECT_THAT(exit.err, AllOf(HasSubstr("0.5 x 1 x 2 (from the config)"), ContainsRegex("Back end +cpu"),
                              Not(HasSubstr("\r")), Not(HasSubstr("\033"))));
  EXPECT_THAT(listing(), ElementsAre("report.html", "slices.csv", "solution.vti", "summary.json"));

  const Json json = summary();
  EXPECT_EQ(json.at("format_version"), 1);
  EXPECT_EQ(json.at("converged"), true);
  EXPECT_EQ(json.at("backend"), "cpu");
  EXPECT_EQ(json.at("mesh").at("size"), Json({4, 3, 2}));
  EXPECT_EQ(json.at("mesh").at("spacing"), Json({0.5, 1, 2}));
  EXPECT_FALSE(json.contains("stiffness") || json.contains("validation"));
  const std::vector<std::pair<std::string, double>> expected{
      {"/mesh/solid_voxels", 24},
      {"/mesh/removed_voxels", 0},
      {"/materials/steel/volume_fraction", 1},
      {"/test/force", -12},
      {"/test/displacement", -0.04},
      {"/test/stiffness", 300},
      {"/test/failure_load", -8.4},
      {"/cases/0/mean_stress/2", -2},
      {"/cases/0/materials/steel/mean_strain/0", 0.0025},
      {"/cases/0/materials/steel/von_mises/percentiles/95", 2},
      {"/cases/0/materials/steel/load_share/upper", 1}};
  for (const auto& [key, value] : expected) {
    EXPECT_NEAR(json.at(Json::json_pointer(key)).get<double>(), value, 1e-3 * std::abs(value)) << key;
  }
}

TEST_F(Program, LeavesTheColumnsNotAskedForNull) {
  const Json json = solved(
      block_config, {"--set", "analysis={type: homogenization, cases: [zz]}", "--set", "validate=eigen"});
  EXPECT_NEAR(json.at("stiffness").at(0).at(2).get<double>(), 80, 1e-4);
  EXPECT_TRUE(json.at("stiffness").at(2).at(0).is_null());
  EXPECT_FALSE(json.contains("constants"));
  EXPECT_LT(json.at("validation").at("relative_error").get<double>(), 1e-3);
}

TEST_F(Program, TheSummarysConfigRunsAgainFromAnywhere) {
  write("Größe 1/a.raw", std::string(12, '\1'));
  write("Größe 1/my run.yaml", raw_config);
  const std::string name = R"(a "b" <c> & d)";
  ASSERT_EQ(call({"Größe 1/my run.yaml", "--set",
                  "materials.1={range: [1, .inf], young: value, poisson: 0.3, name: '" + name + "'}"})
                .code,
            0);
  const Json first = summary("my run-results");
  EXPECT_TRUE(first.at("materials").contains(name));
  EXPECT_EQ(first.at("config").at("solver").at("tolerance"), 1e-6);

  write("elsewhere/again.yaml", first.at("config").dump());
  std::filesystem::remove_all(path("my run-results"));
  ASSERT_EQ(call({"elsewhere/again.yaml"}).code, 0);
  EXPECT_EQ(summary("my run-results").at("config"), first.at("config"));
  EXPECT_EQ(summary("my run-results").at("cases"), first.at("cases"));
}

TEST_F(Program, ExpandsTheHomeFolderInEveryPath) {
  write("home/a.raw", std::string(12, '\1'));
  write("home/c.yaml", raw_config + std::string("output: {directory: ~/res}"));
  // A GPU's driver would keep its cache there.
  const std::string home = R"(export HOME="$PWD/home" CUDA_CACHE_DISABLE=1)";
  EXPECT_EQ(call({"~/c.yaml", "--set", "mesh.file=~/a.raw"}, home).code, 0);
  EXPECT_EQ(call({"~/c.yaml", "--output=~/other"}, home).code, 0);
  EXPECT_THAT(listing(""), ElementsAre("home"));
  EXPECT_THAT(listing("home"), ElementsAre("a.raw", "c.yaml", "other", "res"));
}

TEST_F(Program, LetsOnlyUtf8ReachTheReport) {
  const std::string latin = block_config + std::string(
                                               "# Gr\xf6\xdf"
                                               "e\n");
  EXPECT_THAT(solve(latin),
              testing::FieldsAre(2, "", HasSubstr("run.yaml:10: this line has bytes that are not UTF-8")));
  EXPECT_THAT(solve(block_config, {"--set", "materials.0.name=\xf6"}),
              testing::FieldsAre(2, "", HasSubstr("not UTF-8")));
  // As PowerShell saves text, and under a name from an old archive.
  std::string utf16 = "\xff\xfe";
  for (const char letter : latin) utf16 += {letter, '\0'};
  write("\xe9.yaml", utf16);
  ASSERT_EQ(call({"\xe9.yaml", "--output", "out"}).code, 0);
  const std::string page = read_file(path("out/report.html"));
  EXPECT_THAT(page, AllOf(HasSubstr("# Größe"), HasSubstr("\ufffd.yaml"), Not(HasSubstr("\xe9.yaml"))));
}

TEST_F(Program, KeepsItsColumnsApart) {
  const Exit exit = solve(block_config, {"--set", R"(analysis={type: static, conditions: [
      {name: the_lower_plate_of_the_rig, where: z_min, displacement: [0, 0, 0]},
      {name: top, where: z_max, force: [-2e-5, -3e-5, -4e-5]}, {name: side, where: x_min, displacement: [0, free, free]}]})"});
  EXPECT_THAT(exit.out,
              AllOf(ContainsRegex("Mean stress(  +-?[0-9][-.0-9e]*){6}\n"),
                    ContainsRegex("the_rig(  +-?[0-9][-.0-9e]*){3}\n"), Not(ContainsRegex("[0-9]-[0-9]"))));
}

TEST_F(Program, EveryExampleRunsAsItStands) {
  if (sanitized) GTEST_SKIP() << "the examples take minutes under AddressSanitizer";
  ASSERT_FALSE(example_configs().empty());
  for (const std::filesystem::path& config : example_configs()) {
    const Exit exit = call({config});
    ASSERT_EQ(exit.code, 0) << config << exit.err;
    const std::string folder = config.stem().string() + "-results";
    EXPECT_TRUE(listing(folder).contains(has_sweep(read_config_file(config)) ? "table.csv" : "summary.json"));
    EXPECT_THAT(exit.err, testing::Not(HasSubstr("warning:"))) << config;
  }
}

TEST_F(Program, AnswersHelpVersionAndWrongOptions) {
  EXPECT_THAT(call({"--help"}), testing::FieldsAre(0, HasSubstr("--backend"), ""));
  EXPECT_THAT(call({"--version"}), testing::FieldsAre(0, ContainsRegex("^feconv [0-9]+\\.[0-9]+"), ""));
  EXPECT_THAT(call({}), testing::FieldsAre(2, "", HasSubstr("--help")));
  EXPECT_THAT(call({"absent.yaml"}), testing::FieldsAre(2, "", HasSubstr("absent.yaml: No such file")));
  EXPECT_THAT(call({"."}), testing::FieldsAre(2, "", HasSubstr("Is a directory")));
  for (const Arguments& wrong :
       {Arguments{"--fast"}, {"--threads", "0"}, {"--backend", "gpu"}, {"second.yaml"}}) {
    EXPECT_THAT(solve(block_config, wrong), testing::FieldsAre(2, "", HasSubstr(wrong[0])));
  }
}

TEST_F(Program, ObeysQuietAndThreads) {
  EXPECT_THAT(solve(block_config, {"--quiet", "--threads", "3", "--set", "mesh.refine=4"}),
              testing::FieldsAre(0, HasSubstr("Force"), ""));
  EXPECT_THAT(summary().at("device").get<std::string>(), HasSubstr("3 threads"));
}

TEST_F(Program, DrawsABarOnATerminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  ASSERT_TRUE(terminal >= 0 && unlockpt(terminal) == 0);
  EXPECT_EQ(solve(block_config, {}, fmt::format("exec 2>{}", ptsname(terminal))).code, 0);
  std::string shown(4096, '\0');
  EXPECT_GT(read(terminal, shown.data(), shown.size()), 0);
  close(terminal);
  EXPECT_THAT(shown, ContainsRegex("\\[[#.]+\\] solution: iteration [0-9]+, residual .* left"));
}

TEST_F(Program, ChecksWithoutSolvingOrWriting) {
  write("a.raw", std::string("\0\0\0\1\1\1\1\1\1\1\1\1", 12));
  const Exit values = solve("mesh: {file: a.raw, size: [2, 2, 3]}", {"--check"});
  EXPECT_THAT(values, testing::FieldsAre(
                          0, AllOf(ContainsRegex(" 0 +3 +25.000 %"), ContainsRegex(" 1 +9 +75.000 %")), ""));
  const Exit full = solve(raw_config, {"--check"});
  EXPECT_EQ(full.code, 0);
  EXPECT_THAT(full.out, AllOf(HasSubstr("2 x 2 x 3 voxels"), ContainsRegex("label_1 +9 +75.000 %"),
                              ContainsRegex("Memory needed +[0-9]"), ContainsRegex("Disk needed +[0-9]")));
  EXPECT_THAT(listing(""), ElementsAre("a.raw", "run.yaml"));
}

TEST_F(Program, WritesResultsThatDidNotConvergeAndSaysSo) {
  const Exit exit = solve(block_config, {"--set", "solver={preconditioner: none, max_iterations: 2}"});
  EXPECT_THAT(exit, testing::FieldsAre(3, HasSubstr("NOT CONVERGED"), HasSubstr("max_iterations")));
  EXPECT_EQ(summary().at("converged"), false);
  EXPECT_THAT(listing(), testing::Contains("solution.vti"));
}

TEST_F(Program, SaysThatAGpuThatWasAskedForIsMissing) {
  EXPECT_THAT(solve(block_config, {"--backend", "cuda"}, "export CUDA_VISIBLE_DEVICES="),
              testing::FieldsAre(4, "", HasSubstr("cpu back end")));
  EXPECT_EQ(solved(block_config, {"--backend", "auto"}).at("backend"),
            Device::cuda_available() ? "cuda" : "cpu");
}

TEST_F(Program, SaysWhyItChoseTheCpuItself) {
  const Exit exit = solve(block_config, {"--backend", "auto"}, "export CUDA_VISIBLE_DEVICES=");
  const auto reason = summary().at("backend_reason").get<std::string>();
  EXPECT_THAT(reason, ContainsRegex("driver|no CUDA back end"));
  EXPECT_THAT(exit.err, AllOf(ContainsRegex("Back end +cpu"), HasSubstr(reason)));
  EXPECT_FALSE(solved(block_config, {"--backend", "cpu"}).contains("backend_reason"));
}

TEST_F(Program, FailsWellAndWritesNothing) {
  struct Failure {
    std::string image;
    std::string change;
    int code;
    std::string pattern;
  };
  const std::string solid(12, '\1');
  const std::string with_static = "analysis={type: static, conditions: [";
  const std::vector<Failure> failures{
      {"\1\1\1\1\1\1\1\7\7\7\7\7", "", 2, "value 7 .5 voxels"},
      {solid, "materials.0.labels=[0, 1]", 2, "run.yaml:4"},
      {std::string(48, '\xff'), "mesh.dtype=float32", 2, "NaN"},
      {std::string(12, '\0'), "", 2, "void"},
      {solid, "materials.1.poisson=0.6", 2, "run.yaml:4.*0\\.6"},
      {solid, "materials.1.poisson=0,3", 2, "decimal comma"},
      {solid, "materials=[]", 2, "--check"},
      {solid,
       with_static + "{name: a, where: z_min, displacement: [0, 0, 0]}, {name: b, where: x_min, "
                     "displacement: [0, 0, 1]}]}",
       2, "'a'.*'b'|'b'.*'a'"},
      {std::string(8, '\1') + std::string(4, '\0'),
       with_static + "{where: z_min, displacement: [0, 0, 0]}, {where: z_max, force: [0, 0, 1]}]}", 2,
       "z_max.*no solid"},
      {solid,
       with_static + "{where: z_min, displacement: [free, free, 0]}, {where: z_max, force: [1, 0, 0]}]}", 2,
       "resist"},
      {std::string(11, '\1'), "", 2, "11 .*12|12 .*11"},
      {"", "", 2, "a\\.raw"},
      {solid, "mesh.size=[3000, 3000, 3000]", 2, "a\\.raw"},
      {solid, "mesh.file=absent.tif", 2, "absent\\.tif"},
      {solid, "mesh={generate: {shape: block, size: 20000}}", 4, "[0-9] TB.*[0-9] [MGT]B"},
      {solid, "mesh.refine=10000", 4, "[0-9] TB.*[0-9] [MGT]B"}};
  for (const Failure& failure : failures) {
    write("a.raw", failure.image);
    const Arguments change = failure.change.empty() ? Arguments{} : Arguments{"--set", failure.change};
    EXPECT_THAT(solve(raw_config, change, memory_cap),
                testing::FieldsAre(failure.code, "", ContainsRegex(failure.pattern)))
        << failure.change;
    EXPECT_THAT(listing(""), ElementsAre("a.raw", "run.yaml"));
  }
}

TEST_F(Program, RefusesASolveThatWouldPassTheMemoryCap) {
  if (sanitized) GTEST_SKIP() << "no memory cap under AddressSanitizer";
  EXPECT_THAT(solve(block_config, {"--set", "mesh.generate.size=350"}, memory_cap),
              testing::FieldsAre(4, "", ContainsRegex("[0-9] GB.*[0-9] [MG]B")));
  EXPECT_THAT(listing(""), ElementsAre("run.yaml"));
}

}  // namespace
}  // namespace feconv
