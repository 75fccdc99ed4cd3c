find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)

feconv_test(meshes bad_files_test.cpp formats_test.cpp generators_test.cpp portions_test.cpp slabs_test.cpp transforms_test.cpp
  LINK feconv::readers feconv_hdf5 TIFF::TIFF ZLIB::ZLIB)
set_target_properties(feconv-test-meshes PROPERTIES UNITY_BUILD ON)
# It unpacks the scans that come as archives.
target_compile_definitions(feconv-test-meshes PRIVATE FECONV_CMAKE="${CMAKE_COMMAND}")
