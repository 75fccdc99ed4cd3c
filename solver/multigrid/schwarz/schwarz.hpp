// Multiplicative Schwarz on the few nodes where a cycle is slow. docs/method.md describes it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "solver/discretization/device_model.hpp"

namespace feconv {

template <class T>
class SchwarzCorrection {
 public:
  /// It starts without subdomains. The model must outlast it.
  SchwarzCorrection(const DeviceModel& model, const VectorSpace<dofs>& space);
  ~SchwarzCorrection();
  SchwarzCorrection(const SchwarzCorrection&) = delete;
  SchwarzCorrection& operator=(const SchwarzCorrection&) = delete;

  [[nodiscard]] bool takes_more() const;

  /// If it has subdomains, drops them and takes no more. Returns whether it had.
  bool give_up();

  /// Lays a subdomain where a batch of errors is concentrated, if it is and there is room. Returns whether it
  /// did. From then on it borrows `work`, which must be the same vector in every call, and leaves zeros
  /// there.
  bool add_subdomain(ConstVector<T, dofs> errors, NodalVector<T, dofs> work);

  /// Improves an approximate solution of K z = r, on each subdomain in turn.
  void correct(ConstVector<T, dofs> r, NodalVector<T, dofs> z);

 private:
  class Subdomain;

  const DeviceModel& model_;
  VectorSpace<dofs> space_;
  std::optional<Scratch> scratch_;
  std::vector<std::unique_ptr<Subdomain>> subdomains_;
  bool given_up_ = false;
};

}  // namespace feconv
