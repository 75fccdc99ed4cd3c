find_package(PNG REQUIRED)

file(READ style.css style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
file(CONFIGURE OUTPUT report_style.hpp @ONLY CONTENT [[
#pragma once
inline constexpr const char* style_sheet = R"css(@style@)css";
]])

feconv_library(report
  body.cpp camera.cpp convergence.cpp curve.cpp directions.cpp html.cpp levels.cpp miniature.cpp numbers.cpp picture.cpp
  place_marks.cpp plot.cpp ray_casting.cpp report.cpp resolution.cpp slices.cpp sweep_report.cpp wording.cpp)
target_include_directories(feconv_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(feconv_report PRIVATE feconv::materials PNG::PNG)
# It runs for milliseconds, so spare the compiler.
target_compile_options(feconv_report PRIVATE -O1)
# But every sample and pixel of the body's picture passes through these.
set_source_files_properties(miniature.cpp ray_casting.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
