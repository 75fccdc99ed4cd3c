feconv_library(meshes coarsen.cpp fibres.cpp generators.cpp stock.cpp transforms.cpp values.cpp)
target_link_libraries(feconv_meshes PUBLIC feconv::base)

include(connectivity.cmake)
add_subdirectory(readers)
