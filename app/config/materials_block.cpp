// The `materials` list.
#include <fmt/format.h>

#include <algorithm>

#include "app/config/blocks.hpp"
#include "kernels/errors.hpp"
#include "kernels/plasticity/laws.hpp"
#include "solver/elasticity.hpp"
#include "solver/materials/moduli.hpp"
#include "solver/materials/plastic_materials.hpp"

namespace feconv {
namespace {

std::optional<ValueRange> read_range(Setting& entry) {
  Setting* closed = entry.find("range");
  Setting* above = entry.find("above");
  Setting* below = entry.find("below");
  if (closed == nullptr && above == nullptr && below == nullptr) return std::nullopt;
  ValueRange range{.includes_low = above == nullptr, .includes_high = below == nullptr};
  if (closed != nullptr) {
    if (above != nullptr || below != nullptr) closed->fail("give 'range', or 'above' and 'below', not both");
    const std::vector<Setting*> ends = closed->items(2);
    range.low = ends[0]->number_or_infinity();
    range.high = ends[1]->number_or_infinity();
  }
  if (above != nullptr) range.low = above->number_or_infinity();
  if (below != nullptr) range.high = below->number_or_infinity();
  if (range.low > range.high || (range.low == range.high && closed == nullptr)) {
    entry.fail(
        fmt::format("no value lies between {} and {}. Give the lower end first", range.low, range.high));
  }
  return range;
}

ModulusLaw read_law(Setting& young) {
  ModulusLaw law;
  if (!young.is_map()) return law;
  young.allow({"law", "scale", "reference", "exponent", "offset", "calibration", "min"});
  young.choice_of("law", Words<bool, 1>{{{"power", true}}});
  law.scale = young.get("scale", Setting::of(law.scale)).number();
  law.reference = young.get("reference", Setting::of(law.reference)).positive();
  law.exponent = young.get("exponent", Setting::of(law.exponent)).number();
  law.offset = young.get("offset", Setting::of(law.offset)).number();
  const Setting identity = Setting::list({Setting::of(law.calibration[0]), Setting::of(law.calibration[1])});
  const std::vector<Setting*> calibration = young.get("calibration", identity).items(2);
  law.calibration = {calibration[0]->number(), calibration[1]->number()};
  law.min = young.get("min", Setting::of(law.min)).number();
  return law;
}

PlaneValues read_planes(Setting& planes) {
  planes.allow({"xy", "xz", "yz"});
  return {.xy = planes.require("xy").number(),
          .xz = planes.require("xz").number(),
          .yz = planes.require("yz").number()};
}

template <std::size_t N>
std::array<std::array<double, N>, N> read_matrix(Setting& setting) {
  std::array<std::array<double, N>, N> matrix{};
  const std::vector<Setting*> rows = setting.items(N);
  for (std::size_t i = 0; i < N; ++i)
    std::ranges::transform(rows[i]->items(N), matrix[i].begin(), &Setting::number);
  return matrix;
}

Vector3 read_one_or_three(Setting& setting) {
  return setting.is_list() ? setting.vector3()
                           : Vector3{setting.number(), setting.number(), setting.number()};
}

/// From C11, C12 and C44.
Matrix6 cubic_matrix(const Vector3& constants) {
  Matrix6 matrix{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) matrix[i][j] = constants[i == j ? 0 : 1];
    matrix[3 + i][3 + i] = constants[2];
  }
  return matrix;
}

/// Calls a function that checks its constants, and says which entry it refused.
template <typename Function, typename... Constants>
auto checked_at(const Setting& entry, Function make, const Constants&... constants) {
  try {
    return make(constants...);
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
}

/// `lead` is the key that decides which others the entry needs.
Matrix6 read_stiffness(Setting& entry, Setting& lead, std::optional<ModulusLaw>& law) {
  if (lead.key == "stiffness") return checked_at(entry, checked_stiffness, read_matrix<6>(lead));
  if (lead.key == "cubic") return checked_at(entry, checked_stiffness, cubic_matrix(lead.vector3()));
  if (lead.key != "young") {
    const auto make = lead.key == "bulk" ? stiffness_from_bulk : stiffness_from_lame;
    return checked_at(entry, make, lead.number(), entry.require("shear").number());
  }
  Setting& poisson = entry.require("poisson");
  if (lead.is_list()) {
    return checked_at(entry, orthotropic_stiffness, lead.vector3(), read_planes(poisson),
                      read_planes(entry.require("shear")));
  }
  if (lead.is_map() || lead.spelling == "value") law = read_law(lead);
  return checked_at(entry, stiffness_from_young, law ? 1.0 : lead.number(), poisson.number());
}

void read_orientation(Setting& orientation, Material& material) {
  if (!orientation.is_map()) {
    material.orientation = orientation.text();
    return;
  }
  orientation.allow({"euler", "unit", "quaternion"});
  Setting& array = orientation.one_of({"euler", "quaternion"});
  material.orientation = array.text();
  if (array.key == "quaternion") {
    material.orientation_form = OrientationForm::quaternion;
    orientation.refuse_unused("quaternions");
    if (material.orientation.ends_with("Quats"))
      array.warning =
          "is read with w first, but DREAM.3D writes w last. For its files, name the Euler angles instead";
    return;
  }
  material.orientation_form = OrientationForm::euler;
  constexpr Words<AngleUnit, 2> units{{{"degrees", AngleUnit::degrees}, {"radians", AngleUnit::radians}}};
  if (const Setting* unit = orientation.find("unit")) material.angle_unit = unit->choice(units);
}

PlasticParameter read_parameter(Setting& setting) {
  if (setting.is_map() || setting.spelling == "value") return {.law = read_law(setting)};
  return {setting.number()};
}

std::vector<std::array<double, 2>> read_curve(Setting& setting) {
  std::vector<std::array<double, 2>> curve;
  for (Setting* point : setting.items()) {
    if (!point->is_list()) point->fail("each point of a curve is a pair, as in [[0, 250], [0.05, 310]]");
    const std::vector<Setting*> pair = point->items(2);
    curve.push_back({pair[0]->number(), pair[1]->number()});
  }
  if (curve.empty())
    setting.fail("give pairs of a plastic strain and a stress, as in [[0, 250], [0.05, 310]]");
  return curve;
}

Plasticity read_plasticity(Setting& block, const Matrix6& stiffness) {
  std::vector<std::string_view> keys{"model", "curve"};
  std::vector<std::string_view> models;
  for (const plasticity::LawKeys& law : plasticity::law_keys) {
    models.push_back(law.name);
    for (const plasticity::Parameter& parameter : law.parameters) {
      if (std::ranges::count(keys, parameter.key) == 0) keys.push_back(parameter.key);
    }
  }
  block.allow(keys);
  const plasticity::LawKeys& law = plasticity::law_keys[block.require("model").position_in(models)];
  Plasticity read{std::string(law.name)};
  if (Setting* curve = law.takes_curve ? block.find("curve") : nullptr) read.curve = read_curve(*curve);
  for (std::size_t k = 0; k < 2 && read.curve.empty(); ++k) {
    const plasticity::Parameter& kind = law.parameters[k];
    read.parameters[k] =
        read_parameter(kind.is_strength ? block.require(kind.key) : block.get(kind.key, Setting::of(0)));
  }
  block.refuse_unused(read.curve.empty() ? read.model : "a material with a 'curve'");
  try {
    check_plasticity(read, stiffness);
  } catch (const InputError& error) {
    block.fail(error.what());
  }
  return read;
}

void read_conductivity(Setting& setting, Material& material) {
  Matrix3 tensor{};
  if (setting.is_list() && !setting.children.empty() && setting.children.front().is_list()) {
    tensor = read_matrix<3>(setting);
  } else {
    if (setting.is_map() || setting.spelling == "value") material.conductivity_law = read_law(setting);
    const Vector3 along = material.conductivity_law ? Vector3{1, 1, 1} : read_one_or_three(setting);
    for (int axis = 0; axis < 3; ++axis) tensor[axis][axis] = along[axis];
  }
  material.conductivity = checked_at(setting, checked_conductivity, tensor);
}

/// What goes with a stiffness and with a conductivity alike.
void read_axes_and_density(Setting& entry, Material& material) {
  if (Setting* euler = entry.find("euler")) material.euler = euler->vector3();
  if (Setting* orientation = entry.find("orientation")) read_orientation(*orientation, material);
  if (Setting* density = entry.find("density")) {
    material.density = density->number();
    if (density->number() < 0) density->fail("must not be negative");
  }
}

/// One of them leads each form of a stiffness.
const std::initializer_list<std::string_view> stiffness_keys{"young", "bulk", "lambda", "stiffness", "cubic"};

void read_solid(Setting& entry, Material& material) {
  Setting& lead = entry.one_of(stiffness_keys);
  material.stiffness = read_stiffness(entry, lead, material.law);
  read_axes_and_density(entry, material);
  if (Setting* expansion = entry.find("expansion")) material.expansion = read_one_or_three(*expansion);
  if (Setting* block = entry.find("plasticity"))
    material.plasticity = read_plasticity(*block, *material.stiffness);
  entry.refuse_unused(fmt::format("a material given by '{}'{}", lead.key,
                                  lead.key == "young" ? " and 'poisson' in this form" : ""));
}

bool gives_stiffness(Setting& entry) {
  return std::ranges::any_of(stiffness_keys,
                             [&](std::string_view key) { return entry.find(key) != nullptr; });
}

Material read_material(Setting& entry, Physics physics) {
  entry.allow({"labels", "range",       "above",     "below",   "region",     "name",        "void",
               "young",  "poisson",     "bulk",      "shear",   "lambda",     "stiffness",   "cubic",
               "euler",  "orientation", "expansion", "density", "plasticity", "conductivity"});
  Material material{.range = read_range(entry), .source = entry.source};
  if (Setting* labels = entry.find("labels")) {
    for (Setting* label : labels->items()) material.labels.push_back(label->number());
  }
  if (Setting* regions = entry.find("region")) material.regions = read_regions(*regions);
  entry.find("name");  // Read later, with the names of the other entries.
  Setting* conductivity = entry.find("conductivity");
  if (conductivity != nullptr) read_conductivity(*conductivity, material);
  if (Setting* is_void = entry.find("void"); is_void != nullptr && is_void->flag()) {
    entry.refuse_unused("a void");
    return material;
  }
  if (physics == Physics::conduction && conductivity == nullptr)
    entry.fail("conduction needs its 'conductivity'. Give it one, or 'conductivity: 0' if it insulates");
  if (conductivity == nullptr || gives_stiffness(entry)) {
    read_solid(entry, material);
  } else if (physics == Physics::conduction) {
    read_axes_and_density(entry, material);
    entry.refuse_unused("a material without a stiffness");
  } else {
    entry.fail(
        "has only a 'conductivity', and this analysis needs its stiffness. Give it 'young' and 'poisson', or "
        "'void: true' if it has none");
  }
  return material;
}

std::string suggested_name(const Material& material, std::size_t position) {
  if (material.labels.size() == 1 && !material.range && material.regions.empty())
    return fmt::format("label_{}", material.labels[0]);
  if (material.regions.size() == 1 && !material.names_values())
    return fmt::format("region_{}", material.regions[0]);
  return fmt::format("material_{}", position);
}

void use_for_caps(const Setting& name, Physics physics, std::vector<Material>& materials) {
  Material& material = materials[find_material(name, materials)];
  if (!material.is_matter(physics) || material.law_in(physics) || !material.orientation.empty() ||
      least_shear_modulus(unturned_phase(material, physics), physics) == 0) {
    name.fail(fmt::format("caps need a solid with one {} throughout, such as {}", property_of(physics),
                          physics == Physics::conduction ? "{name: copper, conductivity: 400}"
                                                         : "{name: pmma, young: 2500, poisson: 0.3}"));
  }
  if (material.plasticity && material.plasticity->is_graded())
    name.fail("caps have no grey values, so their strengths must be numbers");
  material.fills_caps = true;
}

}  // namespace

std::size_t find_material(const Setting& name, const std::vector<Material>& materials) {
  std::vector<std::string_view> names;
  names.reserve(materials.size());
  for (const Material& material : materials) names.emplace_back(material.name);
  return name.position_in(names);
}

std::vector<Material> read_materials(Setting& list, Physics physics, const Setting* cap_material) {
  const std::vector<Setting*> entries = list.items();
  std::vector<Material> materials;
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (Setting* entry : entries)
    names.push_back(suggested_name(materials.emplace_back(read_material(*entry, physics)), names.size()));
  names = read_names(entries, std::move(names));
  for (std::size_t i = 0; i < materials.size(); ++i) materials[i].name = names[i];
  if (cap_material != nullptr) use_for_caps(*cap_material, physics, materials);
  for (std::size_t i = 0; i < materials.size(); ++i) {
    if (!materials[i].names_values() && materials[i].regions.empty() && !materials[i].fills_caps)
      entries[i]->fail(
          "say which image values this is for, with 'labels', 'range', 'above' or 'below', or give a "
          "'region'");
  }
  return materials;
}

}  // namespace feconv
