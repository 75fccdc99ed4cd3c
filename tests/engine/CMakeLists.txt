feconv_test(engine multigrid_test.cpp patch_test.cpp ranks_test.cpp stencil_test.cpp stopping_test.cpp
  LINK feconv::engine feconv::eigen_check)
