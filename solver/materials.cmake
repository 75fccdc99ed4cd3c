feconv_library(materials
  constants.cpp elasticity.cpp image_values.cpp mandel.cpp material_census.cpp material_map.cpp materials.cpp
  orthotropy.cpp)
target_link_libraries(feconv_materials PUBLIC feconv::base PRIVATE Eigen3::Eigen)

feconv_library(eigen_check assembly.cpp eigen_check.cpp sparse_solver.cpp)
target_link_libraries(feconv_eigen_check PUBLIC feconv::materials Eigen3::Eigen)
