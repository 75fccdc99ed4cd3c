// The list of plastic laws. The config's reader and both back ends find a law here.
#pragma once

#include <tuple>

#include "kernels/plasticity/drucker_prager.hpp"
#include "kernels/plasticity/mohr_coulomb.hpp"
#include "kernels/plasticity/von_mises.hpp"

namespace feconv::plasticity {

using Laws = std::tuple<VonMises, DruckerPrager, MohrCoulomb>;

inline constexpr int law_count = std::tuple_size_v<Laws>;

/// Returns work(law), for the law at that position in the list.
template <int first = 0, class Work>
constexpr auto with_law(int position, const Work& work) {
  if constexpr (first + 1 < law_count) {
    if (position != first) return with_law<first + 1>(position, work);
  }
  return work(std::tuple_element_t<first, Laws>());
}

/// What a config says of a law.
struct LawKeys {
  std::string_view name;
  std::array<Parameter, 2> parameters;
  bool takes_curve;
};

inline constexpr auto law_keys = std::apply(
    [](auto... law) {
      return std::array{LawKeys{law.name, law.parameters, law.takes_curve}...};
    },
    Laws());

/// `law_count` if no law has that name.
constexpr int law_position(std::string_view name) {
  int position = 0;
  while (position < law_count && law_keys[position].name != name) ++position;
  return position;
}

}  // namespace feconv::plasticity
