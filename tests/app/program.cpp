#include "tests/app/program.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

namespace feconv {

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

std::vector<std::filesystem::path> example_configs() {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::absolute("configs"))) {
    if (entry.path().extension() == ".yaml") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Program::Program() {
  std::string name = (std::filesystem::temp_directory_path() / "feconv-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder_ = name;
  std::filesystem::create_directory(folder_ / "work");
}

Program::~Program() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Program::write(const std::string& name, const std::string& bytes) const {
  std::filesystem::create_directories(path(name).parent_path());
  ASSERT_TRUE(std::ofstream(path(name), std::ios::binary) << bytes);
}

std::set<std::string> Program::listing(const std::string& name) const {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path(name)))
    names.insert(entry.path().filename());
  return names;
}

Json Program::summary(const std::string& name) const {
  return Json::parse(read_file(path(name) / "summary.json"));
}

pid_t Program::start(const Arguments& arguments, const std::string& prelude) const {
  const char* chosen = std::getenv("FECONV_SOLVE");
  std::filesystem::remove(folder_ / "stderr");
  Arguments words{"sh", "-c",
                  fmt::format(R"(cd "$0" && exec >../stdout 2>../stderr && {} && exec "$@")", prelude),
                  path("")};
  words.insert(words.end(), launcher_.begin(), launcher_.end());
  words.push_back(std::filesystem::absolute(chosen != nullptr ? chosen : FECONV_SOLVE));
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  pid_t process = 0;
  if (posix_spawnp(&process, "sh", nullptr, nullptr, argv.data(), environ) != 0)
    throw std::runtime_error("cannot start sh");
  return process;
}

Exit Program::wait(pid_t process) const {
  int status = 0;
  EXPECT_EQ(waitpid(process, &status, 0), process);
  return {.code = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          .out = read_file(folder_ / "stdout"),
          .err = read_file(folder_ / "stderr")};
}

bool Program::prints(const std::string& text) const {
  for (int attempt = 0; attempt < 6000; ++attempt) {
    if (read_file(folder_ / "stderr").find(text) != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

Exit Program::call(const Arguments& arguments, const std::string& prelude) const {
  return wait(start(arguments, prelude));
}

Exit Program::solve(const std::string& config, const Arguments& more, const std::string& prelude) const {
  write("run.yaml", config);
  Arguments arguments{"run.yaml", "--output", "out", "--backend", "cpu"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return call(arguments, prelude);
}

Json Program::solved(const std::string& config, const Arguments& more) const {
  const Exit exit = solve(config, more);
  if (exit.code != 0) throw std::runtime_error(fmt::format("exit code {}: {}", exit.code, exit.err));
  return summary();
}

}  // namespace feconv
