// app/run.hpp and app/sweep/sweep.hpp, for feconv.solve and feconv.sweep.
#include <dlfcn.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "app/sweep/sweep.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/voxel_buffer.hpp"
#include "python/native/bindings.hpp"

namespace feconv::python {
namespace {

using HostArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using DirectionArray = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using ConfigSource = std::variant<nb::bytes, std::filesystem::path>;

Image image_from(const HostArray& values, const std::map<std::string, DirectionArray>& directions) {
  const std::optional<Index3> size = size_of_array({values.shape_ptr(), values.shape_ptr() + values.ndim()});
  if (!size) throw InputError("image must be an array with the axes [z][y][x]");
  const auto code = static_cast<nb::dlpack::dtype_code>(values.dtype().code);
  const char integer_kind = code == nb::dlpack::dtype_code::Int ? 'i' : 'u';
  const char kind = code == nb::dlpack::dtype_code::Float ? 'f' : integer_kind;
  Image image = copy_voxels(values.data(), {*size, voxel_type(kind, static_cast<Index>(values.itemsize()))});
  for (const auto& [name, array] : directions) {
    image.directions[name].assign(array.data(), array.data() + array.size());
  }
  return image;
}

ConfigInput input_from(const ConfigSource& source) {
  if (const auto* text = std::get_if<nb::bytes>(&source)) return {.text = {text->c_str(), text->size()}};
  ConfigInput input = read_config_file(std::get<std::filesystem::path>(source));
  input.default_output.reset();
  return input;
}

/// A NumPy array that shares the values, without a copy.
template <class T>
nb::object share(const std::shared_ptr<T[]>& values, const Index3& size, int components) {
  using Owner = std::shared_ptr<T[]>;
  const nb::capsule owner(new Owner(values), [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<std::size_t> shape{static_cast<std::size_t>(size[2]), static_cast<std::size_t>(size[1]),
                                       static_cast<std::size_t>(size[0]),
                                       static_cast<std::size_t>(components)};
  return nb::ndarray<nb::numpy, T>(values.get(), components > 1 ? 4 : 3, shape.data(), owner).cast();
}

nb::tuple results_of(const Outcome& outcome, const std::vector<CaseFields>& cases, bool interrupted) {
  const nb::dict fields;
  nb::object solid = nb::none();
  for (const CaseFields& solved : cases) {
    const nb::dict arrays;
    for (const Field& field : solved.fields) {
      arrays[field.name.c_str()] = std::visit(
          [&](const auto& values) { return share(values, field.size, field.components); }, field.values);
    }
    fields[solved.name.c_str()] = arrays;
    solid = share<const std::uint8_t>({solved.solid, solved.solid->data()}, outcome.plan.image.size, 1);
  }
  return nb::make_tuple(outcome.summary, fields, solid, interrupted);
}

nb::tuple sweep_config(const ConfigSource& source, const nb::callable& report) {
  const ConfigInput input = input_from(source);
  std::vector<SweptRun> runs;
  const auto without_gil = [&] {
    const nb::gil_scoped_release released;
    const auto finished = [&](std::size_t number, const RunRow& row) {
      const nb::gil_scoped_acquire gil;
      check_signals();
      report(number + 1, runs.size(), runs[number].name, row.status, row.warnings);
    };
    return sweep(input, {.checked = [&](const std::vector<SweptRun>& all) { runs = all; },
                         .finished = finished,
                         .of_runs = {.progress = [](const Progress&) { check_signals(); }}});
  };
  const SweepOutcome outcome = without_gil();
  return nb::make_tuple(outcome.table.cells.columns, outcome.table.cells.rows, outcome.notices);
}

nb::tuple run_config(const ConfigSource& source, const std::optional<HostArray>& values,
                     const std::map<std::string, DirectionArray>& directions, const nb::callable& report) {
  const ConfigInput input = input_from(source);
  std::vector<CaseFields> cases;
  RunCallbacks callbacks;
  callbacks.planned = [&](const Plan&) {
    check_signals();
    cases.clear();
  };
  callbacks.fields = [&](const CaseFields& solved) { cases.push_back(solved); };
  // Ctrl-C keeps the load steps that are done. Python raises it anew once they are handed over.
  bool interrupted = false;
  callbacks.stop = [&] { return interrupted; };
  callbacks.progress = [&](const Progress& progress) {
    const nb::gil_scoped_acquire gil;
    try {
      check_signals();
      report(std::string(progress.name), progress.finished, progress.total, progress.iteration,
             progress.residual);
    } catch (const nb::python_error& error) {
      if (progress.steps_done == 0 || !error.matches(PyExc_KeyboardInterrupt) || interrupted) throw;
      interrupted = true;
    }
  };
  const auto without_gil = [&] {
    const nb::gil_scoped_release released;
    return run(input, values ? std::optional(image_from(*values, directions)) : std::nullopt, callbacks);
  };
  const Outcome outcome = without_gil();
  return results_of(outcome, cases, interrupted);
}

/// The reader process is this Python again. It imports NumPy first, as the package does, so that the same C++
/// runtime serves this module: in a conda environment, the system's may be too old for the libraries found
/// there.
void read_through_this_module() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&read_through_this_module), &library) == 0)
    throw std::runtime_error("feconv's module cannot find its own file");
  constexpr const char* script = R"(import sys
sys.path[:] = sys.argv[2:]
import numpy
from importlib.machinery import ExtensionFileLoader, ModuleSpec
loader = ExtensionFileLoader("_native", sys.argv[1])
module = loader.create_module(ModuleSpec("_native", loader, origin=sys.argv[1]))
loader.exec_module(module)
module.serve_as_reader())";
  const nb::module_ sys = nb::module_::import_("sys");
  const nb::object python = sys.attr("executable");
  reader_command() = {python.is_none() ? "" : nb::cast<std::filesystem::path>(python).string(), "-S", "-c",
                      script, std::filesystem::absolute(library.dli_fname)};
  for (const nb::handle folder : sys.attr("path"))
    reader_command().push_back(std::filesystem::absolute("." / nb::cast<std::filesystem::path>(folder)));
}

}  // namespace

void bind_run(nb::module_& module) {
  read_through_this_module();
  module.def("serve_as_reader", [] { serve_as_reader(); });
  module.def("run", &run_config, nb::arg("config"), nb::arg("image").none(), nb::arg("directions"),
             nb::arg("report"));
  module.def("sweep", &sweep_config, nb::arg("config"), nb::arg("report"));
}

}  // namespace feconv::python
