// Exact percentiles without sorting.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/device.hpp"
#include "kernels/types.hpp"

namespace feconv {

/// Values on the device, none negative or NaN, each in a group. A negative group is left out.
struct GroupedValues {
  const float* values;
  const std::int32_t* groups;
  Index count;
  Index group_count;
};

/// `ranks` is [group][k]. Returns the value that would stand at each rank if its group were sorted.
std::vector<float> select_ranks(Device& device, const GroupedValues& input, std::span<const Index> ranks);

}  // namespace feconv
