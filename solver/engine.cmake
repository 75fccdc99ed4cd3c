# Equilibrium and Solution: CG, multigrid, and what follows from a displacement.
feconv_library(engine
  engine/equilibrium.cpp engine/planning.cpp engine/stopping.cpp engine/voxel_seams.cpp
  multigrid/dense_inverse.cpp multigrid/gathering.cpp
  PORTABLE
    engine/balance.cpp engine/conjugate_gradients.cpp engine/device_load.cpp engine/device_model.cpp
    engine/free_motions.cpp engine/preconditioner.cpp engine/solution.cpp engine/solution_fields.cpp
    engine/solution_statistics.cpp
    multigrid/block_matrix.cpp multigrid/coarsening.cpp multigrid/grains.cpp multigrid/mesh_seams.cpp
    multigrid/multigrid.cpp multigrid/node_transfer.cpp multigrid/patch.cpp multigrid/patch_matrix.cpp
    multigrid/patch_mesh.cpp multigrid/smoother.cpp multigrid/soft_modes.cpp
    multigrid/voxel_cells.cpp multigrid/voxel_galerkin.cpp multigrid/voxel_transfer.cpp)
target_link_libraries(feconv_engine PUBLIC feconv::kernels feconv::materials PRIVATE feconv::connectivity)
target_compile_options(feconv_engine PRIVATE ${feconv_vector_flags})
