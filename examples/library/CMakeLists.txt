cmake_minimum_required(VERSION 3.22)
project(laminate LANGUAGES CXX)

find_package(feconv 0.1 REQUIRED)

add_executable(laminate laminate.cpp)
target_link_libraries(laminate PRIVATE feconv::solver)
