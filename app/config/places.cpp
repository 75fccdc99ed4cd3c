// A condition's `where`, and a plate's place.
#include <fmt/core.h>

#include "app/config/blocks.hpp"

namespace feconv {
namespace {

constexpr Words<Face, 6> face_words{{{"x_min", {0, false}},
                                     {"x_max", {0, true}},
                                     {"y_min", {1, false}},
                                     {"y_max", {1, true}},
                                     {"z_min", {2, false}},
                                     {"z_max", {2, true}}}};

std::optional<Face> read_end(Setting& where) {
  const Setting* end = where.find("end");
  return end != nullptr ? std::optional(end->choice(face_words)) : std::nullopt;
}

Cylinder read_cylinder(Setting& block) {
  block.allow({"axis", "centre", "radius"});
  Cylinder cylinder{.axis = block.get("axis", Setting::scalar("z")).choice(axis_words)};
  const std::vector<Setting*> across = block.require("centre").items(2);
  cylinder.centre[plane_axes(cylinder.axis)[0]] = across[0]->number();
  cylinder.centre[plane_axes(cylinder.axis)[1]] = across[1]->number();
  Setting& radius = block.require("radius");
  if (radius.is_list()) cylinder.inner_radius = radius.items(2).front()->number();
  cylinder.outer_radius = radius.items().back()->positive();
  if (cylinder.inner_radius < 0 || cylinder.inner_radius > cylinder.outer_radius)
    radius.fail("give the inner radius first, and then the outer one");
  return cylinder;
}

HalfSpace read_half_space(Setting& block) {
  block.allow({"point", "normal"});
  const HalfSpace half{block.require("point").vector3(), block.require("normal").vector3()};
  if (half.normal == Vector3{}) block.require("normal").fail("must not be zero");
  return half;
}

Combination read_combination(Setting& lead, const std::vector<Material>& materials) {
  using Kind = Combination::Kind;
  constexpr Words<Kind, 3> kinds{{{"all", Kind::all}, {"any", Kind::any}, {"not", Kind::none}}};
  Combination combination{Setting::scalar(lead.key).choice(kinds), {}};
  for (Setting* part : lead.key == "not" && !lead.is_list() ? std::vector{&lead} : lead.items())
    combination.parts.push_back(read_where(*part, materials));
  if (combination.parts.empty()) lead.fail("list at least one place");
  return combination;
}

/// `lead` is the key that decides which others the place needs.
Where read_place(Setting& where, Setting& lead, const std::vector<Material>& materials) {
  if (lead.key == "from") return NodeBox{lead.index3(0), where.require("to").index3(0)};
  if (lead.key == "surface") return Surface{lead.choice(face_words), where.require("depth").integer(0)};
  if (lead.key == "material")
    return MaterialNodes{materials[find_material(lead, materials)].name, read_end(where)};
  if (lead.key == "region") return RegionNodes{read_regions(lead), read_end(where)};
  if (lead.key == "cylinder") return read_cylinder(lead);
  if (lead.key == "beyond") return read_half_space(lead);
  return read_combination(lead, materials);
}

}  // namespace

Where read_where(Setting& where, const std::vector<Material>& materials) {
  if (where.is_list()) where.fail("to join several places, write {any: [...]} or {all: [...]}");
  if (!where.is_map()) return where.choice(face_words);
  where.allow({"from", "to", "material", "region", "end", "surface", "depth", "cylinder", "beyond", "all",
               "any", "not"});
  Setting& lead =
      where.one_of({"from", "material", "region", "surface", "cylinder", "beyond", "all", "any", "not"});
  Where place = read_place(where, lead, materials);
  where.refuse_unused(fmt::format("a place given by '{}'", lead.key));
  return place;
}

}  // namespace feconv
