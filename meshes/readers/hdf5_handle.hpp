// Ownership of HDF5's identifiers, for readers and writers.
#pragma once

#include <hdf5.h>

namespace feconv {

/// Owns an identifier of any kind. `Checked` passes a valid one on, and throws for a failure.
template <hid_t (*Checked)(hid_t)>
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(Checked(id)) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() { H5Idec_ref(id_); }

  [[nodiscard]] hid_t id() const { return id_; }

 private:
  hid_t id_;
};

}  // namespace feconv
