#include "app/config/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <map>
#include <system_error>

#include "app/config/blocks.hpp"
#include "app/config/encoding.hpp"
#include "app/config/sweep_block.hpp"
#include "app/config/yaml.hpp"
#include "kernels/errors.hpp"
#include "solver/elasticity.hpp"

namespace feconv {
namespace {

constexpr std::size_t max_config_bytes = std::size_t{16} << 20;

SolverOptions read_solver(Setting& solver, Physics physics) {
  constexpr Words<Backend, 3> backends{
      {{"auto", Backend::automatic}, {"cuda", Backend::cuda}, {"cpu", Backend::cpu}}};
  constexpr Words<OperatorForm, 2> forms{
      {{"factored", OperatorForm::factored}, {"pattern", OperatorForm::pattern}}};
  constexpr Words<Preconditioning, 3> preconditioners{{{"multigrid", Preconditioning::multigrid},
                                                       {"jacobi", Preconditioning::jacobi},
                                                       {"none", Preconditioning::none}}};
  constexpr Words<Precision, 3> precisions{{{"mixed", Precision::mixed},
                                            {"double", Precision::double_precision},
                                            {"single", Precision::single_precision}}};
  constexpr Words<std::optional<Formulation>, 4> elements{{{"auto", {}},
                                                           {"full", Formulation::full},
                                                           {"bbar", Formulation::bbar},
                                                           {"hybrid", Formulation::hybrid}}};
  solver.allow(
      {"backend", "element", "operator", "preconditioner", "precision", "tolerance", "max_iterations"});
  SolverOptions options;
  options.backend = solver.choice_of("backend", backends);
  options.element = solver.choice_of("element", elements);
  if (physics == Physics::conduction && options.element.value_or(Formulation::full) != Formulation::full)
    solver.require("element").warning = "has no effect, since nothing locks in conduction";
  options.form = solver.choice_of("operator", forms);
  options.preconditioner = solver.choice_of("preconditioner", preconditioners);
  options.precision = solver.choice_of("precision", precisions);

  Setting& tolerance = solver.get("tolerance", Setting::of(options.tolerance));
  options.tolerance = tolerance.positive();
  if (options.tolerance >= 1)
    tolerance.fail(fmt::format("must be under 1, such as 1e-6, not {}", tolerance.spelling));

  const bool multigrid = options.preconditioner == Preconditioning::multigrid;
  Setting& iterations = solver.get("max_iterations", Setting::of(multigrid ? 5000 : 50000));
  options.max_iterations =
      static_cast<int>(std::min<Index>(iterations.integer(1), std::numeric_limits<int>::max()));
  return options;
}

FieldChoice read_fields(Setting& output, const Problem& problem) {
  std::vector<std::string_view> names;
  for (const FieldKind& kind : field_kinds) {
    if (kind.belongs_to(problem.physics())) names.push_back(kind.name);
  }
  Setting usual = problem.physics() == Physics::conduction
                      ? Setting::list({Setting::scalar("temperature"), Setting::scalar("flux")})
                      : Setting::list({Setting::scalar("displacement"), Setting::scalar("stress"),
                                       Setting::scalar("von_mises")});
  if (problem.is_plastic()) usual.children.push_back(Setting::scalar("plastic_strain"));
  FieldChoice fields;
  for (const Setting* field : output.get("fields", usual).items())
    fields.*std::ranges::find(field_kinds, names[field->position_in(names)], &FieldKind::name)->chosen = true;
  return fields;
}

/// Gives a key the value that came from a command-line option.
void impose(Setting& block, std::string_view key, const std::string& value, std::string_view option) {
  if (block.kind == Setting::Kind::empty) block.kind = Setting::Kind::map;
  if (!block.is_map()) return;  // Its reader refuses it.
  Setting& setting = block.get(key, {});
  setting = {.kind = Setting::Kind::text,
             .spelling = value,
             .key = setting.key,
             .path = setting.path,
             .source = std::string(option)};
}

/// The key `steps` of a block. Only where it has an effect does it get its default, and else a warning.
Setting* find_steps(Setting& block, const Problem& problem, Setting usual) {
  if (problem.is_plastic()) return &block.get("steps", std::move(usual));
  Setting* steps = block.find("steps");
  if (steps != nullptr) steps->warning = "has no effect, since no material with 'plasticity' is under a load";
  return steps;
}

void read_output(Setting& output, const ConfigInput& input, Config& config) {
  output.allow({"directory", "fields", "hdf5", "images", "steps"});
  if (Setting* directory = output.find("directory"); directory != nullptr && !input.output) {
    config.directory = read_path(*directory, input.folder);
  } else if (input.output || input.default_output) {
    config.directory =
        std::filesystem::absolute(input.output ? expand_home(*input.output) : *input.default_output);
    impose(output, "directory", config.directory->string(), "--output");
  }
  config.problem.fields = read_fields(output, config.problem);
  for (const Setting* field : output.require("fields").items()) config.field_names.push_back(field->text());
  if (const Setting* steps = find_steps(output, config.problem, Setting::scalar("last")))
    config.problem.steps.with_fields = steps->choice(Words<bool, 2>{{{"last", false}, {"all", true}}});
  config.hdf5 = output.get("hdf5", Setting::scalar("false")).flag();
  constexpr Words<std::optional<VolumeFormat>, 3> formats{
      {{"none", {}}, {"nifti", VolumeFormat::nifti}, {"nrrd", VolumeFormat::nrrd}}};
  config.images = output.choice_of("images", formats);
  const auto is_image = [&](const FieldKind& kind) {
    return !kind.nodal && config.problem.fields.*kind.chosen;
  };
  if (config.images && std::ranges::none_of(field_kinds, is_image))
    output.require("images").warning = "has no effect, since 'fields' names none that lies on the voxels";
}

/// Null if there are none, and the caller can do without.
Setting* find_materials(Setting& root, const ConfigNeeds& needs) {
  Setting* materials = root.find("materials");
  if (materials != nullptr && (materials->kind == Setting::Kind::text || !materials->children.empty()))
    return materials;
  if (needs.materials) root.fail("there are no 'materials'. Add them: --check lists the image's values");
  return nullptr;
}

std::optional<double> read_accuracy(Setting& root) {
  Setting* accuracy = root.find("accuracy");
  if (accuracy == nullptr) return {};
  if (accuracy->positive() >= 1)
    accuracy->fail(fmt::format("must be under 1, such as 0.005 for 0.5 %, not {}", accuracy->spelling));
  return accuracy->positive();
}

std::string objection_to_partial_voxels(const Problem& problem) {
  if (problem.solver.form == OperatorForm::pattern) return "operator: pattern";
  const auto is_fluid = [](const Material& material) {
    return material.stiffness && voigt_shear(*material.stiffness) == 0;
  };
  return problem.physics() == Physics::elasticity && std::ranges::any_of(problem.materials, is_fluid)
             ? "a fluid"
             : "";
}

std::vector<std::string> orientation_arrays(const std::vector<Material>& materials) {
  std::vector<std::string> names;
  for (const Material& material : materials) {
    if (!material.orientation.empty() && std::ranges::count(names, material.orientation) == 0) {
      names.push_back(material.orientation);
    }
  }
  return names;
}

void collect_warnings(const Setting& setting, std::vector<std::string>& warnings) {
  if (!setting.warning.empty()) warnings.push_back(setting.locate(setting.warning));
  for (const Setting& child : setting.children) collect_warnings(child, warnings);
}

}  // namespace

std::vector<std::string> read_names(const std::vector<Setting*>& entries,
                                    std::vector<std::string> suggestions) {
  std::map<std::string, std::string> sources;
  for (Setting* entry : entries) {
    const Setting* name = entry->find("name");
    if (name == nullptr) continue;
    const auto [first, is_new] = sources.emplace(name->text(), entry->source);
    if (!is_new) {
      entry->fail(
          fmt::format("the name '{}' is already taken at {}. Choose another", first->first, first->second));
    }
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i]->find("name") == nullptr) {
      while (!sources.emplace(suggestions[i], "").second) suggestions[i] += fmt::format("_{}", i);
    }
    suggestions[i] = entries[i]->get("name", Setting::scalar(suggestions[i])).text();
  }
  return suggestions;
}

