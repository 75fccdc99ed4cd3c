feconv_test(kernels
  runtime/host_memory_test.cpp runtime/runtime_test.cpp runtime/threads_test.cpp
  distributed/communicator_test.cpp algorithms/algorithms_test.cpp linear/pass_test.cpp
  stencil/element_test.cpp stencil/stencil_test.cpp plasticity/laws_test.cpp
  LINK feconv::equations feconv::reference)
