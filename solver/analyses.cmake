feconv_library(solver
  solve.cpp
  analyses/balance.cpp
  analyses/case_runner.cpp
  analyses/cell.cpp
  analyses/free_bodies.cpp
  analyses/homogenization.cpp
  analyses/mechanical_test.cpp
  analyses/mobility.cpp
  analyses/places.cpp
  analyses/plates.cpp
  analyses/resources.cpp
  analyses/rigid_motions.cpp
  analyses/slabs.cpp
  analyses/small_system.cpp
  analyses/specimen.cpp
  analyses/static_analysis.cpp
  analyses/support_set.cpp
  analyses/validator.cpp
  analyses/warnings.cpp)
target_link_libraries(feconv_solver
  PUBLIC feconv_engine feconv_materials
  PRIVATE feconv::base feconv::connectivity feconv_eigen_check)
