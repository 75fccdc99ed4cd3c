# The settings that every target of the project shares.
function(feconv_configure target)
  set(warnings -Wall -Wextra -Wshadow $<$<BOOL:${FECONV_WERROR}>:-Werror>)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-fopenmp>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${FECONV_WERROR}>>:--Werror=all-warnings;-Xcompiler=-Werror>")
  if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC takes a source that is included for a header, and then objects to its file-local types.
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>-Wno-subobject-linkage)
  endif()
  target_link_libraries(${target} PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
endfunction()

# feconv_library(NAME source... [PORTABLE source...] [CUDA source...])
# PORTABLE sources hold kernels written once for both back ends: nvcc compiles them where there is one.
# CUDA sources are left out of a CPU-only build.
function(feconv_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PORTABLE;CUDA")
  # CMake before 3.31 leaves CUDA out of a unity build, though nvcc gains the most from one.
  if(CMAKE_UNITY_BUILD AND FECONV_HAS_CUDA AND arg_PORTABLE)
    list(TRANSFORM arg_PORTABLE REPLACE "(.+)" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\1\"\n")
    string(CONCAT includes ${arg_PORTABLE})
    set(arg_PORTABLE ${CMAKE_CURRENT_BINARY_DIR}/${name}_portable.cu)
    file(CONFIGURE OUTPUT ${arg_PORTABLE} CONTENT "${includes}" @ONLY)
  endif()
  add_library(feconv_${name} STATIC ${arg_UNPARSED_ARGUMENTS} ${arg_PORTABLE})
  add_library(feconv::${name} ALIAS feconv_${name})
  feconv_configure(feconv_${name})
  if(FECONV_HAS_CUDA)
    target_sources(feconv_${name} PRIVATE ${arg_CUDA})
    if(arg_PORTABLE)
      set_source_files_properties(${arg_PORTABLE} PROPERTIES LANGUAGE CUDA)
    endif()
  endif()
endfunction()
