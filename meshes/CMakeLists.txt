include(connectivity.cmake)
