// feconv-bench: the operator and a whole solve, each beside its baselines. A name is DEVICE/TASK/WAY.
#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <omp.h>

#include <cstdlib>
#include <random>
#include <utility>

#include "bench/suite.hpp"
#include "meshes/source.hpp"
#include "solver/elasticity.hpp"
#include "solver/materials/materials.hpp"
#include "solver/solve.hpp"

namespace feconv::bench {
namespace {

constexpr Periodic cell{true, true, true};

Index3 cube(Index edge) { return {edge, edge, edge}; }

std::vector<Material> cast_iron_materials() {
  return {{.name = "graphite",
           .labels = {87},
           .stiffness = stiffness_from_young(39.7, 0.2225),
           .conductivity = Matrix3{{{129, 0, 0}, {0, 129, 0}, {0, 0, 129}}}},
          {.name = "iron",
           .labels = {182},
           .stiffness = stiffness_from_young(210, 0.3),
           .conductivity = Matrix3{{{80.4, 0, 0}, {0, 80.4, 0}, {0, 0, 80.4}}}}};
}

/// A periodic cell, each of whose voxels is one of two materials at random.
std::vector<Model> random_cell(Index edge, Physics physics = Physics::elasticity) {
  std::vector<std::uint8_t> labels(product(cube(edge)));
  std::minstd_rand random(1);
  for (std::uint8_t& label : labels) label = random() < std::minstd_rand::max() / 2 ? 87 : 182;
  return {assign_materials({.size = cube(edge), .values = std::move(labels)}, cast_iron_materials(), cell,
                           physics)
              .model};
}

/// 32 cells, from a fifth to about a half solid.
std::vector<Model> gyroid_cells(Index edge) {
  const std::vector<Material> materials{
      {.name = "void", .labels = {0}},
      {.name = "solid", .labels = {1}, .stiffness = stiffness_from_young(1, 0.3)}};
  std::vector<Model> cells(32);
  double share = 0.2;
  for (Model& model : cells) {
    const Image image =
        generate_image({.shape = Shape::gyroid, .size = cube(edge), .volume_fraction = share});
    model = assign_materials(image, materials, cell).model;
    share += 0.01;
  }
  return cells;
}

template <class T>
Task in_precision(Task task) {
  task.name += sizeof(T) == sizeof(float) ? "_float" : "_double";
  return task;
}

template <class T>
void add_factored(Suite& suite, const Task& task, Index edge, Physics physics = Physics::elasticity) {
  suite.add(in_precision<T>(task), "factored", [=] {
    return stencil_product<T>(*task.device, random_cell(edge, physics), 1, OperatorForm::factored);
  });
}

template <class T>
void add_against_copy(Suite& suite, Task task, Index edge, Physics physics = Physics::elasticity) {
  task.compared = false;
  add_factored<T>(suite, task, edge, physics);
  suite.add(in_precision<T>(task), "copy",
            [=] { return field_copy<T>(*task.device, product(cube(edge)), components_of(physics)); });
}

/// Each element, for one form of material and shape of voxel.
template <class T>
void add_elements(Suite& suite, Task task, Index edge) {
  task.compared = false;
  for (const std::string_view kind : {"cubes", "boxes", "crystals"}) {
    Task of_kind = task;
    of_kind.name += fmt::format("_{}", kind);
    for (const Formulation element : {Formulation::full, Formulation::bbar, Formulation::hybrid}) {
      suite.add(in_precision<T>(of_kind), std::string(name_of(element)), [=] {
        std::vector<Model> cells = random_cell(edge);
        cells[0].formulation = element;
        if (kind == "boxes") cells[0].spacing[2] = 2;
        if (kind == "crystals") cells[0].phases[1].stiffness[0][0] *= 2;
        return stencil_product<T>(*task.device, cells, 1, OperatorForm::factored);
      });
    }
  }
}

/// The matrix is assembled once for both precisions, and goes with the second.
void add_against_matrix(Suite& suite, const Task& task, Index edge, const std::string& library,
                        const std::function<Work(const CompressedRows&)>& in_float,
                        const std::function<Work(const CompressedRows&)>& in_double) {
  const auto kept = std::make_shared<CompressedRows>();
  const auto matrix = [=]() -> CompressedRows& {
    if (!kept->owner) *kept = assembled_stiffness(random_cell(edge).front());
    return *kept;
  };
  add_factored<float>(suite, task, edge);
  suite.add(in_precision<float>(task), library, [=] { return in_float(matrix()); });
  add_factored<double>(suite, task, edge);
  suite.add(in_precision<double>(task), library, [=] { return in_double(std::exchange(matrix(), {})); });
}

void add_gpu_products(Suite& suite, Device& gpu, int threads, Index shrink) {
  add_against_copy<float>(suite, {"gpu/large", &gpu, threads}, 512 / shrink);
  add_against_copy<double>(suite, {"gpu/large", &gpu, threads}, 512 / shrink);
  add_against_copy<float>(suite, {"gpu/conduction", &gpu, threads}, 512 / shrink, Physics::conduction);
  add_against_copy<double>(suite, {"gpu/conduction", &gpu, threads}, 512 / shrink, Physics::conduction);
  add_elements<float>(suite, {"gpu/elements", &gpu, threads}, 384 / shrink);
  add_elements<double>(suite, {"gpu/elements", &gpu, threads}, 384 / shrink);
  for (const OperatorForm form : {OperatorForm::pattern, OperatorForm::factored}) {
    suite.add({"gpu/gyroids_float", &gpu, threads}, form == OperatorForm::pattern ? "pattern" : "factored",
              [=, &gpu] { return stencil_product<float>(gpu, gyroid_cells(40 / shrink), 6, form); });
  }
#ifdef FECONV_HAS_CUSPARSE
  add_against_matrix(
      suite, {"gpu/sparse", &gpu, threads}, 128 / shrink, "cusparse",
      [&gpu](const CompressedRows& matrix) { return cusparse_product<float>(gpu, matrix); },
      [&gpu](const CompressedRows& matrix) { return cusparse_product<double>(gpu, matrix); });
#else
  fmt::print(stderr, "Skipped gpu/sparse: this build has no cuSPARSE\n");
#endif
}

Work feconv_compression(const Image& image, const Problem& problem) {
  const auto force = std::make_shared<double>();
  return {[=] { *force = solve(image, problem).test.value().force.value(); },
          product(node_counts(image.size, {})), [force] { return std::vector{*force}; }};
}

/// From the image in memory to the force between bonded plates.
void add_compression(Suite& suite, const Task& task, const std::filesystem::path& data, Index edge) {
  const auto image = [=] {
    return load_image({.file = data / "scans/ggg40_100.raw", .size = cube(100), .crop = Crop{{}, cube(edge)}})
        .image;
  };
  const Problem problem{
      cast_iron_materials(), MechanicalTest{}, {.backend = Backend::cpu, .element = Formulation::full}};
  suite.add(task, "feconv", [=] { return feconv_compression(image(), problem); });
  suite.add(task, "eigen_jacobi",
            [=] { return eigen_compression(image(), problem, EigenPreconditioner::jacobi); });
  suite.add(task, "eigen_cholesky",
            [=] { return eigen_compression(image(), problem, EigenPreconditioner::incomplete_cholesky); });
}

/// Returns whether any benchmark ran.
bool run_benchmarks(Index shrink) {
  const int threads = omp_get_max_threads();
  const std::unique_ptr<Device> cpu = Device::cpu();
  const std::unique_ptr<Device> gpu = Device::cuda_available() ? Device::cuda() : nullptr;
  Suite suite;
  if (gpu) {
    add_gpu_products(suite, *gpu, threads, shrink);
  } else {
    fmt::print(stderr, "Skipped gpu/*: no GPU answers\n");
  }
  add_against_copy<float>(suite, {"cpu/large", cpu.get(), 1}, 256 / shrink);
  add_elements<float>(suite, {"cpu/elements", cpu.get(), 1}, 192 / shrink);
  add_against_matrix(suite, {"cpu/sparse", cpu.get(), threads}, 96 / shrink, "eigen", eigen_product<float>,
                     eigen_product<double>);
  if (const char* data = std::getenv("FECONV_DATA_DIR")) {
    add_compression(suite, {.name = "cpu/compression", .device = cpu.get(), .threads = threads, .slow = true},
                    data, 64 / shrink);
  } else {
    fmt::print(stderr, "Skipped cpu/compression: FECONV_DATA_DIR is not set\n");
  }
  return benchmark::RunSpecifiedBenchmarks() > 0;
}

}  // namespace
}  // namespace feconv::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, [] {
    benchmark::PrintDefaultHelp();
    fmt::print("          [--shrink={{2|4|8}}], which divides the edge of every image\n");
  });
  int shrink = 1;
  for (const int factor : {2, 4, 8}) {
    if (argc == 2 && argv[1] == fmt::format("--shrink={}", factor)) shrink = factor;
  }
  if (shrink == 1 && benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  try {
    return feconv::bench::run_benchmarks(shrink) ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "feconv-bench: {}\n", error.what());
    return 1;
  }
}
