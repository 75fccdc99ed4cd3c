feconv_library(materials
  materials/constants.cpp materials/cut_phases.cpp materials/elasticity.cpp materials/image_values.cpp
  materials/lamination.cpp materials/mandel.cpp materials/moduli.cpp
  materials/material_census.cpp materials/material_map.cpp materials/materials.cpp materials/orientations.cpp
  materials/orthotropy.cpp materials/plastic_materials.cpp
  materials/small_system.cpp materials/stiffness_error.cpp materials/bounds.cpp)
target_link_libraries(feconv_materials PUBLIC feconv::base PRIVATE Eigen3::Eigen)

feconv_library(reference reference/assembly.cpp reference/eigen_check.cpp reference/gauss_element.cpp
  reference/plastic_check.cpp reference/plastic_laws.cpp reference/sealed_pores.cpp reference/sparse_solver.cpp)
target_link_libraries(feconv_reference PUBLIC feconv::materials Eigen3::Eigen)

feconv_library(equations linear/linear_system.cpp linear/stopping.cpp discretization/voxel_interface.cpp
  PORTABLE
    linear/chebyshev.cpp linear/conjugate_gradients.cpp linear/true_residual.cpp linear/vector_space.cpp
    discretization/batch_products.cpp discretization/device_load.cpp discretization/device_model.cpp
    discretization/device_pores.cpp discretization/null_space_projector.cpp discretization/stored_nodes.cpp
    postprocess/sensitivities.cpp postprocess/solution.cpp postprocess/solution_failure.cpp postprocess/solution_slices.cpp
    postprocess/solution_error.cpp postprocess/solution_statistics.cpp postprocess/solution_work.cpp
    postprocess/solution_yield.cpp postprocess/solution_flux.cpp postprocess/field_reader.cpp
    discretization/plastic_voxels.cpp discretization/tangent.cpp)
target_link_libraries(feconv_equations PUBLIC feconv::kernels feconv::materials)

find_package(Threads REQUIRED)
feconv_library(multigrid
  multigrid/cpu_block_product.cpp multigrid/dense_inverse.cpp multigrid/gathering.cpp multigrid/level_size.cpp
  multigrid/multigrid.cpp
  PORTABLE
    multigrid/schwarz/deflation_space.cpp multigrid/schwarz/schwarz.cpp multigrid/schwarz/subdomain_matrix.cpp
    multigrid/schwarz/subdomain_mesh.cpp multigrid/schwarz/subdomain_parts.cpp
    multigrid/agglomerates.cpp multigrid/block_matrix.cpp multigrid/coarse_interface.cpp multigrid/coarsening.cpp
    multigrid/levels.cpp multigrid/node_transfer.cpp multigrid/specks.cpp multigrid/stiff_set.cpp
    multigrid/voxel_galerkin.cpp multigrid/voxel_transfer.cpp)
target_link_libraries(feconv_multigrid PUBLIC feconv::equations PRIVATE feconv::connectivity Threads::Threads)

feconv_library(solver
  drivers/equilibrium.cpp drivers/planning.cpp drivers/plastic_equilibrium.cpp drivers/releases.cpp
  drivers/stepped_load.cpp
  analyses/specimen/fillers.cpp analyses/specimen/fluids.cpp analyses/specimen/gauge.cpp
  analyses/specimen/immersed.cpp analyses/specimen/node_labels.cpp
  analyses/specimen/outline.cpp analyses/specimen/slabs.cpp analyses/specimen/specimen.cpp
  analyses/specimen/voxel_labels.cpp analyses/specimen/voxel_sets.cpp
  analyses/nullspace/free_bodies.cpp analyses/nullspace/linkage.cpp analyses/nullspace/null_space.cpp
  analyses/nullspace/resultants.cpp analyses/nullspace/rigid_motions.cpp analyses/nullspace/solvability.cpp
  analyses/nullspace/sparse_null_space.cpp
  analyses/boundary/cell.cpp analyses/boundary/conditions.cpp analyses/boundary/facets.cpp
  analyses/boundary/places.cpp analyses/boundary/plates.cpp analyses/boundary/spread.cpp
  analyses/boundary/pressures.cpp analyses/boundary/support_set.cpp analyses/boundary/walls.cpp
  analyses/boundary/wrap.cpp
  analyses/case_runner.cpp analyses/cell_batch.cpp analyses/coarsening_error.cpp analyses/element_choice.cpp
  analyses/extrapolation.cpp analyses/failure.cpp analyses/homogenization.cpp analyses/refinement.cpp
  analyses/image_batch.cpp analyses/mechanical_test.cpp analyses/modulus_error.cpp analyses/resources.cpp analyses/solve.cpp
  analyses/load_path.cpp analyses/load_steps.cpp
  analyses/load_curve.cpp analyses/cell_steps.cpp analyses/test_rig.cpp
  analyses/test_steps.cpp analyses/conductivity.cpp analyses/steady_flow.cpp
  analyses/static_analysis.cpp analyses/validator.cpp analyses/warnings.cpp)
target_link_libraries(feconv_solver
  PUBLIC feconv::multigrid
  PRIVATE feconv::connectivity feconv::meshes feconv::reference Eigen3::Eigen Threads::Threads)
