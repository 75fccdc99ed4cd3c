find_package(GTest REQUIRED)

# feconv_test(NAME source... LINK library...) makes the program feconv-test-NAME.
function(feconv_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK")
  set(target feconv-test-${name})
  add_executable(${target} ${arg_UNPARSED_ARGUMENTS})
  feconv_configure(${target})
  target_link_libraries(${target} PRIVATE ${arg_LINK} GTest::gmock GTest::gtest_main)
  # Tests spend their time in the libraries, and optimising them would double the build.
  target_compile_options(${target} PRIVATE -O0)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    # These are for the libraries, and are slow to compile around GoogleTest's macros.
    target_compile_options(${target} PRIVATE -fno-sanitize=undefined -fno-sanitize-address-use-after-scope)
  endif()
  if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(${target} PRIVATE <gmock/gmock.h> <gtest/gtest.h> <fmt/format.h>)
  endif()
  add_test(NAME ${name} COMMAND ${target} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

add_subdirectory(kernels)
add_subdirectory(meshes)
add_subdirectory(materials)
add_subdirectory(engine)
add_subdirectory(solver)
add_subdirectory(report)
add_subdirectory(app)
