// The keys of `mesh` that make a model of a scan.
#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "app/config/blocks.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

double read_not_negative(Setting& setting) {
  if (setting.number() < 0) setting.fail(fmt::format("must not be negative, as {} is", setting.spelling));
  return setting.value;
}

/// A list of N, or one setting that stands for them all.
template <std::size_t N>
std::vector<Setting*> one_or_each(Setting& setting) {
  return setting.is_list() ? setting.items(N) : std::vector(N, &setting);
}

void read_calibration(Setting& setting, MeshSource& source) {
  if (setting.is_map()) setting.fail("expected true, for the file's own, or [slope, intercept]");
  if (!setting.is_list()) {
    if (setting.flag()) source.calibrate = FileCalibration{};
    return;
  }
  const std::vector<Setting*> line = setting.items(2);
  if (line[0]->number() == 0)
    setting.fail("a slope of 0 would leave nothing of the image. Give [slope, intercept]");
  source.calibrate = Scaling{line[0]->number(), line[1]->number()};
}

Smoothing read_smoothing(Setting& block) {
  block.allow({"sigma", "support"});
  Smoothing smoothing;
  Setting& sigma = block.require("sigma");
  std::ranges::transform(one_or_each<3>(sigma), smoothing.sigma.begin(),
                         [](Setting* one) { return read_not_negative(*one); });
  // As in SciPy.
  std::vector<Setting> usual;
  for (const double width : smoothing.sigma) usual.push_back(Setting::of(std::floor(4 * width + 0.5)));
  Setting& support = block.get("support", sigma.is_list() ? Setting::list(usual) : usual.front());
  std::ranges::transform(one_or_each<3>(support), smoothing.support.begin(),
                         [](Setting* one) { return one->integer(0); });
  if (std::ranges::max(smoothing.support) > Smoothing::largest_support)
    support.fail(fmt::format("may be at most {}. It is in voxels, as sigma is", Smoothing::largest_support));
  if (smoothing.sigma != Vector3{} && smoothing.support == Index3{})
    block.warning = "has no effect, since its support is 0. Both it and sigma are in voxels, not lengths";
  return smoothing;
}

void read_region_files(Setting& regions, const std::filesystem::path& folder, MeshSource& source) {
  if (!regions.is_list()) {
    source.regions = read_path(regions, folder);
    return;
  }
  if (regions.children.empty() || regions.children.size() > std::numeric_limits<Region>::max())
    regions.fail("give an image of labels, or a list of masks");
  for (Setting* mask : regions.items()) source.region_masks.push_back(read_path(*mask, folder));
}

Matrix3 read_rotation(Setting& turns) {
  Matrix3 rotation = upright;
  for (Setting* turn : turns.is_list() ? turns.items() : std::vector{&turns}) {
    turn->allow({"axis", "angle"});
    const int axis = turn->require("axis").choice(axis_words);
    rotation = matrix_product(rotation_about(axis, turn->require("angle").number()), rotation);
  }
  return rotation;
}

void read_interpolation(Setting& mesh, MeshSource& source) {
  constexpr Words<std::optional<Interpolation>, 3> words{
      {{"auto", {}}, {"linear", Interpolation::linear}, {"nearest", Interpolation::nearest}}};
  if (source.regrids()) {
    source.interpolation = mesh.choice_of("interpolation", words);
  } else if (const Setting* given = mesh.find("interpolation")) {
    given->fail("applies only to 'rotate' and 'resample'. Remove it");
  }
}

Caps read_caps(Setting& block) {
  block.allow({"axis", "thickness", "depth", "material", "region"});
  Caps caps{.axis = block.get("axis", Setting::scalar("z")).choice(axis_words)};
  const auto length = [](Setting* one) { return read_not_negative(*one); };
  Setting& thickness = block.require("thickness");
  std::ranges::transform(one_or_each<2>(thickness), caps.thickness.begin(), length);
  if (caps.thickness == Sides<double>{}) thickness.fail("must be greater than 0, at one end at least");
  std::ranges::transform(one_or_each<2>(block.require("depth")), caps.depth.begin(), length);
  block.require("material");
  if (Setting* regions = block.find("region")) caps.regions = read_regions(*regions);
  return caps;
}

}  // namespace

std::vector<Region> read_regions(Setting& setting) {
  constexpr Region largest = std::numeric_limits<Region>::max();
  std::vector<Region> regions;
  for (Setting* region : setting.items()) {
    if (region->integer(0) > largest) region->fail(fmt::format("regions go up to {}", largest));
    regions.push_back(static_cast<Region>(region->value));
  }
  if (regions.empty()) setting.fail("name a region, or remove the key");
  return regions;
}

const Setting* find_cap_material(Setting& mesh) {
  Setting* caps = mesh.find("caps");
  if (caps == nullptr) return nullptr;
  read_caps(*caps);
  return caps->find("material");
}

void read_image_steps(Setting& mesh, const std::filesystem::path& folder, MeshSource& source) {
  if (Setting* calibrate = mesh.find("calibrate")) read_calibration(*calibrate, source);
  if (Setting* smooth = mesh.find("smooth")) source.smooth = read_smoothing(*smooth);
  if (Setting* regions = mesh.find("regions")) read_region_files(*regions, folder, source);
  if (const Setting* dataset = mesh.find("regions_dataset")) source.regions_dataset = dataset->text();
  if (Setting* rotate = mesh.find("rotate")) source.rotation = read_rotation(*rotate);
  if (Setting* resample = mesh.find("resample")) source.resample = read_spacing(*resample);
  read_interpolation(mesh, source);
  if (Setting* caps = mesh.find("caps")) source.caps = read_caps(*caps);
}

}  // namespace feconv
