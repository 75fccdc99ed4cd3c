// The solid's conventionally assembled equations, as the reference for the matrix-free ones. Unknowns are
// numbered n * node + component, where the model has n components. sealed_pores.hpp adds the fluids.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>

#include "solver/model/loading.hpp"
#include "solver/model/model.hpp"
#include "solver/reference/gauss_element.hpp"

namespace feconv {

using StiffnessMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// The nodes at a voxel's corners.
std::array<Index, 8> voxel_nodes(const Model& model, Index voxel);
const Phase& voxel_phase(const Model& model, Index voxel);

/// Has an entry wherever two nodes share a solid voxel.
using NodeGraph = Eigen::SparseMatrix<float>;
NodeGraph node_graph(const Model& model);

/// Relative to the first corner, so that a translation cancels before anything is rounded.
ElementVector corner_displacements(const std::array<Index, 8>& nodes, const Eigen::VectorXd& unknowns, int n);

/// A matrix of zeros with an n x n block for each entry of the graph.
StiffnessMatrix block_pattern(const NodeGraph& graph, int n);
/// Adds `factor` times `unit` to such a matrix.
void add_element(const std::array<Index, 8>& nodes, double factor, const ElementMatrix& unit, int n,
                 StiffnessMatrix& matrix);

/// K, without supports: compressed, with both triangles. A node that touches no solid has empty rows.
StiffnessMatrix assemble_stiffness(const Model& model);

/// The load vector: the external forces, less the internal forces of the uniform and the thermal strain. The
/// Dirichlet values are not in it.
Eigen::VectorXd assemble_forces(const Model& model, const Load& load);

/// The residual: assemble_forces less K `unknowns`. It is summed from stresses at the Gauss points, which
/// loses far less to rounding than the product with K where stiff parts move a long way.
Eigen::VectorXd unbalanced_forces(const Model& model, const Load& load, const Eigen::VectorXd& unknowns);

/// K's diagonal as the sum of the elements' diagonals. The assembled one can cancel to zero where an
/// element's corners are periodic copies of each other.
Eigen::VectorXd stiffness_scales(const Model& model);

/// Twice the strain energy of a temperature change in a body that cannot move.
double twice_thermal_energy(const Model& model, double temperature_change);

/// Twice the strain energy of the displacement `strain` x + `unknowns`, with no thermal strain. It is summed
/// from strains at the Gauss points, so a rigid motion, however large, adds next to nothing.
double twice_strain_energy(const Model& model, const Vector6& strain, const Eigen::VectorXd& unknowns);

}  // namespace feconv
