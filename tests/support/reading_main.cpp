// Tests that read images start this program again as their reader process.
#include <gmock/gmock.h>

#include "meshes/readers/isolation.hpp"

int main(int argc, char** argv) {
  feconv::serve_if_reader({argv, argv + argc});
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
