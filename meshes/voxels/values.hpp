// Access to voxel values of any number type, a row at a time.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "meshes/image.hpp"
#include "meshes/voxels/portion.hpp"
#include "meshes/voxels/voxel_type.hpp"

namespace feconv {

/// The most voxels along one axis. It keeps every count of voxels and bytes far inside 64 bits.
inline constexpr Index max_extent = Index{1} << 19;

/// "100 x 100 x 50".
std::string describe(const Index3& size);

/// Throws an InputError unless every extent lies between 1 and `max_extent`.
void check_size(const Index3& size);

Index bytes_per_voxel(VoxelType type);

std::string_view name_of(VoxelType type);

/// The narrowest floating-point type that holds every value of this one.
VoxelType real_type_for(VoxelType type);

VoxelType type_of(const VoxelValues& values);

/// This rank's share of its machine's available memory, in bytes. Collective, so that no rank allocates
/// before all have measured.
double memory_share(const Communicator& ranks);

/// Throws a ResourceError unless `bytes` fit both in the available memory and in `share`. `size` is for the
/// message.
void require_image_bytes(double bytes, const Index3& size, double share = Portion().memory);

/// Zeros for an image of that size, or a ResourceError. The type must be one that `VoxelValues` has.
VoxelValues allocate_values(VoxelType type, const Index3& size, double share = Portion().memory);

std::span<std::byte> bytes_of(VoxelValues& values);

/// Fills `row` with the values from index `first` on. A double holds any of them exactly.
void load_row(const VoxelValues& values, Index first, std::span<double> row);

/// The reverse, for numbers that the values' type can hold.
void store_row(std::span<const double> row, VoxelValues& values, Index first);

}  // namespace feconv
