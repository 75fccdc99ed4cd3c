feconv_library(connectivity node_runs.cpp pieces.cpp pieces_across.cpp voxel_runs.cpp)
