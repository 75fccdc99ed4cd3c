# What readers need too, without the back ends.
feconv_library(base host_memory.cpp)

feconv_library(kernels
  device.cpp cpu/device.cpp cpu/pages.cpp cpu/simd.cpp cpu/sweep.cpp cpu/threads.cpp stencil/factored.cpp
  PORTABLE finish_pass.cpp gather_scatter.cpp order_statistics.cpp reduction.cpp scan.cpp split.cpp
    stencil/pattern.cpp union_find.cpp
  CUDA cuda/device.cu cuda/sweep.cu)
target_link_libraries(feconv_kernels PUBLIC feconv::base)
if(FECONV_HAS_CUDA)
  target_compile_definitions(feconv_kernels PUBLIC FECONV_HAS_CUDA)
  target_link_libraries(feconv_kernels PUBLIC CUDA::cudart_static)
endif()
