// A batch of images for feconv.Operator and feconv.torch. Every array is checked here before it is touched.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "kernels/errors.hpp"
#include "python/native/bindings.hpp"
#include "solver/image_batch.hpp"

namespace feconv::python {
namespace {

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;
using Shape = std::vector<Index>;

Shape shape_of(const auto& array) { return {array.shape_ptr(), array.shape_ptr() + array.ndim()}; }
std::string listed(const Shape& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

std::optional<int> gpu_of(const char* name, const auto& array) {
  if (array.device_type() == nb::device::cuda::value) return array.device_id();
  if (array.device_type() == nb::device::cpu::value || array.device_type() == nb::device::cuda_host::value)
    return {};
  throw InputError(fmt::format("{} must be in main memory or on a CUDA GPU", name));
}

std::string device_name(std::optional<int> gpu) { return gpu ? fmt::format("GPU {}", *gpu) : "the CPU"; }

void require_dense_reals(const char* name, const auto& array) {
  if (array.dtype() != nb::dtype<float>() && array.dtype() != nb::dtype<double>()) {
    throw nb::type_error(fmt::format("{} must be float32 or float64", name).c_str());
  }
  bool dense = reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() == 0;
  Index stride = 1;
  for (std::size_t axis = array.ndim(); axis-- > 0; stride *= static_cast<Index>(array.shape(axis))) {
    dense = dense && (array.shape(axis) == 1 || array.stride(axis) == stride);
  }
  if (!dense && array.size() > 0) throw InputError(fmt::format("{} must be aligned and C-contiguous", name));
}

void require_apart(const Output& out, const Input& in) {
  const auto first = reinterpret_cast<std::uintptr_t>(out.data());
  const auto other = reinterpret_cast<std::uintptr_t>(in.data());
  if (first < other + in.nbytes() && other < first + out.nbytes()) {
    throw InputError("out must not share memory with u or young");
  }
}

/// Calls work(zero), with a zero of the arrays' common type, and without the GIL.
void with_type_of(const Input& u, const Output& out, const auto& work) {
  if (out.dtype() != u.dtype()) throw nb::type_error("out must have the dtype of u");
  const nb::gil_scoped_release released;
  u.itemsize() == sizeof(float) ? work(0.0F) : work(0.0);
}

Formulation element_named(const std::string& name) {
  const auto* found = std::ranges::find(formulation_names, name);
  if (found == formulation_names.end())
    throw InputError(
        fmt::format("element must be one of {}, not '{}'", fmt::join(formulation_names, ", "), name));
  return static_cast<Formulation>(found - formulation_names.begin());
}

class Images {
 public:
  Images(const Input& young, double poisson, const Vector3& spacing, const Periodic& periodic,
         const std::string& element, const char* name)
      : young_(young) {
    const std::optional<int> gpu = gpu_of(name, young);
    require_dense_reals(name, young);
    const Shape shape = shape_of(young);
    if (shape.size() != 4 || shape[1] * shape[2] * shape[3] == 0) {
      throw InputError(
          fmt::format("{} must have the axes [image][z][y][x], with at least one voxel, but its shape is {}",
                      name, listed(shape)));
    }
    batch_ = {.young = static_cast<const double*>(young.data()),
              .images = shape[0],
              .voxels = {shape[3], shape[2], shape[1]},
              .poisson = poisson,
              .spacing = spacing,
              .periodic = periodic,
              .gpu = gpu,
              .element = element_named(element)};
    if (young.itemsize() == sizeof(float)) batch_.young = static_cast<const float*>(young.data());
    check_batch(batch_);
  }

  void apply(const Input& u, const Output& out, std::uintptr_t stream) const {
    const Index cases = count_cases(u);
    require_array("out", out, shape_of(u));
    require_apart(out, u);
    require_apart(out, young_);
    with_type_of(u, out, [&]<class T>(T) {
      apply_stiffness(on(stream), cases, static_cast<const T*>(u.data()), static_cast<T*>(out.data()));
    });
  }

  void gradient(const Input& u, const Input& v, const Output& out, std::uintptr_t stream) const {
    const Index cases = count_cases(u);
    require_array("v", v, shape_of(u));
    require_array("out", out, shape_of(young_));
    if (v.dtype() != u.dtype()) throw nb::type_error("v must have the dtype of u");
    with_type_of(u, out, [&]<class T>(T) {
      modulus_gradient(on(stream), cases, static_cast<const T*>(u.data()), static_cast<const T*>(v.data()),
                       static_cast<T*>(out.data()));
    });
  }

  /// `solve` is homogenize_cells or conduct_cells, whose tensor has so many entries in its upper triangle.
  template <auto solve, int entries>
  [[nodiscard]] auto solve_cells(double tolerance, int max_iterations,
                                 const std::optional<Output>& derivatives, std::uintptr_t stream) const {
    StiffnessDerivatives wanted;
    if (derivatives) {
      require_array("derivatives", *derivatives, batch_shape(entries, batch_.voxels));
      wanted = static_cast<double*>(derivatives->data());
      if (derivatives->itemsize() == sizeof(float)) wanted = static_cast<float*>(derivatives->data());
    }
    const nb::gil_scoped_release released;
    return solve(on(stream), {.tolerance = tolerance, .max_iterations = max_iterations}, wanted,
                 check_signals);
  }

 private:
  [[nodiscard]] ImageBatch on(std::uintptr_t stream) const {
    ImageBatch batch = batch_;
    batch.stream = std::bit_cast<void*>(stream);
    return batch;
  }

  [[nodiscard]] Shape batch_shape(Index channels, const Index3& size) const {
    return {batch_.images, channels, size[2], size[1], size[0]};
  }

  void require_array(const char* name, const auto& array, const Shape& shape) const {
    if (const std::optional<int> gpu = gpu_of(name, array); gpu != batch_.gpu) {
      throw InputError(
          fmt::format("{} is on {}, but young is on {}", name, device_name(gpu), device_name(batch_.gpu)));
    }
    require_dense_reals(name, array);
    if (shape_of(array) != shape) {
      throw InputError(
          fmt::format("{} must have the shape {}, not {}", name, listed(shape), listed(shape_of(array))));
    }
  }

  [[nodiscard]] Index count_cases(const Input& u) const {
    const Shape shape = shape_of(u);
    const Index cases = shape.size() == 5 ? shape[1] / 3 : 0;
    const Index3 nodes = batch_.nodes();
    if (cases == 0 || shape != batch_shape(3 * cases, nodes)) {
      throw InputError(
          fmt::format("u must have the shape ({}, 3 * cases, {}, {}, {}), not {}. Its axes are "
                      "[image][component][z][y][x], with "
                      "one node more than voxels along each axis that is not periodic",
                      batch_.images, nodes[2], nodes[1], nodes[0], listed(shape)));
    }
    require_array("u", u, shape);
    return cases;
  }

  Input young_;
  ImageBatch batch_;
};

}  // namespace

void bind_images(nb::module_& module) {
  nb::class_<Images>(module, "Images")
      .def(nb::init<const Input&, double, const Vector3&, const Periodic&, const std::string&, const char*>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("name") = "young")
      .def("apply", &Images::apply)
      .def("gradient", &Images::gradient)
      .def("homogenize", &Images::solve_cells<homogenize_cells, stiffness_entries>, nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg())
      .def("conduct", &Images::solve_cells<conduct_cells, conductivity_entries>, nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg());
}

}  // namespace feconv::python
