#include "kernels/linear/slab_operator.hpp"

#include "kernels/linear/finish_pass.hpp"

namespace feconv {
namespace {

/// The interface's rows are multiplied first, and are on their way while the interior's pass runs.
template <class T, int n>
class SlabOperator final : public LinearOperator<T, n> {
 public:
  SlabOperator(std::unique_ptr<LinearOperator<T, n>> part, Reduction& reduction, const Interface& interface)
      : part_(std::move(part)),
        reduction_(reduction),
        interface_(interface),
        sums_(Buffer<Sums>::zeros(reduction.device(), 2)),
        products_{{{reduction.device(), interface.nodes_on(0).count()},
                   {reduction.device(), interface.nodes_on(1).count()}}} {}

  void apply(const Pass<T, n>& pass) const override {
    assert(pass.x.systems == 1);
    for (int side = 0; side < 2; ++side) {
      const NodeRange rows = interface_.nodes_on(side);
      if (rows.count() > 0) part_->apply({.x = pass.x, .out = products_[side], .rows = rows});
    }
    const Sides<Columns<T>> shared{products_[0].columns(), products_[1].columns()};
    interface_.start_accumulating(shared);
    Sums* sums = pass.sums != nullptr ? sums_.data() : nullptr;
    if (interface_.interior().count() > 0) part_->apply(over(pass, interface_.interior(), sums));
    interface_.finish_accumulating(shared);
    finish_side(pass, 0, sums != nullptr ? sums + 1 : nullptr);
    finish_side(pass, 1, nullptr);
    if (sums != nullptr) reduction_.finish(sums, sums_.size(), 1, pass.sums);
  }

 private:
  static Pass<T, n> over(Pass<T, n> pass, const NodeRange& rows, Sums* sums) {
    pass.rows = rows;
    pass.sums = sums;
    return pass;
  }

  void finish_side(const Pass<T, n>& pass, int side, Sums* sums) const {
    finish_pass(reduction_.on_rank(), over(pass, interface_.nodes_on(side), sums), products_[side]);
  }

  std::unique_ptr<LinearOperator<T, n>> part_;
  Reduction& reduction_;
  const Interface& interface_;
  /// Over the interior, and over the lower side, which this rank owns.
  Buffer<Sums> sums_;
  /// K x on each side.
  Sides<OwnedVector<T, n>> products_;
};

}  // namespace

template <class T, int n>
std::unique_ptr<LinearOperator<T, n>> across_ranks(std::unique_ptr<LinearOperator<T, n>> part,
                                                   Reduction& reduction, const Interface& interface) {
  if (interface.ranks().alone()) return part;
  return std::make_unique<SlabOperator<T, n>>(std::move(part), reduction, interface);
}

FECONV_INSTANTIATE(across_ranks, float);
FECONV_INSTANTIATE(across_ranks, double);

}  // namespace feconv
