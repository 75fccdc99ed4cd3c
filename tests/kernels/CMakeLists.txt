feconv_test(kernels kernels_test.cpp LINK feconv::kernels)
