add_subdirectory(report)

find_package(yaml-cpp REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Iconv REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)

feconv_library(config
  config/analysis_block.cpp
  config/config.cpp
  config/encoding.cpp
  config/image_steps.cpp
  config/json_events.cpp
  config/materials_block.cpp
  config/mesh_block.cpp
  config/paths.cpp
  config/places.cpp
  config/setting.cpp
  config/suggestion.cpp
  config/sweep_block.cpp
  config/yaml.cpp)
target_link_libraries(feconv_config
  PUBLIC feconv_materials
  PRIVATE feconv_readers Iconv::Iconv nlohmann_json::nlohmann_json yaml-cpp)

feconv_library(app
  grid_run.cpp
  run.cpp
  summary.cpp
  output/background_file.cpp
  output/changeover.cpp
  output/chunks.cpp
  output/csv.cpp
  output/gzip_file.cpp
  output/hdf5_writer.cpp
  output/json_writer.cpp
  output/prepared_image.cpp
  output/provenance.cpp
  output/result_files.cpp
  output/result_folder.cpp
  output/result_writer.cpp
  output/volume_writer.cpp
  output/vti_header.cpp
  output/vti_writer.cpp
  output/vtk_tuples.cpp
  sweep/pipeline.cpp
  sweep/rows.cpp
  sweep/runs.cpp
  sweep/sweep.cpp)
target_compile_definitions(feconv_app PUBLIC FECONV_VERSION="${PROJECT_VERSION}")
target_link_libraries(feconv_app
  PUBLIC feconv_config feconv_solver
  PRIVATE feconv_readers feconv_report nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB PkgConfig::LZ4
          feconv_hdf5)

add_executable(feconv-solve
  cli/command_line.cpp
  cli/early_end.cpp
  cli/main.cpp
  cli/progress_display.cpp
  cli/sweep_command.cpp
  cli/tables.cpp
  cli/terminal.cpp
  mpi/launch.cpp)
feconv_configure(feconv-solve)
target_link_libraries(feconv-solve PRIVATE feconv::app feconv::report CLI11::CLI11 Threads::Threads)
if(FECONV_HAS_MPI)
  feconv_library(mpi mpi/mpi_job.cpp)
  target_link_libraries(feconv_mpi PRIVATE MPI::MPI_C)
  target_compile_definitions(feconv_mpi PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
else()
  feconv_library(mpi mpi/without_mpi.cpp)
endif()
target_link_libraries(feconv-solve PRIVATE feconv::mpi)

# This code waits for the disk or runs for a moment, while its headers take long to parse and to optimise.
target_compile_options(feconv_config PRIVATE -O1)
target_compile_options(feconv_app PRIVATE -O1)
# No lower: the linker gives every library the program's own copy of templates such as std::string.
target_compile_options(feconv-solve PRIVATE -O1)
# But every value of a field passes through this.
set_source_files_properties(output/vtk_tuples.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
