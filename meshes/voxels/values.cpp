#include "meshes/voxels/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "kernels/errors.hpp"
#include "kernels/runtime/host_memory.hpp"

namespace feconv {
namespace {

/// In the order of the alternatives of `VoxelValues`.
constexpr std::array held_types{VoxelType::uint8,  VoxelType::int8,  VoxelType::uint16,  VoxelType::int16,
                                VoxelType::uint32, VoxelType::int32, VoxelType::float32, VoxelType::float64};

template <std::size_t Alternative = 0>
VoxelValues zeros(VoxelType type, Index count) {
  if constexpr (Alternative == held_types.size()) {
    throw std::logic_error("an image cannot hold this voxel type");
  } else {
    if (type != held_types[Alternative]) return zeros<Alternative + 1>(type, count);
    return large_vector<typename std::variant_alternative_t<Alternative, VoxelValues>::value_type>(count);
  }
}

}  // namespace

std::string describe(const Index3& size) { return fmt::format("{} x {} x {}", size[0], size[1], size[2]); }

void check_size(const Index3& size) {
  if (std::ranges::min(size) >= 1 && std::ranges::max(size) <= max_extent) return;
  throw InputError(fmt::format("a size of {} voxels is not possible: each axis must have from 1 to {}.",
                               describe(size), max_extent));
}

Index bytes_per_voxel(VoxelType type) {
  constexpr std::array<Index, voxel_type_names.size()> bytes{1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
  return bytes.at(static_cast<std::size_t>(type));
}

std::string_view name_of(VoxelType type) { return voxel_type_names.at(static_cast<std::size_t>(type)).first; }

VoxelType real_type_for(VoxelType type) {
  return bytes_per_voxel(type) <= 2 || type == VoxelType::float32 ? VoxelType::float32 : VoxelType::float64;
}

VoxelType type_of(const VoxelValues& values) { return held_types.at(values.index()); }

double memory_share(const Communicator& ranks) {
  const std::size_t share = available_host_bytes(ranks.info().count_on_machine);
  return static_cast<double>(ranks.each(share)[ranks.rank()]);
}

void require_image_bytes(double bytes, const Index3& size, double share) {
  const double available = std::min(share, static_cast<double>(available_host_bytes()));
  if (bytes <= available) return;
  // Coarsening is no remedy here, nor is a crop along x or y: they start from whole layers.
  throw ResourceError(fmt::format(
      "Holding {} voxels of the image needs {} of memory, and {} is available. Use a smaller image, "
      "a machine with more memory, or ranks on more machines.",
      describe(size), format_bytes(bytes), format_bytes(available)));
}

VoxelValues allocate_values(VoxelType type, const Index3& size, double share) {
  check_size(size);
  require_image_bytes(static_cast<double>(product(size) * bytes_per_voxel(type)), size, share);
  return zeros(type, product(size));
}

std::span<std::byte> bytes_of(VoxelValues& values) {
  return std::visit([](auto& typed) { return std::as_writable_bytes(std::span(typed)); }, values);
}

void load_row(const VoxelValues& values, Index first, std::span<double> row) {
  std::visit([&](const auto& typed) { std::copy_n(typed.begin() + first, row.size(), row.begin()); }, values);
}

void store_row(std::span<const double> row, VoxelValues& values, Index first) {
  std::visit([&](auto& typed) { std::copy(row.begin(), row.end(), typed.begin() + first); }, values);
}

}  // namespace feconv