std::vector<std::filesystem::path> Config::inputs() const {
  std::vector<std::filesystem::path> all = mesh.files();
  for (const DisplacementFile& file : displacement_files) all.push_back(file.source.file);
  return all;
}

std::string text_with_changes(const ConfigInput& input) {
  std::string text = input.text;
  for (const std::string& assignment : input.overrides) text += "\n# --set " + assignment;
  for (const Setting& value : input.swept)
    text += fmt::format("\n# In this run, {}: {}", value.key, value.as_yaml());
  return text;
}

Setting parse_settings(const ConfigInput& input) {
  Setting root = parse_yaml(input.text, input.name);
  for (const std::string& assignment : input.overrides) apply_override(root, assignment);
  root.assign_paths("");
  return root;
}

Config parse_config(const ConfigInput& input, const ConfigNeeds& needs) {
  Config config;
  Setting& root = config.complete = parse_settings(input);
  if (!input.swept.empty()) apply_swept_values(root, input.swept);
  root.allow({"mesh", "materials", "analysis", "accuracy", "solver", "validate", "output", "sweep"});
  if (const Setting* sweep = root.find("sweep"))
    sweep->fail("this config is for many runs. Pass it to feconv.sweep");

  Setting& mesh = needs.mesh ? root.require("mesh") : root.get("mesh", {});
  Setting* materials = find_materials(root, needs);
  // The analysis is read only after the materials, and not without them. But all blocks depend on its
  // physics.
  const Physics physics = physics_of(root);
  if (physics == Physics::conduction) config.problem.analysis = ConductionAnalysis{};
  if (materials != nullptr)
    config.problem.materials = read_materials(*materials, physics, find_cap_material(mesh));
  Setting& solver = root.get("solver", {});
  if (input.backend) impose(solver, "backend", *input.backend, "--backend");
  config.problem.solver = read_solver(solver, physics);
  config.accuracy = read_accuracy(root);

  config.mesh = read_mesh(mesh, input.folder,
                          {objection_to_partial_voxels(config.problem), config.accuracy.has_value()});
  if (materials != nullptr) {
    config.problem.analysis =
        read_analysis(root.require("analysis"),
                      {config.problem.materials, config.mesh.caps, input.folder, config.displacement_files});
    if (Setting* steps =
            find_steps(root.require("analysis"), config.problem, Setting::of(LoadSteps::usual_count)))
      config.problem.steps.factors = read_steps(*steps);
  }
  if (needs.mesh) mesh.one_of({"file", "generate"});
  if (config.accuracy && config.mesh.coarsen > 1)
    mesh.require("coarsen").fail("'accuracy' refines the voxels, which would undo it. Give one of them");
  config.mesh.directions = orientation_arrays(config.problem.materials);
  config.problem.keep_islands =
      mesh.choice_of("islands", Words<bool, 2>{{{"remove", false}, {"keep", true}}});
  config.problem.validate = root.choice_of("validate", Words<bool, 2>{{{"none", false}, {"eigen", true}}});
  read_output(root.get("output", {}), input, config);
  collect_warnings(root, config.warnings);
  return config;
}

