// The `analysis` block, in its four types.
#include <fmt/format.h>

#include <algorithm>

#include "app/config/blocks.hpp"

namespace feconv {
namespace {

using Materials = std::vector<Material>;

constexpr Words<int, 6> voigt_words{{{"xx", 0}, {"yy", 1}, {"zz", 2}, {"yz", 3}, {"xz", 4}, {"xy", 5}}};

Periodic read_periodic(Setting& analysis) {
  Periodic periodic{};
  for (const Setting* axis : analysis.get("periodic", Setting::list({})).items()) {
    periodic[axis->choice(axis_words)] = true;
  }
  return periodic;
}

template <std::size_t N>
std::array<std::optional<double>, N> read_components(Setting& setting) {
  std::array<std::optional<double>, N> components{};
  std::ranges::transform(setting.items(N), components.begin(), &Setting::number_or_free);
  return components;
}

VectorFieldSource read_displacement_file(Setting& block, const std::filesystem::path& folder) {
  constexpr Words<VectorAxes, 3> words{
      {{"world", VectorAxes::world}, {"lps", VectorAxes::lps}, {"grid", VectorAxes::grid}}};
  block.allow({"file", "dataset", "axes"});
  VectorFieldSource source{.file = read_path(block.require("file"), folder)};
  if (const Setting* dataset = block.find("dataset")) source.dataset = dataset->text();
  if (const Setting* axes = block.find("axes")) source.axes = axes->choice(words);
  return source;
}

Condition read_condition(Setting& entry, std::size_t position, const AnalysisContext& context) {
  entry.allow({"name", "where", "displacement", "force", "traction", "moment"});
  Condition condition{.where = read_where(entry.require("where"), context.materials), .source = entry.source};
  Setting& action = entry.one_of({"displacement", "force", "traction", "moment"});
  if (action.key == "displacement" && action.is_map()) {
    condition.action = DisplacementField{};
    context.displacement_files.push_back({position, read_displacement_file(action, context.folder)});
  } else if (action.key == "displacement") {
    condition.action = Displacement{read_components<3>(action)};
  } else if (action.key == "moment") {
    condition.action = Moment{action.vector3()};
  } else if (action.key == "force") {
    condition.action = Force{action.vector3()};
  } else {
    condition.action = Traction{action.vector3()};
  }
  return condition;
}

double read_pore_pressure(Setting& block) { return block.get("pore_pressure", Setting::of(0)).number(); }

FailureCriterion read_failure(Setting& block, const Materials& materials) {
  block.allow({"critical_strain", "critical_volume", "materials"});
  FailureCriterion failure;
  Setting& strain = block.get("critical_strain", Setting::of(failure.critical_strain));
  failure.critical_strain = strain.positive();
  if (failure.critical_strain > FailureCriterion::largest_strain) {
    strain.fail(
        fmt::format("{0} is far past any small strain, and looks like a percentage. For {0} %, write {1:.6g}",
                    strain.spelling, failure.critical_strain / 100));
  }
  Setting& volume = block.get("critical_volume", Setting::of(failure.critical_volume));
  failure.critical_volume = volume.positive();
  if (failure.critical_volume >= 1)
    volume.fail("is a share of the solid, so it must be under 1: 2 % is 0.02");
  if (Setting* names = block.find("materials")) {
    for (const Setting* name : names->items())
      failure.materials.push_back(materials[find_material(*name, materials)].name);
    if (failure.materials.empty())
      names->fail("name a material, or remove the key to count all but the fillers");
  }
  return failure;
}

Condition read_flow_condition(Setting& entry, std::size_t /*position*/, const AnalysisContext& context) {
  entry.allow({"name", "where", "temperature", "flow"});
  Condition condition{.where = read_where(entry.require("where"), context.materials), .source = entry.source};
  Setting& action = entry.one_of({"temperature", "flow"});
  if (action.key == "flow") {
    condition.action = Flow{action.number()};
  } else {
    condition.action = Temperature{action.number()};
  }
  return condition;
}

std::vector<Condition> read_conditions(Setting& list, decltype(read_condition)* read_one,
                                       const AnalysisContext& context) {
  const std::vector<Setting*> entries = list.items();
  std::vector<Condition> conditions;
  std::vector<std::string> names;
  for (Setting* entry : entries) {
    conditions.push_back(read_one(*entry, names.size(), context));
    const Setting& where = entry->require("where");
    names.push_back(where.is_map() ? fmt::format("condition_{}", names.size()) : where.text());
  }
  names = read_names(entries, std::move(names));
  for (std::size_t i = 0; i < names.size(); ++i) conditions[i].name = names[i];
  return conditions;
}

/// By default, all the words.
template <std::size_t N>
std::vector<int> read_cases(Setting& block, const Words<int, N>& words) {
  Setting all = Setting::list({});
  for (const auto& word : words) all.children.push_back(Setting::scalar(std::string(word.first)));
  std::vector<int> cases;
  for (const Setting* name : block.get("cases", all).items()) {
    const int column = name->choice(words);
    if (std::ranges::count(cases, column) != 0) name->fail("this case is listed twice. Remove one");
    cases.push_back(column);
  }
  return cases;
}

Analysis read_conduction(Setting& block, const AnalysisContext& context) {
  ConductionAnalysis analysis;
  if (Setting* conditions = block.find("conditions")) {
    analysis.conditions = read_conditions(*conditions, read_flow_condition, context);
    if (analysis.conditions.empty())
      conditions->fail("give a condition, or remove the key to find the conductivity");
    analysis.periodic = read_periodic(block);
    analysis.source = block.get("source", Setting::of(0)).number();
    block.refuse_unused("conduction with 'conditions'");
    return analysis;
  }
  constexpr Words<CellBoundary, 3> boundaries{{{"auto", CellBoundary::automatic},
                                               {"periodic", CellBoundary::periodic},
                                               {"plates", CellBoundary::plates}}};
  analysis.boundary = block.choice_of("boundary", boundaries);
  if (const Setting* axis = block.find("axis"))
    axis->fail("conduction takes its axes as 'cases', as in 'cases: z'");
  analysis.cases = read_cases(block, axis_words);
  if (analysis.cases.empty()) block.require("cases").fail("there is nothing to solve. List an axis");
  block.refuse_unused("conduction without 'conditions'");
  return analysis;
}

Analysis read_static(Setting& block, const AnalysisContext& context) {
  StaticAnalysis analysis{.periodic = read_periodic(block)};
  analysis.conditions = read_conditions(block.get("conditions", Setting::list({})), read_condition, context);
  const Setting none = Setting::list(std::vector(3, Setting::of(0)));
  analysis.body_force = block.get("body_force", none).vector3();
  analysis.gravity = block.get("gravity", none).vector3();
  analysis.temperature_change = block.get("temperature_change", Setting::of(0)).number();
  analysis.pore_pressure = read_pore_pressure(block);
  if (Setting* failure = block.find("failure")) analysis.failure = read_failure(*failure, context.materials);
  block.refuse_unused("a static analysis");
  return analysis;
}

CellLoad read_cell_load(Setting& block) {
  block.allow({"strain", "stress", "temperature_change", "pore_pressure"});
  if (block.children.empty())
    block.fail("give a 'strain', a 'stress', a 'temperature_change' or a 'pore_pressure'");
  CellLoad load{.strain = read_components<6>(
                    block.get("strain", Setting::list(std::vector(6, Setting::scalar("free")))))};
  Setting& stress = block.get("stress", Setting::list(std::vector(6, Setting::of(0))));
  const auto stresses = read_components<6>(stress);
  for (std::size_t i = 0; i < 6; ++i) {
    load.stress[i] = stresses[i].value_or(0);
    if (load.strain[i] ? load.stress[i] != 0 : !stresses[i]) {
      stress.fail(
          fmt::format("{} needs either its strain or its stress. Make one a number and the other 'free'",
                      voigt_words[i].first));
    }
  }
  load.temperature_change = block.get("temperature_change", Setting::of(0)).number();
  load.pore_pressure = read_pore_pressure(block);
  return load;
}

Analysis read_homogenization(Setting& block, const AnalysisContext& /*context*/) {
  // The last of them is for conduction.
  const std::size_t boundary =
      block.get("boundary", Setting::scalar("auto"))
          .position_in(std::span(cell_boundary_names).first(cell_boundary_names.size() - 1));
  Homogenization analysis{.boundary = static_cast<CellBoundary>(boundary),
                          .cases = read_cases(block, voigt_words)};
  if (Setting* load = block.find("load")) analysis.load = read_cell_load(*load);
  analysis.biot = block.get("biot", Setting::scalar("false")).flag();
  if (analysis.cases.empty() && !analysis.load && !analysis.biot)
    block.require("cases").fail("there is nothing to solve. List a case, or add a 'load' or 'biot: true'");
  block.refuse_unused("homogenization");
  return analysis;
}

/// What moves the upper plate, and how far.
void read_drive(Setting& block, MechanicalTest& test) {
  const bool turns = test.kind == TestKind::bending || test.kind == TestKind::torsion;
  Setting& drive = turns ? block.require("angle") : block.one_of({"strain", "displacement", "force"});
  constexpr Words<TestDrive, 4> drives{{{"strain", TestDrive::strain},
                                        {"displacement", TestDrive::displacement},
                                        {"force", TestDrive::force},
                                        {"angle", TestDrive::angle}}};
  test.drive = Setting::scalar(drive.key).choice(drives);
  test.amount = drive.number();
  if (test.amount == 0) drive.fail("must not be 0: a test needs a load");
}

void read_axes(Setting& block, MechanicalTest& test) {
  const bool has_axis = block.find("axis") != nullptr;
  test.axis = block.get("axis", Setting::scalar("z")).choice(axis_words);
  if (test.kind == TestKind::shear || test.kind == TestKind::bending) {
    const std::string across(axis_words[(test.axis + 1) % 3].first);
    const Setting& direction = block.get("direction", Setting::scalar(across));
    test.direction = direction.choice(axis_words);
    if (test.direction == test.axis) direction.fail("must differ from 'axis'");
  } else if (Setting* direction = block.find("direction")) {
    // Beside an axis it is left over from another kind of test. Alone, it was probably meant as the axis.
    test.direction = direction->choice(axis_words);
    if (!has_axis) direction->fail("only shear and bending have a direction. Did you mean 'axis'?");
    direction->warning = "has no effect, since only shear and bending have a direction";
  }
}

PlateEnds read_ends(Setting& ends) {
  constexpr Words<TestEnds, 2> words{{{"bonded", TestEnds::bonded}, {"sliding", TestEnds::sliding}}};
  if (!ends.is_map()) return ends.choice(words);
  ends.allow({"lower", "upper"});
  return {ends.choice_of("lower", words), ends.choice_of("upper", words)};
}

/// By default a plate lies on its cap, or else on the box's face.
Where read_plate(Setting& block, const Face& side, const AnalysisContext& context) {
  Setting usual = Setting::scalar(block.require("axis").text() + (side.upper ? "_max" : "_min"));
  if (context.caps && context.caps->axis == side.axis && context.caps->thickness[side.upper ? 1 : 0] > 0) {
    Setting on_cap{.kind = Setting::Kind::map};
    on_cap.get("material",
               Setting::scalar(std::ranges::find_if(context.materials, &Material::fills_caps)->name));
    on_cap.get("end", usual);
    usual = on_cap;
  }
  return read_where(block.get(side.upper ? "upper" : "lower", usual), context.materials);
}

Analysis read_test(Setting& block, const AnalysisContext& context) {
  constexpr Words<TestKind, 5> kinds{{{"axial", TestKind::axial},
                                      {"confined", TestKind::confined},
                                      {"shear", TestKind::shear},
                                      {"bending", TestKind::bending},
                                      {"torsion", TestKind::torsion}}};
  MechanicalTest test{.kind = block.choice_of("kind", kinds)};
  const std::string this_test = fmt::format("a test of kind '{}'", block.require("kind").text());
  read_axes(block, test);
  read_drive(block, test);
  test.ends = read_ends(block.get("ends", Setting::scalar("bonded")));
  if (test.ends != TestEnds::bonded && (test.kind == TestKind::shear || test.kind == TestKind::torsion)) {
    block.require("ends").fail(fmt::format("sliding plates carry no load in {}. Use 'bonded'", this_test));
  }
  test.lower = read_plate(block, {test.axis, false}, context);
  test.upper = read_plate(block, {test.axis, true}, context);
  test.periodic = read_periodic(block);
  test.failure = read_failure(block.get("failure", {}), context.materials);
  test.pore_pressure = read_pore_pressure(block);
  block.refuse_unused(this_test);
  return test;
}

constexpr Words<Analysis (*)(Setting&, const AnalysisContext&), 4> analysis_readers{
    {{"static", read_static},
     {"homogenization", read_homogenization},
     {"test", read_test},
     {"conduction", read_conduction}}};

}  // namespace

std::vector<double> read_steps(Setting& steps) {
  if (steps.spelling == "all" || steps.spelling == "last")
    steps.fail("here it is a number of steps. Which of them are written is for output.steps to say");
  const std::vector<Setting*> items = steps.items();
  if ((steps.is_list() ? std::ssize(items) : steps.integer(1)) > LoadSteps::most)
    steps.fail(fmt::format("a load takes at most {} steps", LoadSteps::most));
  if (!steps.is_list()) return equal_steps(static_cast<int>(steps.integer(1)));
  if (items.empty())
    steps.fail("give a number of steps, or a list of factors on the load, such as [0.5, 1, 0]");
  std::vector<double> factors(items.size());
  std::ranges::transform(items, factors.begin(), &Setting::number);
  return factors;
}

Physics physics_of(Setting& root) {
  Setting* analysis = root.find("analysis");
  if (analysis == nullptr || !analysis->is_map()) return Physics::elasticity;
  const Setting* type = analysis->find("type");
  return type != nullptr && type->choice(analysis_readers) == read_conduction ? Physics::conduction
                                                                              : Physics::elasticity;
}

Analysis read_analysis(Setting& analysis, const AnalysisContext& context) {
  analysis.allow({"type",     "periodic",     "conditions", "body_force",    "gravity", "temperature_change",
                  "boundary", "cases",        "load",       "kind",          "axis",    "direction",
                  "strain",   "displacement", "force",      "angle",         "ends",    "lower",
                  "upper",    "failure",      "biot",       "pore_pressure", "steps",   "source"});
  analysis.find("steps");  // Read later, once it is known whether any case is plastic.
  return analysis.require("type").choice(analysis_readers)(analysis, context);
}

}  // namespace feconv
