find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
find_package(VTK REQUIRED QUIET COMPONENTS CommonCore CommonDataModel IOXML)

feconv_test(app
  program.cpp read_back.cpp accuracy_test.cpp conduction_test.cpp jobs_test.cpp reference_test.cpp cli/program_test.cpp
  config/config_test.cpp config/mesh_block_test.cpp mpi/ranks_test.cpp
  output/changeover_test.cpp output/earlier_test.cpp output/files_test.cpp output/folder_test.cpp
  output/json_writer_test.cpp load_steps_test.cpp summary_test.cpp sweep/sweep_test.cpp
  LINK feconv-test-reading-main feconv::app nlohmann_json::nlohmann_json PkgConfig::LIBZIP feconv_hdf5
       VTK::CommonCore VTK::CommonDataModel VTK::IOXML)
target_compile_definitions(feconv-test-app PRIVATE FECONV_SOLVE="$<TARGET_FILE:feconv-solve>"
  FECONV_MPIEXEC="$<$<BOOL:${FECONV_HAS_MPI}>:${MPIEXEC_EXECUTABLE}>")
add_dependencies(feconv-test-app feconv-solve)

# The scans take most of the time, so they are a test of their own.
set_tests_properties(app PROPERTIES ENVIRONMENT GTEST_FILTER=-ReferenceScan.*)
add_test(NAME scans COMMAND feconv-test-app --gtest_filter=ReferenceScan.* WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

feconv_test(report report/body_test.cpp report/report_test.cpp report/resolution_test.cpp
  LINK feconv::report feconv::materials nlohmann_json::nlohmann_json)

add_test(NAME schema COMMAND ${FECONV_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/config/schema_test.py $<TARGET_FILE:feconv-solve>
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
