# Turns the CUDA back end on where there is a compiler for it, and sets FECONV_HAS_CUDA.
include(CheckLanguage)
set(FECONV_HAS_CUDA OFF)
if(FECONV_CUDA)
  # NVIDIA's packages put nvcc here, and leave the PATH alone.
  set(ENV{PATH} "$ENV{PATH}:/usr/local/cuda/bin")
  check_language(CUDA)
endif()
if(NOT FECONV_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "feconv: building for the CPU only (no nvcc, or FECONV_CUDA is off)")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "GPU architectures")
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(FECONV_HAS_CUDA ON)
# CMake before 3.25.2 does not know nvcc's flag for C++20.
string(APPEND CMAKE_CUDA_FLAGS " -std=c++20 --extended-lambda --expt-relaxed-constexpr")
