feconv_test(materials
  materials/bounds_test.cpp materials/elasticity_test.cpp materials/materials_test.cpp reference/eigen_check_test.cpp
  LINK feconv::reference)

feconv_test(engine
  linear/stopping_test.cpp multigrid/hard_images_test.cpp multigrid/multigrid_test.cpp multigrid/schwarz/schwarz_test.cpp
  drivers/equilibrium_test.cpp analyses/image_batch_test.cpp
  LINK feconv::solver feconv::reference)

feconv_test(solver
  analyses/cell_test.cpp analyses/eigen_test.cpp analyses/fixtures.cpp analyses/plates_test.cpp
  analyses/ranks_test.cpp analyses/run_test.cpp analyses/static_test.cpp analyses/survey_test.cpp
  analyses/defaults_test.cpp analyses/elements_test.cpp analyses/fluids_test.cpp analyses/loose_pieces_test.cpp
  analyses/cut_voxels_test.cpp analyses/places_test.cpp analyses/plasticity_test.cpp analyses/resolution_test.cpp
  analyses/conduction_test.cpp analyses/memory_test.cpp analyses/statistics_test.cpp analyses/nullspace/null_space_test.cpp
  LINK feconv::solver feconv::connectivity feconv::meshes feconv::reference)
