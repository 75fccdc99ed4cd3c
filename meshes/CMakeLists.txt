feconv_library(meshes
  voxels/balance.cpp voxels/hull.cpp voxels/layers.cpp voxels/values.cpp
  generators/box.cpp generators/cell_list.cpp generators/generators.cpp generators/grains.cpp generators/keys.cpp
  generators/level_set.cpp generators/minimal_surfaces.cpp generators/packing.cpp generators/particles.cpp
  generators/solid_tally.cpp generators/struts.cpp generators/voxelize.cpp
  transforms/caps.cpp transforms/coarsen.cpp transforms/label_quota.cpp transforms/regrid.cpp transforms/smooth.cpp
  transforms/transforms.cpp)
target_link_libraries(feconv_meshes PUBLIC feconv::base PRIVATE feconv_connectivity)
# A seed must give the same packing on every machine, with or without fused multiply-add.
target_compile_options(feconv_meshes PRIVATE -ffp-contract=off)

feconv_library(connectivity
  connectivity/node_runs.cpp connectivity/pieces.cpp connectivity/pieces_across.cpp connectivity/voxel_runs.cpp)
target_link_libraries(feconv_connectivity PUBLIC feconv::base)

set(FECONV_OMIT_FORMATS "$ENV{FECONV_OMIT_FORMATS}" CACHE STRING
  "Any of bmp,dicom,matlab,stl, to do without their libraries")
string(REPLACE "," ";" omitted_formats "${FECONV_OMIT_FORMATS}")
add_subdirectory(readers)
add_subdirectory(surfaces)
