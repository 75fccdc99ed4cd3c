// A commit is stopped at each of its system calls, and the folder is then what a kill would leave.
#include <gmock/gmock.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "app/output/result_files.hpp"
#include "app/output/result_folder.hpp"
#include "tests/app/program.hpp"

namespace feconv {
namespace {

/// Calls `work` in a child process, and `stopped` here before and after each of its system calls, with the
/// file that it is about to sync, if any. Returns whether `work` returned.
bool step_through(const std::function<void()>& work,
                  const std::function<void(const std::filesystem::path&)>& stopped) {
  const pid_t child = fork();
  if (child == 0) {
    std::set_terminate([] { _exit(1); });
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0 || raise(SIGSTOP) != 0) _exit(1);
    [&]() noexcept { work(); }();  // NOLINT(bugprone-exception-escape)
    _exit(0);
  }
  int status = -1;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    EXPECT_EQ(ptrace(PTRACE_SETOPTIONS, child, nullptr, PTRACE_O_TRACESYSGOOD), 0);
    __ptrace_syscall_info call{};
    EXPECT_GT(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(call), &call), 0);
    const bool syncs = call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr == SYS_fsync;
    const std::string descriptor =
        "/proc/" + std::to_string(child) + "/fd/" + std::to_string(call.entry.args[0]);
    stopped(syncs ? std::filesystem::read_symlink(descriptor) : "");
    EXPECT_EQ(ptrace(PTRACE_SYSCALL, child, nullptr, nullptr), 0);
  }
  return status == 0;
}

/// The parameter is whether the new results supersede the old.
class Changeover : public Program, public testing::WithParamInterface<bool> {
 protected:
  /// The bytes of each file, by its name.
  using Files = std::map<std::string, std::string>;

  /// Each file carries feconv's mark, and says which run it is of.
  static Files results_of(const std::string& run) {
    const std::string text = R"({"generator": "feconv )" + run + R"(", "cases": [],
        "provenance": {"config": "c", "image": "", "image_checksum": ""}, "config": {"output": {"fields": []}}})";
    return {{"report.html", text}, {"summary.json", text}, {"xx.vti", text}, {"yy.vti", text}};
  }

  void commit(const Files& files, bool converged) const {
    const RunRecord run{.provenance = {.config = "c"},
                        .converged = converged,
                        .files = {"xx.vti", "yy.vti", "report.html", "summary.json"}};
    ResultFolder folder(path("out"), {});
    folder.open(run.files, 0);
    for (const auto& [name, text] : files) write_text_file(folder.staging() / name, text);
    folder.commit(run);
  }

  /// The files of a folder, as ".", and of each one below it.
  [[nodiscard]] std::map<std::string, Files> tree(const std::string& name) const {
    std::map<std::string, Files> folders{{".", {}}};
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path(name))) {
      const auto inside = [&](const std::filesystem::path& folder) {
        return folder.lexically_relative(path(name));
      };
      if (entry.is_directory()) {
        folders[inside(entry)];
      } else {
        folders[inside(entry.path().parent_path())][entry.path().filename()] = read_file(entry);
      }
    }
    return folders;
  }

  /// Starts and abandons a run in a copy of out/. That must leave whole sets only, and none hidden.
  void expect_recovery(bool keeps_old) const {
    using std::filesystem::copy_options;
    std::filesystem::remove_all(path("copy"));
    std::filesystem::copy(path("out"), path("copy"),
                          copy_options::recursive | copy_options::create_hard_links);
    ResultFolder(path("copy"), {}).open({}, 0);
    std::map<std::string, Files> folders = tree("copy");
    std::erase_if(folders, [](const auto& folder) { return folder.first != "." && folder.second.empty(); });
    const std::map<std::string, Files> before{{".", old_files}};
    const std::map<std::string, Files> replaced{{".", new_files}};
    const std::map<std::string, Files> kept{{".", new_files}, {"earlier/1", old_files}};
    EXPECT_THAT(folders, testing::AnyOf(before, kept, keeps_old ? kept : replaced));
  }

  const Files old_files = results_of("old");
  const Files new_files = results_of("new");
};

TEST_P(Changeover, AWholeSetSurvivesAKillAtAnyStep) {
  const bool supersedes = GetParam();
  commit(old_files, true);
  std::set<std::map<std::string, Files>> seen;
  std::set<std::string> synced;
  const auto inspect = [&](const std::filesystem::path& syncing) {
    synced.insert(syncing.filename());
    const std::map<std::string, Files> folders = tree("out");
    if (!seen.insert(folders).second) return;
    SCOPED_TRACE(testing::PrintToString(folders));
    const auto holds = [&](const std::string& name, const Files& files) {
      return folders.contains(name) && folders.at(name) == files;
    };
    EXPECT_TRUE(holds(".", old_files) || holds("earlier/1", old_files) ||
                (supersedes && holds(".", new_files)));
    EXPECT_TRUE(!folders.at(".").contains("summary.json") || holds(".", old_files) || holds(".", new_files));
    if (!holds(".", old_files)) {
      EXPECT_THAT(synced, testing::IsSupersetOf({"xx.vti", "yy.vti", "report.html", "summary.json",
                                                 ".feconv-partial", "1", "earlier", "out"}));
    }
    expect_recovery(!supersedes);
  };
  ASSERT_TRUE(step_through([&] { commit(new_files, supersedes); }, inspect));
  // Each of the four files is at least written, and then linked, removed and moved.
  EXPECT_GT(seen.size(), 16);
  EXPECT_EQ(tree("out").at("."), new_files);
  EXPECT_EQ(tree("out").contains("earlier"), !supersedes);
}

INSTANTIATE_TEST_SUITE_P(Superseding, Changeover, testing::Bool());

TEST_F(Program, WhatWasWrittenSinceAKillIsNotOverwrittenByItsRecovery) {
  ASSERT_EQ(solve(block_config).code, 0);
  const Json since = summary();
  write("out/.feconv-incoming/summary.json", "{}");
  EXPECT_THAT(solve(block_config, {"--set", "output.fields=[]"}).err, testing::HasSubstr("was killed"));
  EXPECT_EQ(summary("out/earlier/1"), Json::object());
  EXPECT_EQ(summary("out/earlier/2"), since);
}

}  // namespace
}  // namespace feconv
