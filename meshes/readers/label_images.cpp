#include "meshes/readers/label_images.hpp"

#include <cmath>
#include <limits>

#include "meshes/readers/format.hpp"
#include "meshes/readers/second_image.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

struct LabelFile {
  /// In the config, after "mesh.".
  std::string key;
  std::filesystem::path file;
  std::string dataset;
};

/// It shares the image's `order`, and a raw one is a byte a voxel. It needs no spacing of its own.
VoxelValues read_labels(const LabelFile& labels, const MeshSource& of_image, ImagePart& part,
                        const Communicator& ranks) {
  MeshSource source{.file = labels.file, .dataset = labels.dataset, .spacing = part.image.spacing};
  try {
    const Format& format = format_of(source);
    if (format.takes_order) source.order = of_image.order;
    if (format.takes_size) source.size = part.whole_size;
    ImagePart second = read_second_image(source, part, memory_share(ranks));
    for (const std::string& warning : second.warnings)
      part.warnings.push_back(fmt::format("mesh.{}: {}", labels.key, warning));
    return std::move(second.image.values);
  } catch (const InputError& error) {
    refuse("mesh.{}: {}", labels.key,
           with_dataset_key(error.what(), fmt::format("mesh.{}_dataset", labels.key)));
  }
}

/// Calls `take(voxel, label)` for each voxel, which returns whether the label can be used. Returns how many
/// in the whole image cannot.
template <class Take>
Index take_labels(const VoxelValues& labels, const ImagePart& part, const Communicator& ranks,
                  const Take& take) {
  // A layer that several ranks hold is counted by the lowest.
  const std::vector<Index> ends = ranks.each(part.layers.end);
  const Index first_counted =
      ranks.first() ? 0
                    : (ends[ranks.rank() - 1] - part.layers.begin) * part.whole_size[0] * part.whole_size[1];
  Index unusable = 0;
  const auto take_all = [&](const auto& values) {
#pragma omp parallel for reduction(+ : unusable)
    for (Index voxel = 0; voxel < std::ssize(values); ++voxel)
      unusable += !take(voxel, static_cast<double>(values[voxel])) && voxel >= first_counted;
  };
  std::visit(take_all, labels);
  return ranks.sum(unusable);
}

/// Calls `take(voxel, whether it is inside)` for each voxel.
template <class Take>
void take_mask(const LabelFile& mask, const MeshSource& source, ImagePart& part, const Communicator& ranks,
               const Take& take) {
  const Index unusable =
      take_labels(read_labels(mask, source, part, ranks), part, ranks, [&](Index voxel, double label) {
        take(voxel, label != 0);
        return !std::isnan(label);
      });
  if (unusable > 0)
    refuse("mesh.{}: {} voxels of {} are NaN. Set them to 0 (outside) or 1.", mask.key, unusable,
           mask.file.string());
}

void add_mask(ImagePart& part, const MeshSource& source, const Communicator& ranks) {
  Image& image = part.image;
  const bool masked_before = !image.mask.empty();
  image.mask_is_outline = true;
  if (!masked_before)
    image.mask = std::get<0>(allocate_values(VoxelType::uint8, image.size, memory_share(ranks)));
  take_mask({"mask", source.mask, source.mask_dataset}, source, part, ranks, [&](Index voxel, bool inside) {
    image.mask[voxel] = inside && (!masked_before || image.mask[voxel] != 0) ? 1 : 0;
  });
}

void add_regions(ImagePart& part, const MeshSource& source, const Communicator& ranks) {
  std::vector<Region>& regions = part.image.regions;
  regions =
      std::get<std::vector<Region>>(allocate_values(VoxelType::int16, part.image.size, memory_share(ranks)));
  Region number = 0;
  for (const std::filesystem::path& file : source.region_masks) {
    ++number;
    take_mask({"regions", file, source.regions_dataset}, source, part, ranks, [&](Index voxel, bool inside) {
      if (inside) regions[voxel] = number;
    });
  }
  if (source.regions.empty()) return;
  constexpr Region largest = std::numeric_limits<Region>::max();
  const VoxelValues labels =
      read_labels({"regions", source.regions, source.regions_dataset}, source, part, ranks);
  const Index unusable = take_labels(labels, part, ranks, [&](Index voxel, double label) {
    const bool usable = label >= 0 && label <= largest && label == std::floor(label);
    if (usable) regions[voxel] = static_cast<Region>(label);
    return usable;
  });
  if (unusable > 0) {
    refuse("mesh.regions: {} voxels of {} are no whole numbers from 0 to {}. Give an image of labels.",
           unusable, source.regions.string(), largest);
  }
}

}  // namespace

void add_mask_and_regions(ImagePart& part, const MeshSource& source, const Communicator& ranks) {
  if (!source.mask.empty()) add_mask(part, source, ranks);
  if (source.has_regions()) add_regions(part, source, ranks);
}

}  // namespace feconv
