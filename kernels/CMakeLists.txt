# What readers need too, without the back ends.
feconv_library(base host_memory.cpp)
