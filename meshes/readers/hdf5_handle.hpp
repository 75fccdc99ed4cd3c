// Ownership of HDF5's identifiers, for readers and writers.
#pragma once

#include <hdf5.h>

#include <utility>

namespace feconv {

/// Owns an identifier of any kind. `Checked` passes a valid one on, and throws for a failure.
template <hid_t (*Checked)(hid_t)>
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(Checked(id)) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() {
    if (id_ != H5I_INVALID_HID) H5Idec_ref(id_);
  }

  /// For what was written to, where closing can fail.
  void close() { Checked(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

  [[nodiscard]] hid_t id() const { return id_; }

 private:
  hid_t id_;
};

}  // namespace feconv
