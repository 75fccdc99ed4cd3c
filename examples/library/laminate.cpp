// Homogenizes an image held in memory: two layers, whose exact stiffness is known.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <feconv/kernels/errors.hpp>
#include <feconv/solver/elasticity.hpp>
#include <feconv/solver/solve.hpp>
#include <iostream>

int main() try {
  // The values lie as [z][y][x], so the first half of them is the lower layer.
  const feconv::Index3 size{8, 8, 16};
  std::vector<std::uint8_t> labels(feconv::product(size), 2);
  std::fill_n(labels.begin(), labels.size() / 2, 1);
  const feconv::Image image{.size = size, .values = std::move(labels)};

  const feconv::Matrix6 epoxy = feconv::stiffness_from_young(3.5, 0.35);
  const feconv::Matrix6 glass = feconv::stiffness_from_young(72, 0.22);
  const feconv::Problem problem{.materials = {{.name = "epoxy", .labels = {1}, .stiffness = epoxy},
                                              {.name = "glass", .labels = {2}, .stiffness = glass}},
                                .analysis = feconv::Homogenization{}};

  const feconv::Result result = feconv::solve(image, problem);

  // Across the layers, their compliances add.
  const double found = result.stiffness_columns[2].value()[2];
  const double exact = 2 / (1 / epoxy[2][2] + 1 / glass[2][2]);
  std::cout << "C33 is " << found << " GPa on " << result.survey.device << ", and exactly " << exact << '\n';
  return result.converged && std::abs(found / exact - 1) < 1e-5 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const feconv::InputError& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
