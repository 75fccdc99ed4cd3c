#include "solver/multigrid/schwarz/deflation_space.hpp"

#include <cmath>

#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// Both are stiffnesses over the diagonal. A mode above the first is left to the polynomial. The second is a
/// spring on every unknown, which keeps a part that is quite free from moving without bound.
constexpr double stiffest_mode = 3e-3;
constexpr double grounding = 1e-7;

/// A mode is of use only once the stiff motions left in it have less energy than it has.
constexpr int rounds_of_smoothing = 4;

/// Where sums go, as [system][row].
struct SumsOfRows {
  Index rows;
  ModeAmounts* sums;

  FECONV_INLINE void finish(int system, Index row, const ModeAmounts& sum) const {
    sums[system * rows + row] = sum;
  }
};

template <class Term>
struct SumStretch : SumsOfRows {
  Term of_node;
  const std::uint32_t* nodes;
  Index owned;

  [[nodiscard]] FECONV_INLINE ModeAmounts term(int system, Index /*stretch*/, Index entry) const {
    return nodes[entry] < owned ? of_node(system, nodes[entry]) : ModeAmounts{};
  }
};

struct SumPart : SumsOfRows {
  SumsOfRows stretches;

  [[nodiscard]] FECONV_INLINE ModeAmounts term(int system, Index /*part*/, Index stretch) const {
    return stretches.sums[system * stretches.rows + stretch];
  }
};

template <class T>
struct WorkOnModes {
  NodalVector<const T, dofs> modes;
  NodalVector<const T, dofs> forces;

  FECONV_INLINE ModeAmounts operator()(int system, Index node) const {
    ModeAmounts work{};
    FECONV_UNROLL
    for (int k = 0; k < dofs * most_deflated_modes; ++k) {
      if (k < dofs * modes.systems)
        work[k / dofs] +=
            double{modes.system(k / dofs)(k % dofs, node)} * forces.system(system)(k % dofs, node);
    }
    return work;
  }
};

template <class T>
struct AddModes {
  NodalVector<const T, dofs> modes;
  const std::int32_t* part_of_node;
  Index parts;
  const ModeAmounts* amounts;
  NodalVector<T, dofs> x;

  FECONV_HD void operator()(int system, Index node) const {
    const ModeAmounts& amount = amounts[system * parts + part_of_node[node]];
    NodeValues<double> motion{};
    for (int mode = 0; mode < modes.systems; ++mode) {
      for (int c = 0; c < dofs; ++c) motion[c] += amount[mode] * modes.system(mode)(c, node);
    }
    for (int c = 0; c < dofs; ++c) x.system(system)(c, node) += static_cast<T>(motion[c]);
  }
};

/// A candidate for a mode.
template <class T>
struct Motion {
  const InverseDiagonal* diagonal;
  NodalVector<const T, dofs> x;

  [[nodiscard]] FECONV_INLINE double times_diagonal(int c, Index node) const {
    return diagonal[node].is_free(c) ? double{x(c, node)} / diagonal[node][c] : 0;
  }
};

template <class T>
struct AddGrounding : Motion<T> {
  NodalVector<T, dofs> residual;

  FECONV_HD void operator()(int c, Index node) const {
    residual(c, node) -= static_cast<T>(grounding * this->times_diagonal(c, node));
  }
};

/// The slots of a Rayleigh quotient's two sums, with D the diagonal.
struct RayleighSum {
  enum Slot { x_kx, x_dx };
};

template <class T>
struct RayleighTerms : Motion<T> {
  /// -K x.
  NodalVector<const T, dofs> residual;

  FECONV_INLINE ModeAmounts operator()(int /*system*/, Index node) const {
    ModeAmounts sums{};
    for (int c = 0; c < dofs; ++c) {
      const double value = this->x(c, node);
      sums[RayleighSum::x_kx] -= value * residual(c, node);
      sums[RayleighSum::x_dx] += value * this->times_diagonal(c, node);
    }
    return sums;
  }
};

FECONV_INLINE bool is_soft(const ModeAmounts& rayleigh) {
  return rayleigh[RayleighSum::x_kx] > 0 &&
         rayleigh[RayleighSum::x_kx] < stiffest_mode * rayleigh[RayleighSum::x_dx];
}

