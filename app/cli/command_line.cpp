#include "app/cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "app/config/paths.hpp"
#include "app/version.hpp"
#include "kernels/errors.hpp"

namespace feconv {

std::optional<CommandLine> parse_command_line(int argc, const char* const* argv, bool answers) {
  CommandLine command;
  std::string file;
  std::string output;
  std::string backend;
  std::string prepared;
  std::vector<std::string> overrides;

  CLI::App app("Solves elasticity, plasticity and conduction on a voxel image, as a YAML config describes.",
               "feconv-solve");
  app.get_formatter()->column_width(34);
  app.option_defaults()->take_last();
  app.add_option("config", file, "The config file")
      ->required()
      ->type_name("CONFIG.yaml")
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  app.add_option("--output", output, "The folder for results [CONFIG-results]")->type_name("DIR");
  app.add_option("--backend", backend, "Where to solve [auto]")->type_name("auto|cuda|cpu");
  app.add_option("--threads", command.threads, "CPU threads for each rank [all, shared out]")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
  // Taken whole, or CLI11 would split a value in brackets at its commas.
  app.add_option("--set", "Change a key of the config; may be repeated")
      ->type_name("KEY=VALUE")
      ->take_all()
      ->each([&](const std::string& assignment) { overrides.push_back(assignment); });
  app.add_flag("--check", command.check, "Describe the image and what a run needs; solve nothing");
  app.add_option("--prepared", prepared, "With --check: write the image as it would be solved")
      ->type_name("FILE")
      ->needs("--check");
  app.add_flag("--quiet", command.quiet, "Print only results, warnings and errors");
  app.set_version_flag("--version", generator_name);
  app.footer(
      "Exit codes: 0 converged, 1 a bug, 2 wrong input, 3 not converged or validation failed,\n"
      "4 short of memory, disk or a GPU, 130 interrupted.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (answers) app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + ". See feconv-solve --help");
  }

  command.config = read_config_file(file);
  command.config.overrides = overrides;
  if (app.count("--backend") > 0) command.config.backend = backend;
  if (app.count("--output") > 0) {
    if (output.empty()) throw InputError("--output is empty. Give it a folder");
    command.config.output = output;
  }
  if (app.count("--prepared") > 0) {
    if (prepared.empty()) throw InputError("--prepared is empty. Give it a file, such as model.vti");
    command.prepared = std::filesystem::absolute(expand_home(prepared));
  }
  return command;
}

}  // namespace feconv
