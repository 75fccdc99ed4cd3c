// A Schwarz subdomain: the few voxels on which the cycle is slow, such as grains that hang by a thin neck.
#pragma once

#include <optional>

#include "solver/discretization/device_model.hpp"

namespace feconv {

/// The share of the solid voxels that a subdomain is laid over. Its rim about doubles that.
inline constexpr double subdomain_share = 3e-3;

/// A load seldom turns all the grains that the next one will.
inline constexpr int most_subdomains = 2;

/// Of one connected part: enough for two hinges in a row.
inline constexpr int most_deflated_modes = 6;

struct SubdomainMesh {
  /// Where its nodes lie in a vector of the voxels, ascending.
  PackList nodes;
  /// The model's, but the nodes on the rim, its boundary, are held.
  Buffer<InverseDiagonal> diagonal;
  /// Where its voxels lie in the model's materials.
  Buffer<Index> voxels;
  /// [corner][voxel].
  Buffer<std::int32_t> node_of_corner;
  Interface interface;
};

/// Lays a subdomain over the voxels that the batch of displacements `errors` turn most, unless much of the
/// turning would be left outside. `scratch` needs room for one vector.
template <class T>
std::optional<SubdomainMesh> find_subdomain(Reduction& reduction, const DeviceModel& model,
                                            ConstVector<T, dofs> errors, Scratch& scratch);

}  // namespace feconv
