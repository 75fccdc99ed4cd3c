// Sweeps, through the program and with ranks as threads.
#include "app/sweep/sweep.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>

#include "tests/app/program.hpp"
#include "tests/app/read_back.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

/// Bars of 4 x 1 x 2 voxels between sliding plates. Each has a mask that leaves it 1 to 4 wide.
constexpr const char* cohort_config = R"(mesh: {size: [4, 1, 2]}
materials:
  - {labels: 2, name: callus, young: 10, poisson: 0}
  - {labels: 1, name: bone, young: 100, poisson: 0}
analysis: {type: test, strain: -0.01}
sweep:
  together: {mesh.file: scans/*.raw, mesh.mask: masks/*_mask.raw}
)";

class Sweeps : public Program {
 protected:
  Sweeps() {
    for (const char* folder : {"scans", "masks"}) std::filesystem::create_directory(path(folder));
  }

  void add_scan(const std::string& name, int width, char label = 1) const {
    const std::string row = std::string(width, '\1') + std::string(4 - width, '\0');
    write("scans/" + name + ".raw", std::string(8, label));
    write("masks/" + name + "_mask.raw", row + row);
  }

  [[nodiscard]] std::vector<std::string> column(const std::string& name) const {
    std::vector<std::string> cells;
    for (const CsvRow& row : read_csv(path("out/table.csv"))) cells.push_back(row.at(name));
    return cells;
  }

  [[nodiscard]] std::vector<double> numbers(const std::string& name) const {
    std::vector<double> found;
    for (const std::string& cell : column(name)) found.push_back(cell.empty() ? -1 : std::stod(cell));
    return found;
  }

  /// The names of the runs that a sweep solved, and did not find done.
  [[nodiscard]] std::vector<std::string> solved_runs(const std::string& config,
                                                     const Arguments& more = {}) const {
    std::istringstream lines(solve(config, more).err);
    std::vector<std::string> names;
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with(": ok"))
        names.push_back(line.substr(line.find("] ") + 2, line.rfind(':') - line.find("] ") - 2));
    }
    return names;
  }
};

auto near_each(const std::vector<double>& expected) {
  return testing::Pointwise(testing::DoubleNear(1e-3), expected);
}

TEST_F(Sweeps, TwentyScansWithTheirMasksGiveOneTable) {
  std::vector<double> expected;
  for (int k = 1; k <= 20; ++k) {
    add_scan(fmt::format("s{}", k), 1 + k % 4);
    for (const double young : {100, 300}) expected.push_back(young * (1 + k % 4) / 2);
  }
  const Exit exit = solve(cohort_config + std::string("  materials.bone.young: [100, 300]\n"));
  ASSERT_EQ(exit.code, 0) << exit;
  EXPECT_THAT(numbers("test.stiffness"), near_each(expected));
  EXPECT_THAT(exit.err, HasSubstr("[40/40] file=s20_young=300: ok"));
  const CsvRow row = read_csv(path("out/table.csv")).at(3);
  EXPECT_EQ(
      std::tuple(row.at("mesh.file"), row.at("mesh.mask"), row.at("materials.bone.young"), row.at("status")),
      std::tuple("scans/s2.raw", "masks/s2_mask.raw", "300", "ok"));
  const Json own = summary("out/" + row.at("folder"));
  EXPECT_EQ(own.at("test").at("stiffness").get<double>(), std::stod(row.at("test.stiffness")));
  EXPECT_FALSE(own.at("config").contains("sweep"));
  EXPECT_THAT(read_file(path("out/report.html")),
              testing::AllOf(HasSubstr("Against mesh.file"), HasSubstr("Against materials.bone.young"),
                             HasSubstr("<polyline")));
}

TEST_F(Sweeps, ALatticeOverTenDensitiesAndARockOverFiveCrops) {
  ASSERT_EQ(solve(R"(mesh: {generate: {shape: gyroid, size: 8}}
materials: [{labels: 0, void: true}, {labels: 1, young: 1, poisson: 0.3}]
analysis: {type: homogenization}
output: {fields: []}
sweep: {mesh.generate.volume_fraction: [0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65]})")
                .code,
            0);
  EXPECT_THAT(numbers("materials.label_1.volume_fraction"),
              near_each(numbers("mesh.generate.volume_fraction")));
  EXPECT_TRUE(std::ranges::is_sorted(numbers("stiffness.0.0")));

  // Layers in series, of which each crop takes another two.
  write("rock.raw", "\1\2\3\4\5\6");
  ASSERT_EQ(solve(R"(mesh: {file: rock.raw, size: [1, 1, 6], crop: {size: [1, 1, 2]}}
materials: [{above: 0, young: value, poisson: 0}]
analysis: {type: homogenization, cases: zz}
sweep: {mesh.crop.from: [[0, 0, 0], [0, 0, 1], [0, 0, 2], [0, 0, 3], [0, 0, 4]]})")
                .code,
            0);
  EXPECT_THAT(numbers("stiffness.2.2"), near_each({4.0 / 3, 12.0 / 5, 24.0 / 7, 40.0 / 9, 60.0 / 11}));
  EXPECT_EQ(column("mesh.crop.from").back(), "[0, 0, 4]");
}

TEST_F(Sweeps, OneBadScanStopsNoOtherAndAMissingMaterialLeavesEmptyCells) {
  add_scan("a", 4);
  add_scan("b", 4);
  add_scan("c", 2, 2);
  write("scans/b.raw", "short");
  EXPECT_THAT(solve(cohort_config, {"--check"}),
              FieldsAre(2, HasSubstr("file=c: 4 x 1 x 2 voxels"), HasSubstr("error: file=b")));
  EXPECT_FALSE(listing("").contains("out"));
  EXPECT_THAT(solve(cohort_config),
              FieldsAre(2, HasSubstr("Stiffness"), HasSubstr("1 of the 3 runs failed")));
  EXPECT_THAT(column("status"), ElementsAre("ok", HasSubstr("b.raw"), "ok"));
  EXPECT_THAT(column("cases.0.materials.bone.voxels"), ElementsAre("8", "", ""));
  EXPECT_THAT(column("cases.0.materials.callus.voxels"), ElementsAre("", "", "4"));
  EXPECT_THAT(listing(), ElementsAre("file=a", "file=c", "report.html", "table.csv"));
}

TEST_F(Sweeps, ARunThatDoesNotConvergeHasNoNumbers) {
  const std::string config = block_config + std::string("sweep: {solver.max_iterations: [1, 500]}\n");
  const Arguments hard{"--set", "solver.preconditioner=none", "--set", "analysis.ends=bonded"};
  for (int time = 0; time < 2; ++time) EXPECT_EQ(solve(config, hard).code, 3);
  EXPECT_THAT(column("status"), ElementsAre(HasSubstr("did not converge"), "ok"));
  EXPECT_THAT(column("test.force"), ElementsAre("", Not("")));
}

TEST_F(Sweeps, RunAgainItDoesOnlyWhatIsMissingOrChanged) {
  for (const char* name : {"a", "b", "c", "d"}) add_scan(name, 4);
  EXPECT_EQ(solved_runs(cohort_config).size(), 4);
  const std::string table = read_file(path("out/table.csv"));
  EXPECT_THAT(solved_runs(cohort_config + std::string("# a remark"), {"--set", "materials.bone.young=1e2"}),
              testing::IsEmpty());
  EXPECT_EQ(read_file(path("out/table.csv")), table);

  add_scan("a2", 3);
  EXPECT_THAT(solved_runs(cohort_config), ElementsAre("file=a2"));
  EXPECT_FALSE(listing().contains("earlier"));
  // Of the same length and the same age as before.
  const auto written = std::filesystem::last_write_time(path("masks/b_mask.raw"));
  add_scan("b", 1);
  std::filesystem::last_write_time(path("masks/b_mask.raw"), written);
  std::filesystem::remove(path("out/file=d/solution.vti"));
  EXPECT_THAT(solved_runs(cohort_config), ElementsAre("file=b", "file=d"));
  EXPECT_THAT(numbers("test.stiffness"), near_each({200, 150, 50, 200, 200}));
  EXPECT_THAT(listing("out/earlier/1"), ElementsAre("report.html", "table.csv"));
  EXPECT_EQ(solved_runs(cohort_config, {"--set", "materials.bone.poisson=0.1"}).size(), 5);
  // An emptied file does not pass for a result.
  write("out/file=c/solution.vti", "");
  EXPECT_THAT(solve(cohort_config, {"--set", "materials.bone.poisson=0.1"}),
              FieldsAre(2, testing::_, HasSubstr("feconv did not write it")));
}

TEST_F(Sweeps, KeepASingleRunsResultsAndAUsersOwnTable) {
  add_scan("a", 4);
  ASSERT_EQ(solve(block_config).code, 0);
  EXPECT_THAT(solve(cohort_config), FieldsAre(0, testing::_, HasSubstr("earlier/1")));
  EXPECT_TRUE(listing("out/earlier/1").contains("summary.json"));
  write("out/table.csv", "my notes");
  EXPECT_THAT(solve(cohort_config), FieldsAre(2, "", HasSubstr("feconv did not write it")));
  EXPECT_EQ(read_file(path("out/table.csv")), "my notes");
}

TEST_F(Sweeps, EveryConfigIsCheckedBeforeTheFirstRun) {
  add_scan("a", 4);
  add_scan("b", 4);
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"materials.bone.poisson: [0.3, 0.7]", "in the run file=a_poisson=0.7: run.yaml:4"},
      {"materials.bone.yung: [1, 2]", "Did you mean 'young'"},
      {"materials.bone.young: [1, 1]", "listed twice"},
      {"materials.bone.young: []", "at least one value"},
      {"mesh.regions: absent/*.raw", "no file matches"},
      {"mesh.file: [a.raw]", "swept twice"},
      {"materials.bone.young: [1, 2]\n  materials.1.young: [3]", "a later key of the sweep replaces"},
      {"analysis.axis: [x, y]\n  analysis: [{type: test, strain: 1}]", "a later key of the sweep replaces"},
      {"solver: {tolerance: [1e-3]}", "with dots"},
      {"output.directory: [a, b]", "cannot be swept"},
      {fmt::format("analysis.strain: [{0}]\n  mesh.spacing: [{0}]", fmt::join(std::vector(80, 1), ", ")),
       "12800 runs"}};
  for (const auto& [line, words] : mistakes)
    EXPECT_THAT(solve(cohort_config + ("  " + line)), FieldsAre(2, "", HasSubstr(words))) << line;
  EXPECT_THAT(solve(cohort_config, {"--set", "mesh.file=a.raw"}).err, HasSubstr("--set sweep=null"));
  // As many masks as scans, but not theirs.
  std::filesystem::rename(path("masks/a_mask.raw"), path("masks/c_mask.raw"));
  EXPECT_THAT(solve(cohort_config), FieldsAre(2, "", HasSubstr("only one of the patterns finds a, c")));
  EXPECT_FALSE(listing("").contains("out"));
}

TEST_F(Sweeps, FilesPairByTheirNumbersWhateverSurroundsThem) {
  for (const std::string number : {"2", "10", "11"}) {
    add_scan("s" + number, 4);
    std::filesystem::rename(path("masks/s" + number + "_mask.raw"), path("masks/p0" + number + "_mask.raw"));
  }
  std::filesystem::rename(path("masks/p02_mask.raw"), path("masks/p002_mask.raw"));
  EXPECT_EQ(solve(cohort_config).code, 0);
  std::filesystem::rename(path("masks/p002_mask.raw"), path("masks/p012_mask.raw"));
  EXPECT_THAT(solve(cohort_config), FieldsAre(2, "", HasSubstr("p010 would go with s2")));
}

TEST_F(Sweeps, TextStaysText) {
  const std::vector<std::string> names{"=1+1", "007", "a,\"b\"", "<b>é"};
  for (const std::string& name : names) write(name, std::string(8, '\1'));
  ASSERT_EQ(solve(cohort_config, {"--set", "sweep=" + Json{{"mesh.file", names}}.dump(), "--set",
                                  "materials.bone.name='@x'"})
                .code,
            0);
  EXPECT_THAT(column("mesh.file"), ElementsAre("'=1+1", "'007", "a,\"b\"", "<b>é"));
  EXPECT_THAT(column("test.force"), testing::Each(testing::StartsWith("-")));
  EXPECT_THAT(read_file(path("out/file=007/slices.csv")), HasSubstr(",'@x.area,"));
  EXPECT_THAT(read_file(path("out/report.html")), Not(HasSubstr("<b>é")));
}

TEST_F(Sweeps, AnInterruptedOneKeepsTheRunsThatAreDone) {
  const std::string config =
      block_config + std::string("solver: {preconditioner: none}\nsweep: {mesh.refine: [1, 2, 40]}\n");
  write("run.yaml", config);
  const pid_t process = start({"run.yaml", "--output", "out", "--backend", "cpu", "--threads", "1"});
  ASSERT_TRUE(prints("[2/3]"));
  ASSERT_EQ(kill(process, SIGINT), 0);
  EXPECT_EQ(wait(process).code, 130);
  EXPECT_THAT(listing(), ElementsAre("refine=1", "refine=2"));
  EXPECT_THAT(solved_runs(config, {"--set", "sweep={mesh.refine: [1, 2, 3]}"}), ElementsAre("refine=3"));
}

TEST_F(Sweeps, RanksShareOutTheRuns) {
  for (int k = 1; k <= 4; ++k) add_scan(std::to_string(k), k);
  write("scans/2.raw", "short");
  const ConfigInput input{.text = cohort_config, .folder = path(""), .backend = "cpu", .output = path("out")};
  // More ranks than a scan has layers.
  on_ranks(
      3, [&](const Communicator& ranks) { EXPECT_EQ(sweep(input, {}, ranks).code, ExitCode::wrong_input); });
  EXPECT_THAT(numbers("test.stiffness"), near_each({50, -1, 150, 200}));
}

}  // namespace
}  // namespace feconv