void record_choices(const PreparationRecord& record, const Survey& survey, Config& config) {
  if (record.interpolation)
    config.complete.require("mesh").require("interpolation").spelling = name_of(*record.interpolation);
  config.complete.require("solver").require("element").spelling = name_of(survey.element);
  if (survey.boundary)
    config.complete.require("analysis").require("boundary").spelling = name_of(*survey.boundary);
}

ConfigInput read_config_file(const std::filesystem::path& given) {
  const std::filesystem::path file = expand_home(given);
  ConfigInput input{.name = file.string(),
                    .file = file,
                    .folder = file.parent_path(),
                    .default_output = file.stem().string() + "-results"};
  std::ifstream stream(file, std::ios::binary);
  std::array<char, 4096> block{};
  while (stream && input.text.size() <= max_config_bytes) {
    stream.read(block.data(), block.size());
    input.text.append(block.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (input.text.size() > max_config_bytes) {
    throw InputError(
        fmt::format("{} is over {} MB, too large for a config. Give a YAML file that names the image",
                    input.name, max_config_bytes >> 20));
  }
  if (!stream.eof()) {
    throw InputError(fmt::format("cannot read the config {}: {}. Give the path of a YAML file", input.name,
                                 std::generic_category().message(errno)));
  }
  input.text = decode_text(std::move(input.text), input.name);
  return input;
}

}  // namespace feconv
