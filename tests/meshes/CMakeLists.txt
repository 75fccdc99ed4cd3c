find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)

feconv_test(meshes
  generators/generators_test.cpp generators/partial_voxels_test.cpp generators/random_shapes_test.cpp
  readers/bad_files_test.cpp readers/formats_test.cpp
  readers/geometry_test.cpp readers/portions_test.cpp readers/slabs_test.cpp transforms/steps_test.cpp
  transforms/transforms_test.cpp voxels/balance_test.cpp
  LINK feconv-test-reading-main feconv_hdf5 TIFF::TIFF ZLIB::ZLIB)
# It unpacks the scans that come as archives.
target_compile_definitions(feconv-test-meshes PRIVATE FECONV_CMAKE="${CMAKE_COMMAND}")

if(NOT FECONV_OMIT_FORMATS MATCHES stl)
  feconv_test(surfaces surfaces/mending_test.cpp surfaces/part_test.cpp LINK feconv-test-reading-main Eigen3::Eigen)
endif()