template <class T>
struct StoreMode : Motion<T> {
  const std::int32_t* part_of_node;
  const ModeAmounts* rayleigh;
  NodalVector<T, dofs> mode;

  FECONV_HD void operator()(int c, Index node) const {
    const ModeAmounts& sums = rayleigh[part_of_node[node]];
    if (is_soft(sums)) mode(c, node) = static_cast<T>(this->x(c, node) / sqrt(sums[RayleighSum::x_kx]));
  }
};

}  // namespace

template <class T>
DeflationSpace<T>::DeflationSpace(SubdomainParts parts, const LinearOperator<T, dofs>& matrix,
                                  const ChebyshevSmoother<T, dofs>& smoother, const VectorSpace<dofs>& space,
                                  Scratch& scratch)
    : parts_(std::move(parts)),
      space_(space),
      modes_(space.device(), space.stride, most_deflated_modes),
      stretch_sums_(space.device(), parts_.stretch_count() * space.systems),
      amounts_(space.device(), parts_.count() * space.systems) {
  const LeasedVector<T, dofs> vectors(scratch, space.stride, 3);
  vectors.zero(space.device());
  const NodalVector<T, dofs> no_load = vectors.system(0);
  const NodalVector<T, dofs> x = vectors.system(1);
  const NodalVector<T, dofs> residual = vectors.system(2);
  const auto find_residual = [&] {
    matrix.apply(
        {.kind = PassKind::residual, .x = x, .rhs = no_load, .out = residual, .diagonal = space.diagonal});
    for_each_in_batch<Simd::no>(space.device(), dofs, space.stride,
                                AddGrounding<T>{{space.diagonal, x}, residual});
  };
  // The modes so far help to solve K x = 0, so what is left of x is new.
  for (; count_ < most_deflated_modes; ++count_) {
    fill_at_random(space, count_, x);
    for (int round = 0; round < rounds_of_smoothing; ++round) {
      smoother.postsmooth(no_load, x, residual);
      find_residual();
      correct(residual, x);
    }
    find_residual();
    if (!keep(x, residual)) break;
  }
}

template <class T>
template <class Term>
void DeflationSpace<T>::sum_over_parts(int systems, const Term& term) const {
  const SumsOfRows stretches{parts_.stretch_count(), stretch_sums_.data()};
  sum_rows(space_.device(), systems, stretches.rows, parts_.stretch_starts.data(),
           SumStretch<Term>{stretches, term, parts_.nodes.data(), space_.interface->owned()});
  sum_rows(space_.device(), systems, parts_.count(), parts_.part_starts.data(),
           SumPart{{parts_.count(), amounts_.data()}, stretches});
  if (space_.ranks().alone()) return;
  std::vector<ModeAmounts> amounts = amounts_.download();
  parts_.shared.add_up(amounts, [](ModeAmounts sum, const ModeAmounts& more) {
    for (int k = 0; k < most_deflated_modes; ++k) sum[k] += more[k];
    return sum;
  });
  amounts_.upload(amounts);
}

template <class T>
bool DeflationSpace<T>::keep(ConstVector<T, dofs> x, ConstVector<T, dofs> residual) {
  const Motion<T> motion{space_.diagonal, x};
  sum_over_parts(1, RayleighTerms<T>{motion, residual});
  for_each_in_batch<Simd::no>(
      space_.device(), dofs, space_.stride,
      StoreMode<T>{motion, parts_.part_of_node.data(), amounts_.data(), modes_.system(count_)});
  std::vector<ModeAmounts> rayleigh(parts_.count());
  amounts_.download(rayleigh);
  return space_.ranks().any(std::ranges::any_of(rayleigh, is_soft));
}

template <class T>
void DeflationSpace<T>::correct(ConstVector<T, dofs> residual, NodalVector<T, dofs> x) const {
  if (count_ == 0) return;
  const NodalVector<const T, dofs> modes = modes_.system(0, count_);
  sum_over_parts(x.systems, WorkOnModes<T>{modes, residual});
  for_each_in_batch<Simd::no>(
      space_.device(), x.systems, space_.stride,
      AddModes<T>{modes, parts_.part_of_node.data(), parts_.count(), amounts_.data(), x});
}

template class DeflationSpace<float>;
template class DeflationSpace<double>;

}  // namespace feconv
