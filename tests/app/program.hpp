// Runs feconv-solve as a user does, in a scratch folder.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

namespace feconv {

using Json = nlohmann::json;
using Arguments = std::vector<std::string>;

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

std::string read_file(const std::filesystem::path& file);

/// The YAML files in configs/. Tests run in the repository's root.
std::vector<std::filesystem::path> example_configs();

struct Exit {
  /// Minus the signal, if one killed the program.
  int code = 0;
  std::string out{};
  std::string err{};

  friend std::ostream& operator<<(std::ostream& stream, const Exit& exit) {
    return stream << "exit code " << exit.code << "\n" << exit.out << exit.err;
  }
};

/// Steel, 4 x 3 x 2 voxels, squeezed by 1 % between sliding plates.
inline constexpr const char* block_config = R"(mesh:
  generate: {shape: block, size: [4, 3, 2]}
  spacing: [0.5, 1, 2]
materials:
  - {labels: 1, name: steel, young: 200, poisson: 0.25}
analysis:
  type: test
  strain: -0.01
  ends: sliding
)";

/// The program is the build's, or the one that FECONV_SOLVE names.
class Program : public testing::Test {
 protected:
  Program();
  ~Program() override;

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / "work" / name; }
  void write(const std::string& name, const std::string& bytes) const;
  /// The names in a folder, hidden ones too.
  [[nodiscard]] std::set<std::string> listing(const std::string& name = "out") const;
  [[nodiscard]] Json summary(const std::string& name = "out") const;

  /// Puts these words before the program's name from now on.
  void launch_with(Arguments launcher) { launcher_ = std::move(launcher); }

  /// `prelude` is for the shell that starts the program, such as "ulimit -f 8".
  [[nodiscard]] pid_t start(const Arguments& arguments, const std::string& prelude = ":") const;
  [[nodiscard]] Exit wait(pid_t process) const;
  /// Whether the running program writes `text` to standard error within a minute.
  [[nodiscard]] bool prints(const std::string& text) const;

  [[nodiscard]] Exit call(const Arguments& arguments, const std::string& prelude = ":") const;
  /// Saves the config as run.yaml, and solves it into out/ on the CPU unless `more` says otherwise.
  [[nodiscard]] Exit solve(const std::string& config, const Arguments& more = {},
                           const std::string& prelude = ":") const;
  /// The summary of a run that must succeed.
  [[nodiscard]] Json solved(const std::string& config, const Arguments& more = {}) const;

 private:
  std::filesystem::path folder_;
  Arguments launcher_;
};

}  // namespace feconv
