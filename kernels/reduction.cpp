#include "kernels/reduction.hpp"

#include "kernels/sum_each.hpp"

namespace feconv {
namespace {

struct PartialSum {
  const Sums* parts;
  Index count;
  FECONV_HD Sums operator()(int system, Index part) const { return parts[system * count + part]; }
};

}  // namespace

void Reduction::finish(const Sums* parts, Index count, int systems, Sums* totals) {
  sum_in_parts(device_, systems, count, PartialSum{parts, count}, 1, totals);
}

}  // namespace feconv
