// The boundary conditions of a cell that is homogenized. All functions are collective, and none takes
// CellBoundary::automatic.
#pragma once

#include "solver/analyses/specimen/specimen.hpp"
#include "solver/model/loading.hpp"

namespace feconv::analyses {

/// Whether the supports differ between the strains.
constexpr bool supports_vary(CellBoundary boundary) {
  return boundary == CellBoundary::mixed || boundary == CellBoundary::direct;
}

/// An image that is one voxel thick stands for a plane problem. Conditions that would hold all its nodes, by
/// its two large faces, let it repeat along that axis instead.
Periodic periodic_axes(CellBoundary boundary, const Index3& size);

/// Removes the pieces that a mean strain cannot load: those that neither percolate nor touch a face of the
/// box that is held.
void keep_cell_pieces(Specimen& specimen, CellBoundary boundary);

/// The Dirichlet conditions: the nodes and components whose displacement is that of the mean strain. Where
/// they vary, that strain has the Voigt index `component`; any index but 3 to 5 gives the supports of the
/// normal strains.
Supports cell_supports(const Specimen& specimen, CellBoundary boundary, int component);

/// Empty, or if the sample is a core with void around it, a message with the crop that fits inside.
std::string advice_on_core(const Specimen& specimen);

/// The mean thermal expansion of the solid, estimated from a sample of its voxels.
Vector6 mean_expansion(const Specimen& specimen);

/// The noise floor: an effective stiffness above this is not the solver's error.
double stiffness_noise(const Specimen& specimen, const SolverOptions& options);

/// For each piece, whether it joins the two faces across the axis, or its own periodic copy along it.
std::vector<bool> crossing_pieces(const ConnectedVoxels& matter, int axis);

}  // namespace feconv::analyses
