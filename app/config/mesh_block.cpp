// The `mesh` block. Which keys suit which file or shape is for load_image to say.
#include <fmt/core.h>

#include "app/config/blocks.hpp"

namespace feconv {
namespace {

/// One number stands for all three axes.
Index3 read_counts(Setting& setting) {
  if (setting.is_list()) return setting.index3(1);
  const Index count = setting.integer(1);
  return {count, count, count};
}

Generator read_generator(Setting& block, const MeshContext& context) {
  block.allow(
      {"shape", "size", "volume_fraction", "radius", "axis", "cells", "count", "seed", "gap", "sheet"});
  Generator generator;
  generator.shape = block.require("shape").choice(shape_names);
  generator.cells = read_counts(block.get("cells", Setting::of(1)));
  if (Setting* fraction = block.find("volume_fraction")) generator.volume_fraction = fraction->number();
  if (Setting* radius = block.find("radius")) generator.radius = radius->positive();
  if (const Setting* axis = block.find("axis")) generator.axis = axis->choice(axis_words);
  if (Setting* count = block.find("count")) generator.count = count->integer(1);
  if (Setting* seed = block.find("seed")) generator.seed = static_cast<std::uint64_t>(seed->integer(0));
  if (Setting* gap = block.find("gap")) generator.gap = gap->number();
  if (Setting* sheet = block.find("sheet")) generator.sheet = sheet->flag();
  if (context.has_accuracy && block.find("size") == nullptr) {
    std::vector<Setting> counts;
    for (const Index count : starting_size(generator))
      counts.push_back(Setting::of(static_cast<double>(count)));
    block.get("size", Setting::list(counts));
  }
  generator.size = read_counts(block.require("size"));
  return generator;
}

/// Only a shape has a default to record.
std::optional<Voxels> read_voxels(Setting& mesh, const MeshSource& source, const MeshContext& context) {
  constexpr Words<Voxels, 2> words{{{"partial", Voxels::partial}, {"whole", Voxels::whole}}};
  constexpr const char* steps = "calibrate, smooth, regions, crop: solid, rotate, resample or caps";
  const bool of_shape = source.generate || is_stl_part(source);
  const std::string objection = source.needs_image() ? steps : context.needs_whole_voxels;
  if (of_shape && source.needs_image() && context.has_accuracy)
    mesh.fail(fmt::format("'accuracy' makes a shape anew at each size, which does not work with {}", steps));
  if (of_shape) mesh.get("voxels", Setting::scalar(objection.empty() ? "partial" : "whole"));
  const Setting* setting = mesh.find("voxels");
  if (setting == nullptr) return std::nullopt;
  const Voxels voxels = setting->choice(words);
  if (voxels == Voxels::partial && !objection.empty()) {
    setting->fail(fmt::format("partial voxels do not work with {}. Write whole, or leave it out", objection));
  }
  return voxels;
}

void read_size_and_layout(Setting& mesh, MeshSource& source) {
  constexpr Words<ByteOrder, 2> byte_orders{{{"little", ByteOrder::little}, {"big", ByteOrder::big}}};
  if (Setting* size = mesh.find("size"); size != nullptr && is_stl_part(source)) {
    if (size->is_list()) size->fail("for an STL part, give one number: the voxels along its longest edge");
    source.part_size = size->integer(1);
  } else if (size != nullptr) {
    source.size = size->index3(1);
    mesh.get("dtype", Setting::scalar("uint8"));
    mesh.get("byte_order", Setting::scalar("little"));
    mesh.get("offset", Setting::of(0));
  }
  if (const Setting* dtype = mesh.find("dtype")) source.dtype = dtype->choice(voxel_type_names);
  if (const Setting* order = mesh.find("byte_order")) source.byte_order = order->choice(byte_orders);
  if (Setting* offset = mesh.find("offset")) source.offset = offset->integer(0);
}

Crop read_crop(Setting& crop) {
  if (crop.kind == Setting::Kind::text)
    crop.fail("expected the word solid, or {from: [x, y, z], size: [x, y, z]}");
  crop.allow({"from", "size"});
  const Setting corner = Setting::list(std::vector(3, Setting::of(0)));
  return {.from = crop.get("from", corner).index3(0), .size = crop.require("size").index3(1)};
}

}  // namespace

Vector3 read_spacing(Setting& setting) {
  if (!setting.is_list()) return {setting.positive(), setting.positive(), setting.positive()};
  const std::vector<Setting*> xyz = setting.items(3);
  return {xyz[0]->positive(), xyz[1]->positive(), xyz[2]->positive()};
}

MeshSource read_mesh(Setting& mesh, const std::filesystem::path& folder, const MeshContext& context) {
  constexpr Words<AxisOrder, 2> orders{{{"zyx", AxisOrder::zyx}, {"xyz", AxisOrder::xyz}}};
  mesh.allow({"file",          "generate", "dataset",         "size",      "dtype",  "byte_order",
              "offset",        "spacing",  "order",           "calibrate", "smooth", "mask",
              "mask_dataset",  "regions",  "regions_dataset", "crop",      "rotate", "resample",
              "interpolation", "refine",   "coarsen",         "caps",      "voxels", "islands"});
  MeshSource source;
  if (Setting* file = mesh.find("file")) source.file = read_path(*file, folder);
  if (Setting* generate = mesh.find("generate")) source.generate = read_generator(*generate, context);
  if (const Setting* dataset = mesh.find("dataset")) source.dataset = dataset->text();
  read_size_and_layout(mesh, source);
  if (Setting* spacing = mesh.find("spacing")) source.spacing = read_spacing(*spacing);
  if (const Setting* order = mesh.find("order")) source.order = order->choice(orders);
  if (Setting* mask = mesh.find("mask")) source.mask = read_path(*mask, folder);
  if (const Setting* dataset = mesh.find("mask_dataset")) source.mask_dataset = dataset->text();
  if (Setting* crop = mesh.find("crop")) {
    source.crop_to_solid = crop->spelling == "solid";
    if (!source.crop_to_solid) source.crop = read_crop(*crop);
  }
  read_image_steps(mesh, folder, source);
  source.refine = mesh.get("refine", Setting::of(1)).integer(1);
  source.coarsen = mesh.get("coarsen", Setting::of(1)).integer(1);
  source.voxels = read_voxels(mesh, source, context);
  source.refined_to_accuracy = context.has_accuracy;
  return source;
}

}  // namespace feconv
