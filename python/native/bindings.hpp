// The parts of the module feconv._native. python/feconv/_native.pyi describes them.
#pragma once

#include <nanobind/nanobind.h>

namespace feconv::python {

namespace nb = nanobind;

void bind_run(nb::module_& module);
void bind_images(nb::module_& module);

/// Lets Python's signal handlers run, and throws what they raise. The caller need not hold the GIL.
inline void check_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace feconv::python
