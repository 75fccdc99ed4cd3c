#include "meshes/generators/minimal_surfaces.hpp"

#include <numbers>
#include <stdexcept>
#include <vector>

namespace feconv::shapes {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// A function of X = 2 pi x: 1, sin X, cos X, sin 2X or cos 2X.
enum Wave : std::uint8_t { one, sin1, cos1, sin2, cos2 };

constexpr std::array<double, 5> wavenumbers{0, full_turn, full_turn, 2 * full_turn, 2 * full_turn};

/// A coefficient times a wave along each axis.
struct FourierTerm {
  double coefficient;
  std::array<Wave, 3> waves;
};

/// Each term, and those that it becomes when x, y and z change places in turn.
std::vector<FourierTerm> with_turns(std::initializer_list<FourierTerm> terms) {
  std::vector<FourierTerm> all;
  for (const FourierTerm& term : terms) {
    FourierTerm turned = term;
    do {
      all.push_back(turned);
      turned.waves = {turned.waves[2], turned.waves[0], turned.waves[1]};
    } while (turned.waves != term.waves);
  }
  return all;
}

std::vector<FourierTerm> series_of(Shape shape) {
  switch (shape) {
    case Shape::gyroid:
      return with_turns({{1, {sin1, cos1, one}}});
    case Shape::schwarz_p:
      return with_turns({{1, {cos1, one, one}}});
    case Shape::diamond:
      return with_turns({{1, {sin1, sin1, sin1}}, {1, {sin1, cos1, cos1}}});
    case Shape::neovius:
      return with_turns({{3, {cos1, one, one}}, {4, {cos1, cos1, cos1}}});
    case Shape::iwp:
      // With this sign the solid is the body-centred network, which holds together when it is thin.
      return with_turns({{1, {cos2, one, one}}, {-2, {cos1, cos1, one}}});
    case Shape::lidinoid:
      return with_turns({{0.5, {sin2, cos1, sin1}}, {-0.5, {cos2, cos2, one}}, {0.15, {one, one, one}}});
    default:
      throw std::logic_error("not a minimal surface");
  }
}

/// Each wave and its slope, at one coordinate.
struct WaveValues {
  std::array<double, 5> value;
  std::array<double, 5> slope;
};

WaveValues waves_at(double position) {
  const double s = std::sin(full_turn * position);
  const double c = std::cos(full_turn * position);
  const double s2 = 2 * s * c;
  const double c2 = c * c - s * s;
  return {{1, s, c, s2, c2}, {0, full_turn * c, -full_turn * s, 2 * full_turn * c2, -2 * full_turn * s2}};
}

class MinimalSurface final : public LevelSet {
 public:
  MinimalSurface(Shape shape, bool sheet) : shape_(shape), sheet_(sheet), terms_(series_of(shape)) {
    for (const auto& [coefficient, waves] : terms_) {
      const Vector3 k{wavenumbers[waves[0]], wavenumbers[waves[1]], wavenumbers[waves[2]]};
      amplitude_ += std::abs(coefficient);
      second_derivative_ += std::abs(coefficient) * dot(k, k);
      wavenumber_ = std::max(wavenumber_, length(k));
    }
  }

  [[nodiscard]] double field(const Vector3& point) const override { return field_of(expand(point).value); }

  [[nodiscard]] std::array<double, 2> level_range() const override {
    return {sheet_ ? 0 : -amplitude_, amplitude_};
  }

  [[nodiscard]] bool has_equal_octants() const override { return shape_ != Shape::diamond; }

  [[nodiscard]] Survey survey(const Box& block, double /*reach*/) const override {
    return {label_throughout(block, expand(block.centre))};
  }

  void measure(const Box& box, double bend, SolidTally& tally) const override {
    const Expansion f = expand(box.centre);
    if (const auto label = label_throughout(box, f)) return tally.add_solid(box, *label);
    if (needs_split(box, f, bend)) return box.split([&](const Box& part) { measure(part, bend, tally); });
    const auto add_side = [&](double level, double sign) {
      const double share = share_below(box, f, level);
      tally.add_solid(box, sign * share);
      tally.add_surface(box, share, f.gradient);
    };
    add_side(level(), 1);
    if (sheet_) add_side(-level(), -1);
  }

 private:
  [[nodiscard]] double field_of(double series) const { return sheet_ ? std::abs(series) : series; }

  [[nodiscard]] Expansion expand(const Vector3& point) const {
    const WaveValues x = waves_at(point[0]);
    const WaveValues y = waves_at(point[1]);
    const WaveValues z = waves_at(point[2]);
    Expansion f;
    Matrix3& hessian = f.hessian;
    for (const auto& [coefficient, waves] : terms_) {
      const auto [i, j, k] = waves;
      const double u = coefficient * x.value[i];
      const double du = coefficient * x.slope[i];
      const double term = u * y.value[j] * z.value[k];
      f.value += term;
      f.gradient[0] += du * y.value[j] * z.value[k];
      f.gradient[1] += u * y.slope[j] * z.value[k];
      f.gradient[2] += u * y.value[j] * z.slope[k];
      for (int axis = 0; axis < 3; ++axis) hessian[axis][axis] -= square(wavenumbers[waves[axis]]) * term;
      hessian[0][1] += du * y.slope[j] * z.value[k];
      hessian[0][2] += du * y.value[j] * z.slope[k];
      hessian[1][2] += u * y.slope[j] * z.slope[k];
    }
    hessian[1][0] = hessian[0][1];
    hessian[2][0] = hessian[0][2];
    hessian[2][1] = hessian[1][2];
    return f;
  }

  /// By Taylor's theorem.
  [[nodiscard]] std::optional<std::int32_t> label_throughout(const Box& box, const Expansion& f) const {
    const double variation = box.variation(f.gradient) + second_derivative_ * dot(box.half, box.half) / 2;
    const double above = field_of(f.value) - level();
    if (std::abs(above) <= variation) return std::nullopt;
    return above < 0 ? 1 : 0;
  }

  [[nodiscard]] bool needs_split(const Box& box, const Expansion& f, double bend) const {
    const double edge = box.longest_edge();
    // At a saddle of the field the surface bends without limit.
    if (box.depth >= 2 && edge < bend / 64) return false;
    // A thin sheet's share is the small difference of two, and needs more digits of each.
    if (sheet_) bend /= 2;
    // The second derivatives may vanish at the centre alone, so the box must also be short beside the waves.
    if (edge * wavenumber_ > 3 * bend) return true;
    double hessian_norm = 0;
    for (const Vector3& row : f.hessian) hessian_norm += dot(row, row);
    return square(edge) * hessian_norm > square(1.5 * bend) * dot(f.gradient, f.gradient);
  }

  Shape shape_;
  bool sheet_;
  std::vector<FourierTerm> terms_;
  /// Bounds on the series, on its second derivative in any direction, and on its terms' wavenumbers.
  double amplitude_ = 0;
  double second_derivative_ = 0;
  double wavenumber_ = 0;
};

}  // namespace

std::unique_ptr<LevelSet> minimal_surface(Shape shape, bool sheet) {
  return std::make_unique<MinimalSurface>(shape, sheet);
}

}  // namespace feconv::shapes
