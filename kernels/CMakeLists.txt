# What readers need too, without the back ends.
feconv_library(base host_memory.cpp)

feconv_library(kernels
  device.cpp cpu/device.cpp cpu/pages.cpp cpu/simd.cpp cpu/sweep.cpp cpu/threads.cpp seams.cpp
  slab_operator.cpp stencil/factored.cpp
  PORTABLE finish_pass.cpp gather_scatter.cpp order_statistics.cpp reduction.cpp scan.cpp split.cpp
    stencil/pattern.cpp union_find.cpp
  CUDA cuda/device.cu cuda/staging.cu cuda/sweep.cu)
target_link_libraries(feconv_kernels PUBLIC feconv::base)
# Nothing reads the floating-point flags, and without this promise a loop with a choice in it stays scalar.
set(feconv_vector_flags
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-trapping-math;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-trapping-math,-fno-math-errno>" CACHE INTERNAL "")
target_compile_options(feconv_kernels PRIVATE ${feconv_vector_flags})
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  # The tests spend most of their time in the stencil, and take three times as long if it is not optimised.
  target_compile_options(feconv_kernels PRIVATE -O2)
endif()
if(FECONV_HAS_CUDA)
  target_compile_definitions(feconv_kernels PUBLIC FECONV_HAS_CUDA)
  target_link_libraries(feconv_kernels PUBLIC CUDA::cudart_static)
endif()
