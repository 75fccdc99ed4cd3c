// The second half of a pass, for operators that do not fuse it with the product.
#pragma once

#include "kernels/pass.hpp"

namespace feconv {

/// `kx` holds K x, laid out as the pass's vectors are: `stride` values a component, padding included.
template <class T>
void finish_pass(Reduction& reduction, const Pass<T>& pass, const T* kx, Index stride);

}  // namespace feconv
