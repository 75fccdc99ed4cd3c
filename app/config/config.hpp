// The config file, read and checked.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/config/setting.hpp"
#include "meshes/readers/vector_field.hpp"
#include "meshes/source.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv {

/// A config as the user gave it.
struct ConfigInput {
  /// YAML, or JSON.
  std::string text{};
  /// What messages call it.
  std::string name = "config";
  /// The file that it was read from, if any.
  std::filesystem::path file{};
  /// Paths in the config are relative to this.
  std::filesystem::path folder{};
  /// Each is KEY=VALUE, as --set takes it.
  std::vector<std::string> overrides{};
  /// These two win over the config's own solver.backend and output.directory.
  std::optional<std::string> backend{};
  std::optional<std::filesystem::path> output{};
  /// Where results go if nothing else says. Without any folder, no file is written.
  std::optional<std::filesystem::path> default_output{};
  /// In a run of a sweep: its values, which take the place of the `sweep` block. Each one's key is as for
  /// --set.
  std::vector<Setting> swept{};
};

/// The blocks that a caller can do without.
struct ConfigNeeds {
  bool mesh = true;
  /// If not, a config without materials needs no analysis either.
  bool materials = true;
};

enum class VolumeFormat { nifti, nrrd };

/// Where a condition's displacements are to be read from, once the image is known.
struct DisplacementFile {
  /// Its position among the conditions.
  std::size_t condition = 0;
  VectorFieldSource source{};
};

struct Config {
  MeshSource mesh{};
  Problem problem{};
  /// Refine and extrapolate until the stiffness is good to this.
  std::optional<double> accuracy{};
  std::optional<std::filesystem::path> directory{};
  /// The words of `output.fields`.
  std::vector<std::string> field_names{};
  bool hdf5 = false;
  std::optional<VolumeFormat> images{};
  std::vector<DisplacementFile> displacement_files{};
  /// The config with its defaults filled in and its paths absolute. Read again, it gives the same.
  Setting complete{};
  std::vector<std::string> warnings{};

  /// The files and folders that it names to be read.
  [[nodiscard]] std::vector<std::filesystem::path> inputs() const;
};

/// Its text, with a comment for each change that --set or a sweep makes.
std::string text_with_changes(const ConfigInput& input);

/// The config as it was written, with what --set changes. Nothing is checked but its syntax.
Setting parse_settings(const ConfigInput& input);

/// Throws an InputError that names the line and the key.
Config parse_config(const ConfigInput& input, const ConfigNeeds& needs = {});

/// Writes what the run has chosen for each `auto` that bears on the answer into `config.complete`.
void record_choices(const PreparationRecord& record, const Survey& survey, Config& config);

/// Reads a config file. Its results go to NAME-results in the working folder by default.
ConfigInput read_config_file(const std::filesystem::path& given);

}  // namespace feconv
