feconv_library(meshes
  voxels/balance.cpp voxels/values.cpp
  generators/fibres.cpp generators/generators.cpp
  transforms/coarsen.cpp transforms/label_quota.cpp transforms/transforms.cpp)
target_link_libraries(feconv_meshes PUBLIC feconv::base)

feconv_library(connectivity
  connectivity/node_runs.cpp connectivity/pieces.cpp connectivity/pieces_across.cpp connectivity/voxel_runs.cpp)
target_link_libraries(feconv_connectivity PUBLIC feconv::base)

add_subdirectory(readers)
