#include "kernels/linear/finish_pass.hpp"

#include "kernels/algorithms/sum_each.hpp"

namespace feconv {
namespace {

template <PassKind kind, class T, int n>
struct FinishStored {
  Pass<T, n> pass;
  NodalVector<const T, n> kx;

  FECONV_HD Sums operator()(int system, Index row) const {
    return finish_node<kind>(pass, system, pass.rows.begin + row, kx.system(system).at(row));
  }
};

}  // namespace

template <class T, int n>
void finish_pass(Reduction& reduction, const Pass<T, n>& pass, ConstVector<T, n> kx) {
  const Index rows = pass.rows.within(pass.x.stride).count();
  with_kind(pass.kind, [&](auto kind) {
    constexpr PassKind known = decltype(kind)::value;
    const FinishStored<known, T, n> body{pass, kx};
    if constexpr (sum_count(known) > 0) {
      if (pass.sums) return sum_each(reduction, pass.x.systems, rows, body, pass.sums);
    }
    if constexpr (writes_out(known)) for_each_in_batch(reduction.device(), pass.x.systems, rows, body);
  });
}

FECONV_INSTANTIATE(finish_pass, float);
FECONV_INSTANTIATE(finish_pass, double);

}  // namespace feconv
