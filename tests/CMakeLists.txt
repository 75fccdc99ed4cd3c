find_package(GTest REQUIRED)

# clang-tidy spends most of its time in GoogleTest's and Eigen's headers, so it gets all tests as one unit.
if(FECONV_TIDY)
  add_library(feconv-all-tests OBJECT EXCLUDE_FROM_ALL)
  feconv_configure(feconv-all-tests)
endif()

function(feconv_tidy_with_all_tests target)
  get_target_property(sources ${target} SOURCES)
  target_sources(feconv-all-tests PRIVATE ${sources})
  target_include_directories(feconv-all-tests SYSTEM PRIVATE
    "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^${PROJECT_SOURCE_DIR}$>")
  target_compile_definitions(feconv-all-tests PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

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
  feconv_compile_edited_alone(edited ${arg_UNPARSED_ARGUMENTS})
  if(FECONV_TIDY)
    feconv_tidy_with_all_tests(${target})
  endif()
  add_test(NAME ${name} COMMAND ${target} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

add_library(feconv-test-reading-main OBJECT support/reading_main.cpp)
feconv_configure(feconv-test-reading-main)
target_link_libraries(feconv-test-reading-main PUBLIC feconv::readers GTest::gmock)

add_test(NAME cuda-architectures COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/cuda_architectures_test.cmake)

# The system's Python comes first, since it is the one that the distribution's packages serve.
find_program(FECONV_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME layers COMMAND ${FECONV_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/scripts/layers_test.py)

add_subdirectory(kernels)
add_subdirectory(meshes)
add_subdirectory(solver)
add_subdirectory(app)
