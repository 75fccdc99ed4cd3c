find_package(PNG REQUIRED)

file(READ style.css style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
file(CONFIGURE OUTPUT report_style.hpp @ONLY CONTENT [[
#pragma once
inline constexpr const char* style_sheet = R"css(@style@)css";
]])

feconv_library(report
  convergence.cpp directions.cpp html.cpp numbers.cpp picture.cpp report.cpp resolution.cpp slices.cpp wording.cpp)
target_include_directories(feconv_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(feconv_report PRIVATE feconv::materials PNG::PNG)
# It runs for milliseconds, so spare the compiler.
target_compile_options(feconv_report PRIVATE -O1)
