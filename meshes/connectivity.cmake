feconv_library(connectivity node_runs.cpp pieces.cpp voxel_runs.cpp)
