# What readers need too, without the back ends.
feconv_library(base runtime/host_memory.cpp)

feconv_library(kernels
  runtime/caching_device.cpp runtime/device.cpp
  runtime/cpu/device.cpp runtime/cpu/pages.cpp runtime/cpu/simd.cpp runtime/cpu/team.cpp runtime/cpu/threads.cpp
  linear/interface.cpp linear/slab_operator.cpp
  stencil/factored.cpp stencil/cpu/traversal.cpp
  PORTABLE
    algorithms/gather_scatter.cpp algorithms/order_statistics.cpp algorithms/reduction.cpp algorithms/scan.cpp
    algorithms/sort_by_key.cpp algorithms/split.cpp algorithms/union_find.cpp
    linear/finish_pass.cpp
    stencil/pattern.cpp
  CUDA runtime/cuda/device.cu runtime/cuda/staging.cu stencil/cuda/traversal.cu)
target_link_libraries(feconv_kernels PUBLIC feconv::base)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  # The tests spend most of their time in the stencil, and take three times as long if it is not optimised.
  target_compile_options(feconv_kernels PRIVATE -O2)
endif()
if(FECONV_HAS_CUDA)
  target_compile_definitions(feconv_kernels PUBLIC FECONV_HAS_CUDA)
  target_link_libraries(feconv_kernels PUBLIC CUDA::cudart_static)
endif()
