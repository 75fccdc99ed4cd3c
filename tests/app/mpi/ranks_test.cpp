// Runs across ranks, compared with plain ones: through the real launcher, and with ranks as threads.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sched.h>

#include <csignal>
#include <random>

#include "app/run.hpp"
#include "kernels/errors.hpp"
#include "tests/app/program.hpp"
#include "tests/app/read_back.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

constexpr const char* porous_config = R"(mesh: {file: a.raw, size: [5, 4, 9], spacing: [0.5, 1, 0.7]}
materials:
  - {labels: 0, void: true}
  - {labels: 1, young: 10, poisson: 0.3}
  - {labels: 2, young: 70, poisson: 0.2}
analysis: {type: test, strain: -0.01, upper: {surface: z_max, depth: 4}}
solver: {backend: cpu, precision: double, tolerance: 1e-11}
output: {fields: [displacement, reaction, strain, stress, von_mises], hdf5: true}
)";

/// The lowest three layers have no void and the highest three nothing else, so some slabs are of each kind.
std::string porous_voxels() {
  std::mt19937 random(8);
  std::string voxels(180, '\0');
  for (int i = 0; i < 120; ++i)
    voxels[i] = static_cast<char>(i >= 60 && random() % 6 == 0 ? 0 : 1 + random() % 2);
  return voxels;
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// But for what tells how the run went.
void expect_same_summary(const Json& summary, const Json& plain) {
  const Json found = summary.flatten();
  const Json expected = plain.flatten();
  EXPECT_EQ(found.size(), expected.size());
  for (const auto& [key, value] : expected.items()) {
    if (testing::Value(key, testing::ContainsRegex("^/(ranks|device|seconds|memory)|iterations|directory")))
      continue;
    if (value.is_number_float()) {
      EXPECT_NEAR(found.at(key).get<double>(), value.get<double>(),
                  1e-6 * (1e-2 + std::abs(value.get<double>())))
          << key;
    } else {
      EXPECT_EQ(found.at(key), value) << key;
    }
  }
}

void expect_same_array(const StoredArray& array, const StoredArray& plain) {
  EXPECT_THAT(array, FieldsAre(testing::Pointwise(testing::DoubleNear(1e-7), plain.values), plain.value_bytes,
                               plain.nodal, plain.component_names, plain.extents, plain.compressed));
}

class Shared : public Program {
 protected:
  Shared() { write("a.raw", porous_voxels()); }

  /// Of one case, in out/ and in plain/.
  void expect_same_fields(const std::string& name) const {
    const StoredGrid grid = read_result_vti(path("out/" + name + ".pvti"));
    const StoredGrid plain = read_result_vti(path("plain/" + name + ".vti"));
    EXPECT_THAT(grid, FieldsAre(plain.nodes, plain.spacing, plain.origin, plain.far_corner,
                                testing::SizeIs(plain.arrays.size()), plain.active, plain.visible));
    for (const auto& [key, array] : plain.arrays) {
      SCOPED_TRACE(key);
      expect_same_array(grid.arrays.at(key), array);
      std::string dataset = key == "label" ? key : fmt::format("{}/{}", name, key);
      if (key == "vtkGhostType") dataset = "solid";
      expect_same_array(read_result_array(path("out/results.h5"), dataset),
                        read_result_array(path("plain/results.h5"), dataset));
    }
  }

  void solve_on_threads(int count, const std::string& output, const Arguments& overrides = {}) const {
    const ConfigInput input{
        .text = porous_config, .folder = path(""), .overrides = overrides, .output = path(output)};
    on_ranks(count, [&](const Communicator& ranks) { run(input, {}, {}, ranks); });
  }

  /// The report's slices, of the image and of the stress.
  [[nodiscard]] std::string slices(const std::string& output) const {
    const std::string page = read_file(path(output) / "report.html");
    const std::size_t start = page.find("<h3>Image value");
    return page.substr(start, page.find("</section>", start) - start);
  }
};

TEST_F(Shared, ATurnedImageGetsAFileThatKeepsItsDirection) {
  write("a.mhd",
        "NDims = 3\nDimSize = 5 4 9\nElementType = MET_UCHAR\nOffset = 10 0 0\nTransformMatrix = -1 0 0 0 1 "
        "0 0 0 1\nElementDataFile = a.raw\n");
  solve_on_threads(2, "out", {"mesh={file: a.mhd}"});
  EXPECT_THAT(read_vtm_bounds(path("out/solution.vtm")), ElementsAre(5.5, 10.5, -0.5, 3.5, -0.5, 8.5));
  // It is one of the results, and is replaced with them.
  solve_on_threads(1, "out", {"mesh={file: a.mhd}"});
  EXPECT_FALSE(std::filesystem::exists(path("out/solution.vtm")) ||
               std::filesystem::exists(path("out/earlier")));
}

TEST_F(Shared, SlabsAreCutByTheirSolid) {
  // Two full layers, and a thin post through the other seven. So much void is compressed too.
  std::string voxels(180, '\0');
  for (int i = 0; i < 180; ++i) voxels[i] = i < 40 || i % 20 == 6 ? '\1' : '\0';
  write("a.raw", voxels);
  solve_on_threads(1, "plain");
  solve_on_threads(2, "out");
  EXPECT_THAT(read_file(path("out/solution.pvti")), HasSubstr(R"(Extent="0 5 0 4 1 9")"));
  expect_same_fields("solution");
}

TEST_F(Shared, FilesHoldWhatOneRanksDo) {
  solve_on_threads(1, "plain");
  // With nine, each has one layer.
  for (const int count : {2, 3, 9}) {
    SCOPED_TRACE(count);
    solve_on_threads(count, "out");
    expect_same_fields("solution");
    EXPECT_EQ(slices("out"), slices("plain"));
    EXPECT_EQ(read_result_text(path("out/results.h5"), "summary"), read_file(path("out/summary.json")));
  }
}

TEST_F(Shared, AChangeInAnyRanksSlabIsAnotherImage) {
  solve_on_threads(3, "out");
  std::string voxels = porous_voxels();
  voxels[100] = static_cast<char>(voxels[100] == 1 ? 2 : 1);
  write("a.raw", voxels);
  std::filesystem::copy_file(path("out/solution.pvti"), path("out/kept.pvti"));
  solve_on_threads(2, "out");
  EXPECT_THAT(summary().at("warnings").dump(), HasSubstr("another image"));
  // The copy and the one that was moved both have their pieces.
  for (const char* file : {"out/kept.pvti", "out/earlier/1/solution.pvti"})
    EXPECT_THAT(read_result_vti(path(file)).nodes, ElementsAre(6, 5, 10));
}

TEST_F(Shared, PiecesKeepTheImagesTypeAndPlace) {
  write("a.raw", std::string(1440, '\1'));
  for (const std::string type : {"CHAR", "USHORT", "INT", "FLOAT", "DOUBLE"}) {
    SCOPED_TRACE(type);
    write("a.mhd", "NDims = 3\nDimSize = 2 2 3\nOffset = 0.1 -20 3e-7\nHeaderSize = -1\nElementType = MET_" +
                       type + "\nElementDataFile = a.raw\n");
    const Arguments changes{"mesh={file: a.mhd}", "materials=[{range: [0, .inf], young: 1, poisson: 0}]"};
    solve_on_threads(1, "plain", changes);
    solve_on_threads(2, "out", changes);
    expect_same_fields("solution");
  }
}

TEST_F(Shared, ARerunLeavesNoStalePieceAndKeepsTheUsersFiles) {
  const Arguments plainly{"output.hdf5=false"};
  solve_on_threads(1, "out", plainly);
  std::filesystem::copy_file(path("out/solution.vti"), path("out/solution_0.vti"));
  write("out/xx.piece-0-of-2.vti", "mine");
  solve_on_threads(3, "out", plainly);
  solve_on_threads(2, "out", plainly);
  EXPECT_THAT(listing(), ElementsAre("report.html", "slices.csv", "solution.piece-0-of-2.vti",
                                     "solution.piece-1-of-2.vti", "solution.pvti", "solution_0.vti",
                                     "summary.json", "xx.piece-0-of-2.vti"));

  std::filesystem::rename(path("out/solution.pvti"), path("out/kept.pvti"));
  EXPECT_THAT([&] { solve_on_threads(2, "out", plainly); },
              testing::ThrowsMessage<InputError>(HasSubstr("a piece of kept.pvti")));
  solve_on_threads(1, "out", plainly);
  EXPECT_EQ(read_result_vti(path("out/kept.pvti")).visible,
            read_result_vti(path("out/solution.vti")).visible);
  std::filesystem::remove(path("out/kept.pvti"));
  solve_on_threads(1, "out", plainly);
  EXPECT_THAT(listing(), ElementsAre("report.html", "slices.csv", "solution.vti", "solution_0.vti",
                                     "summary.json", "xx.piece-0-of-2.vti"));
}

TEST_F(Shared, ProcessesThatNoMpiConnectsAreRefused) {
  const std::string srun = "export SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0";
  EXPECT_THAT(solve(block_config, {}, srun),
              FieldsAre(2, "", HasSubstr("2 processes were started together")));
  EXPECT_THAT(listing(""), ElementsAre("a.raw", "run.yaml"));
  EXPECT_EQ(solve(block_config, {}, srun + " FECONV_MPI=off").code, 0);
  EXPECT_EQ(solve(block_config, {}, "export SLURM_JOB_ID=1 SLURM_NTASKS=2 SLURM_PROCID=0").code, 0);
}

class Launched : public Shared {
 protected:
  void SetUp() override {
    if (std::string_view(FECONV_MPIEXEC).empty()) GTEST_SKIP() << "this build has no MPI";
  }

  /// `prelude` is for each rank's shell, which has $rank.
  void use_ranks(int count, const std::string& prelude = ":") {
    // Open MPI must be told to run as root and on few cores, and it leaks. The last two make it start and end
    // sooner.
    launch_with({"env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                 "OMPI_MCA_rmaps_base_oversubscribe=1",
                 "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", "OMPI_MCA_mpi_yield_when_idle=1",
                 "ASAN_OPTIONS=detect_leaks=0", "OMPI_MCA_pml=ob1",
                 fmt::format("OMPI_MCA_odls_base_sigkill_timeout={}", patient ? 1 : 0), FECONV_MPIEXEC, "-n",
                 std::to_string(count), "sh", "-c",
                 fmt::format(R"(rank=${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}; {}; exec "$0" "$@")", prelude)});
  }

  static void expect_one_error(const Exit& exit, int code, const std::string& cause) {
    EXPECT_THAT(exit, FieldsAre(code, "", HasSubstr(cause)));
    EXPECT_EQ(occurrences(exit.err, "error: ") + occurrences(exit.err, "Interrupted"), 1) << exit;
  }

  /// Whether the launcher gives ranks the usual second between SIGTERM and SIGKILL.
  bool patient = false;
};

TEST_F(Launched, EachAnalysisGivesAPlainRunsResults) {
  const std::vector<std::pair<std::string, std::string>> analyses{
      {"solution", "analysis.kind=axial"},
      {"xx", "analysis={type: homogenization, cases: [xx, xy]}"},
      {"solution",
       "analysis={type: static, body_force: [0.001, 0, -0.01], conditions: [{where: x_min, displacement: [0, "
       "0, "
       "0]}, {where: y_max, force: [0, 0.1, 0]}]}"}};
  for (const auto& [name, analysis] : analyses) {
    for (const char* output : {"plain", "out"}) std::filesystem::remove_all(path(output));
    use_ranks(1);
    ASSERT_THAT(solve(porous_config, {"--set", analysis, "--output", "plain"}),
                testing::Field(&Exit::code, 0));
    for (const int count : {2, 3, 4}) {
      SCOPED_TRACE(fmt::format("{} on {} ranks", analysis, count));
      use_ranks(count);
      const Exit exit = solve(porous_config, {"--set", analysis});
      ASSERT_EQ(exit.code, 0) << exit;
      EXPECT_EQ(occurrences(exit.out, "Iterations"), 1);
      EXPECT_EQ(occurrences(exit.err, "Back end"), 1);
      EXPECT_EQ(summary().at("ranks"), count);
      expect_same_summary(summary(), summary("plain"));
      expect_same_fields(name);
    }
  }
}

TEST_F(Launched, AnswersOnce) {
  const Exit plain = solve("mesh: {file: a.raw, size: [5, 4, 9]}", {"--check"});
  const Exit version = call({"--version"});
  use_ranks(3);
  EXPECT_THAT(call({"run.yaml", "--check"}), FieldsAre(0, plain.out, ""));
  EXPECT_THAT(call({"--version"}), FieldsAre(0, version.out, ""));
}

TEST_F(Launched, RanksShareOutTheirCores) {
  cpu_set_t cores;
  ASSERT_EQ(sched_getaffinity(0, sizeof(cores), &cores), 0);
  // More than two are not bound to a core each.
  use_ranks(3, "unset OMP_NUM_THREADS");
  const int threads = std::stoi(solved(porous_config).at("device").get<std::string>());
  EXPECT_LE(threads, std::max(1, CPU_COUNT(&cores) / 3));
}

TEST_F(Launched, ResultsThatDidNotConvergeAreWrittenInFull) {
  use_ranks(3);
  const Exit exit = solve(porous_config, {"--set", "solver={preconditioner: none, max_iterations: 2}"});
  EXPECT_THAT(exit, FieldsAre(3, HasSubstr("NOT CONVERGED"), HasSubstr("max_iterations")));
  EXPECT_EQ(occurrences(exit.err, "error: "), 1);
  EXPECT_THAT(read_result_vti(path("out/solution.pvti")).nodes, ElementsAre(6, 5, 10));
}

TEST_F(Launched, AnErrorOnAnyRanksEndsAllWithOneMessage) {
  use_ranks(3);
  expect_one_error(solve(block_config), 2, "3 ranks");
  use_ranks(4, "[ $rank -lt 2 ] || set -- absent.yaml");
  expect_one_error(solve(porous_config), 2, "absent.yaml");
  use_ranks(2, R"([ $rank = 0 ] || set -- "$@" --set mesh.refine=2)");
  expect_one_error(solve(porous_config), 2, "differ");
  EXPECT_THAT(listing(""), ElementsAre("a.raw", "run.yaml"));
}

TEST_F(Launched, AWriteThatFailsOnOneRankLeavesTheFolderAsItWas) {
  const Json before = solved(block_config);
  // 6 MB leave room for MPI's shared memory, but not for a piece.
  use_ranks(2, "[ $rank = 0 ] || ulimit -f 12000");
  for (const char* output : {"out", "new/out"}) {
    const Exit exit = solve(
        porous_config, {"--output", output, "--set", "mesh={generate: {shape: block, size: 48}}", "--set",
                        "analysis={type: homogenization, cases: xx}", "--set", "output.hdf5=false"});
    expect_one_error(exit, 4, "xx.piece-1-of-2.vti: File too large");
  }
  EXPECT_EQ(summary(), before);
  EXPECT_THAT(listing(), ElementsAre("report.html", "slices.csv", "solution.vti", "summary.json"));
  EXPECT_THAT(listing(""), ElementsAre("a.raw", "out", "run.yaml"));
}

TEST_F(Launched, CtrlCLeavesNothingBehind) {
  write("run.yaml", block_config);
  patient = true;
  use_ranks(2);
  const pid_t process =
      start({"run.yaml", "--backend", "cpu", "--set", "mesh.generate.size=[2, 2, 20000]", "--set",
             "solver={preconditioner: none, tolerance: 1e-12, max_iterations: 1e6}"});
  EXPECT_TRUE(prints("iteration"));
  ASSERT_EQ(kill(process, SIGINT), 0);
  EXPECT_THAT(wait(process), FieldsAre(testing::Ne(0), testing::_, Not(HasSubstr("error: "))));
  EXPECT_THAT(listing(""), ElementsAre("a.raw", "run.yaml"));
}

}  // namespace
}  // namespace feconv
