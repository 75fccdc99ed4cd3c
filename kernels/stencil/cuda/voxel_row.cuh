// The arithmetic of one GPU thread: a few voxels in a row along x, a layer at a time.
#pragma once

#include "kernels/stencil/element.hpp"

namespace feconv::cuda {

/// It keeps the sums and differences along y of the plane behind it, and the forces that the layer behind it
/// put on that plane. So each sum is taken once, and serves all the voxels around it.
template <class T, class Element, int width>
class VoxelRow {
  static constexpr int n = Element::components;
  using End = VoxelEnd<T, n>;

 public:
  /// [component][node along x].
  using Line = T[n][width + 1];

  /// Takes the first plane: its values in the voxels' lower row of nodes and in their upper one.
  __device__ __forceinline__ void start(const Line& lower, const Line& upper) {
#pragma unroll
    for (int k = 0; k <= width; ++k) advance(k, lower, upper);
  }

  /// Takes the next plane. In its place come the voxels' forces on the plane before, from both its sides.
  template <class ConstantsOf>
  __device__ __forceinline__ void cross_layer(Line& lower, Line& upper, const ConstantsOf& constants_of,
                                              const ElementFactors<T>& factors) {
    const NodeValues<T, n> zero = minus_zeros<T, n>();
    End left = advance(0, lower, upper);
    End force{zero, zero, zero, zero};
#pragma unroll
    for (int k = 0; k < width; ++k) {
      const End right = advance(k + 1, lower, upper);
      const End on_right = Element::forces_on_ends(left, right, constants_of(k), factors, force);
      retire(k, force, lower, upper);
      force = on_right;
      left = right;
    }
    retire(width, force, lower, upper);
  }

 private:
  __device__ __forceinline__ End advance(int k, const Line& lower, const Line& upper) {
    End end;
#pragma unroll
    for (int c = 0; c < n; ++c) {
      const T sum = upper[c][k] + lower[c][k];
      const T difference = upper[c][k] - lower[c][k];
      end.ss[c] = sum + sums_[c][k];
      end.sd[c] = sum - sums_[c][k];
      end.ds[c] = difference + differences_[c][k];
      end.dd[c] = difference - differences_[c][k];
      sums_[c][k] = sum;
      differences_[c][k] = difference;
    }
    return end;
  }

  /// The transpose of `advance`.
  __device__ __forceinline__ void retire(int k, const End& force, Line& lower, Line& upper) {
#pragma unroll
    for (int c = 0; c < n; ++c) {
      const T sum = carried_sums_[c][k] + (force.ss[c] - force.sd[c]);
      const T difference = carried_differences_[c][k] + (force.ds[c] - force.dd[c]);
      carried_sums_[c][k] = force.ss[c] + force.sd[c];
      carried_differences_[c][k] = force.ds[c] + force.dd[c];
      lower[c][k] = sum - difference;
      upper[c][k] = sum + difference;
    }
  }

  Line sums_{}, differences_{};
  Line carried_sums_{}, carried_differences_{};
};

}  // namespace feconv::cuda
