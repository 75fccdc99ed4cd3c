find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(VTK REQUIRED COMPONENTS CommonCore CommonDataModel IOLegacy IOXML IOXMLParser metaio)

set(FECONV_OMIT_FORMATS "$ENV{FECONV_OMIT_FORMATS}" CACHE STRING "Any of bmp,dicom,nifti,nrrd, to do without their libraries")
string(REPLACE "," ";" omitted "${FECONV_OMIT_FORMATS}")

# VTK brings the MPI build of HDF5 along, which would start MPI in every run.
pkg_search_module(SerialHDF5 REQUIRED IMPORTED_TARGET GLOBAL hdf5-serial hdf5)
add_library(feconv_hdf5 INTERFACE)
target_link_libraries(feconv_hdf5 INTERFACE PkgConfig::SerialHDF5)

# feconv_import(NAME header folders library...) finds a library whose own CMake package is of no use: Debian's
# refer to programs and bindings that are packaged apart.
function(feconv_import name header folders)
  add_library(feconv::${name} INTERFACE IMPORTED)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${folders} REQUIRED)
  target_include_directories(feconv::${name} INTERFACE ${${name}_INCLUDE_DIR})
  foreach(library IN LISTS ARGN)
    find_library(${library}_LIBRARY ${library} REQUIRED)
    target_link_libraries(feconv::${name} INTERFACE ${${library}_LIBRARY})
  endforeach()
endfunction()

feconv_library(readers ../source.cpp byte_stream.cpp format.cpp isolation.cpp slice_folder.cpp text.cpp
  tiff_description.cpp voxel_buffer.cpp ${CMAKE_CURRENT_BINARY_DIR}/format_list.cpp)
target_link_libraries(feconv_readers PUBLIC feconv::meshes PRIVATE ZLIB::ZLIB)
# Most of a reader's compile time goes to the headers that they all share.
set_target_properties(feconv_readers PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# feconv_format(NAME library...) adds the `NAME_format` that NAME.cpp defines.
macro(feconv_format name)
  target_sources(feconv_readers PRIVATE ${name}.cpp)
  target_link_libraries(feconv_readers PRIVATE ${ARGN})
  list(APPEND formats ${name}_format)
endmacro()

feconv_format(aim)
if(NOT bmp IN_LIST omitted)
  pkg_check_modules(Stb REQUIRED IMPORTED_TARGET stb)
  feconv_format(bmp PkgConfig::Stb)
endif()
if(NOT dicom IN_LIST omitted)
  feconv_import(gdcm gdcmImageReader.h "gdcm-3.0;gdcm-3.2" gdcmMSFF gdcmDSED gdcmCommon)
  feconv_format(dicom feconv::gdcm)
endif()
feconv_format(hdf5 feconv_hdf5)
feconv_format(isq)
feconv_format(metaimage VTK::metaio)
if(NOT nifti IN_LIST omitted)
  feconv_import(nifti nifti2_io.h nifti nifti2)
  feconv_format(nifti feconv::nifti)
endif()
feconv_format(npy)
if(NOT nrrd IN_LIST omitted)
  feconv_import(teem teem/nrrd.h . teem)
  feconv_format(nrrd feconv::teem)
endif()
feconv_format(png PNG::PNG)
feconv_format(raw)
feconv_format(tiff TIFF::TIFF)
feconv_format(vtk VTK::CommonCore VTK::CommonDataModel VTK::IOLegacy VTK::IOXML VTK::IOXMLParser)

list(JOIN formats ", " format_names)
list(JOIN formats ", &" format_addresses)
configure_file(format_list.cpp.in format_list.cpp @ONLY)
