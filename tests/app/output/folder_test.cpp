// Nothing is lost: what a run does to its output folder when things go wrong.
#include <gmock/gmock.h>

#include <csignal>

#include "app/output/result_folder.hpp"
#include "kernels/errors.hpp"
#include "tests/app/program.hpp"

namespace feconv {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

/// Starts with the results of an earlier run in out/.
class Folder : public Program {
 protected:
  void SetUp() override {
    ASSERT_EQ(solve(block_config, {"--set", "output.hdf5=true"}).code, 0);
    before_ = contents();
  }
  void expect_untouched() const { EXPECT_TRUE(contents() == before_) << testing::PrintToString(listing()); }

  /// A run that takes many seconds, caught once it iterates.
  [[nodiscard]] pid_t start_slow_run(const std::string& output) const {
    const pid_t process = start({"run.yaml", "--output", output, "--backend", "cpu", "--set",
                                 "mesh.generate.size=[2, 2, 20000]", "--set",
                                 "solver={preconditioner: none, tolerance: 1e-12, max_iterations: 1e6}"});
    EXPECT_TRUE(prints("iteration"));
    return process;
  }

 private:
  [[nodiscard]] std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> files;
    for (const std::string& name : listing()) files[name] = read_file(path("out") / name);
    return files;
  }

  std::map<std::string, std::string> before_;
};

TEST_F(Folder, ANewRunMovesAllOfTheOldAndNothingElse) {
  write("out/notes.txt", "mine");
  write("out/xy.vti", "mine");
  std::filesystem::copy_file(path("out/solution.vti"), path("out/kept.vti"));
  ASSERT_EQ(solve(block_config, {"--set", "analysis={type: homogenization, cases: xx}"}).code, 0);
  EXPECT_THAT(listing(), ElementsAre("earlier", "kept.vti", "notes.txt", "report.html", "summary.json",
                                     "xx.vti", "xy.vti"));
  ASSERT_EQ(solve(block_config, {"--set", "output.fields=[]"}).code, 0);
  EXPECT_THAT(listing(), ElementsAre("earlier", "kept.vti", "notes.txt", "report.html", "slices.csv",
                                     "summary.json", "xy.vti"));
  EXPECT_THAT(listing("out/earlier/1"),
              ElementsAre("report.html", "results.h5", "slices.csv", "solution.vti", "summary.json"));
  EXPECT_THAT(listing("out/earlier/2"), ElementsAre("report.html", "summary.json", "xx.vti"));
  EXPECT_EQ(read_file(path("out/xy.vti")), "mine");
}

TEST_F(Folder, AFileOfTheUsersIsNeverReplaced) {
  for (const std::string& name : listing()) {
    std::filesystem::rename(path("out") / name, path("aside"));
    write("out/" + name, "my notes on feconv");
    EXPECT_THAT(solve(block_config, {"--set", "output.hdf5=true"}),
                FieldsAre(2, "", HasSubstr(name + " would be replaced")));
    EXPECT_EQ(read_file(path("out") / name), "my notes on feconv");
    std::filesystem::rename(path("aside"), path("out") / name);
  }
  EXPECT_THAT(solve(block_config, {"--set", "mesh={file: out/solution.vti, dataset: label}"}),
              FieldsAre(2, "", HasSubstr("this run's input")));
  expect_untouched();
}

TEST_F(Folder, AWriteThatFailsLeavesTheEarlierResults) {
  // The limit is in blocks of 512 bytes, and fails a write as a full disk does.
  for (const auto& [change, file] :
       {std::pair{"output.hdf5=false", "solution.vti"}, {"output.hdf5=true", "results.h5"}}) {
    const Exit exit = solve(block_config,
                            {"--set", change, "--set", "mesh={generate: {shape: block, size: 24}}", "--set",
                             "analysis.ends=bonded"},
                            "ulimit -f 200");
    EXPECT_THAT(exit, FieldsAre(4, "", HasSubstr(file + std::string(": File too large"))));
    expect_untouched();
  }
  EXPECT_THAT(solve(block_config, {"--set", "output.fields=[]"}, "ulimit -f 4"),
              FieldsAre(4, "", HasSubstr("report.html")));
  expect_untouched();
}

TEST_F(Folder, OneThatCannotBeWrittenIsFoundBeforeTheSolve) {
  const auto before_solving = [](const char* cause) {
    return testing::AllOf(HasSubstr(cause), Not(HasSubstr("iteration")));
  };
  // Not even root may make a folder in /proc.
  EXPECT_THAT(solve(block_config, {"--output", "/proc/feconv"}),
              FieldsAre(4, "", before_solving("/proc/feconv")));
  EXPECT_THAT(solve(block_config, {"--output", "run.yaml/out"}),
              FieldsAre(2, "", before_solving("not a folder")));
  EXPECT_THAT([&] { ResultFolder(path("new/out"), {}).open({"summary.json"}, 1e20); },
              testing::ThrowsMessage<ResourceError>(HasSubstr("of disk")));
  EXPECT_THAT(listing(""), ElementsAre("out", "run.yaml"));
}

TEST_F(Folder, ACheckWarnsOfOneThatCannotBeWritten) {
  EXPECT_THAT(solve(block_config, {"--check"}), FieldsAre(0, testing::_, ""));
  EXPECT_THAT(solve(block_config, {"--check", "--output", "run.yaml/out"}),
              FieldsAre(0, testing::_, HasSubstr("not a folder")));
  expect_untouched();
  write("out/report.html", "mine");
  EXPECT_THAT(solve(block_config, {"--check"}), FieldsAre(0, testing::_, HasSubstr("would be replaced")));
}

TEST_F(Folder, CtrlCLeavesEverythingAsItWas) {
  for (const char* output : {"out", "new/out"}) {
    const pid_t process = start_slow_run(output);
    ASSERT_EQ(kill(process, SIGINT), 0);
    EXPECT_THAT(wait(process), FieldsAre(130, "", HasSubstr("Interrupted")));
  }
  expect_untouched();
  EXPECT_THAT(listing(""), ElementsAre("out", "run.yaml"));
}

TEST_F(Folder, ASecondRunIsKeptOutAndAKilledOneIsClearedAway) {
  const pid_t process = start_slow_run("out");
  ASSERT_EQ(kill(process, SIGSTOP), 0);
  EXPECT_THAT(solve(block_config), FieldsAre(2, "", HasSubstr("another run")));
  ASSERT_EQ(kill(process, SIGKILL), 0);
  EXPECT_EQ(wait(process).code, -SIGKILL);
  EXPECT_THAT(listing(), ElementsAre(".feconv-partial", "report.html", "results.h5", "slices.csv",
                                     "solution.vti", "summary.json"));
  EXPECT_EQ(solve(block_config, {"--set", "output.hdf5=true"}).code, 0);
  EXPECT_THAT(listing(),
              ElementsAre("report.html", "results.h5", "slices.csv", "solution.vti", "summary.json"));
}

}  // namespace
}  // namespace feconv
