// All work is done in the octant from 0 to 1/2, of which the other seven are mirror images. The strut that is
// nearest to a point of the octant lies in the octant too.
#include "meshes/generators/struts.hpp"

#include <bit>
#include <numbers>
#include <stdexcept>
#include <vector>

namespace feconv::shapes {
namespace {

constexpr std::size_t most_struts = 6;

struct Strut {
  Vector3 start;
  /// A unit vector, or zero.
  Vector3 along{};
  double span;

  Strut(const Vector3& from, const Vector3& to) : start(from), span(length(minus(to, from))) {
    for (int axis = 0; axis < 3 && span > 0; ++axis) along[axis] = (to[axis] - from[axis]) / span;
  }

  /// From the nearest point of the axis.
  [[nodiscard]] Vector3 offset_of(const Vector3& point) const {
    const Vector3 offset = minus(point, start);
    const double run = std::min(std::max(dot(offset, along), 0.0), span);
    return minus(offset, {run * along[0], run * along[1], run * along[2]});
  }

  [[nodiscard]] double squared_distance(const Vector3& point) const {
    const Vector3 offset = offset_of(point);
    return dot(offset, offset);
  }

  [[nodiscard]] Expansion expand(const Vector3& point) const {
    const double run = dot(minus(point, start), along);
    const bool beyond_an_end = run < -rounding_margin || run > span + rounding_margin;
    return expand_distance(offset_of(point), beyond_an_end ? Vector3{} : along);
  }
};

/// Each strut, and the two that it becomes when x, y and z change places in turn.
std::vector<Strut> with_turned_struts(std::initializer_list<std::array<Vector3, 2>> ends) {
  std::vector<Strut> struts;
  for (auto [from, to] : ends) {
    for (int turn = 0; turn < 3; ++turn) {
      struts.emplace_back(from, to);
      from = {from[2], from[0], from[1]};
      to = {to[2], to[0], to[1]};
    }
  }
  return struts;
}

std::vector<Strut> struts_in_octant(Shape shape) {
  constexpr Vector3 corner{0, 0, 0};
  constexpr Vector3 face{0.5, 0.5, 0};
  constexpr Vector3 middle{0.5, 0.5, 0.5};
  switch (shape) {
    case Shape::sphere:
      return {Strut(middle, middle)};
    case Shape::cubic:
      return with_turned_struts({{corner, {0.5, 0, 0}}});
    case Shape::bcc:
      return {Strut(corner, middle)};
    case Shape::fcc:
      return with_turned_struts({{corner, face}});
    case Shape::octet:
      return with_turned_struts({{corner, face}, {face, {0.5, 0, 0.5}}});
    case Shape::kelvin: {
      // One of the truncated octahedron's hexagons.
      constexpr Vector3 vertex{0, 0.25, 0.5};
      return with_turned_struts({{vertex, {0, 0.5, 0.25}}, {vertex, {0.25, 0, 0.5}}});
    }
    default:
      throw std::logic_error("not a lattice of struts");
  }
}

/// What one strut fills of a small box, and its outward unit normal there.
struct StrutPart {
  double share;
  Vector3 normal;
};

/// What two struts fill together. This interpolates in the angle between their normals, from one inside the
/// other, over independent shares at a right angle, to shares that add up.
double joint_share(const StrutPart& a, const StrutPart& b) {
  const double alignment = std::asin(std::clamp(dot(a.normal, b.normal), -1.0, 1.0)) * 2 / std::numbers::pi;
  const double parallel = alignment > 0 ? std::max(a.share, b.share) : std::min(a.share + b.share, 1.0);
  return std::lerp(a.share + b.share - a.share * b.share, parallel, std::abs(alignment));
}

class StrutLattice : public LevelSet {
 public:
  explicit StrutLattice(std::vector<Strut> struts) : struts_(std::move(struts)) {}

  [[nodiscard]] double field(const Vector3& point) const final {
    const auto folded = [&](int axis) { return std::min(point[axis], 1 - point[axis]); };
    const Vector3 in_octant{folded(0), folded(1), folded(2)};
    double nearest = 1;
    for (const Strut& strut : struts_) nearest = std::min(nearest, strut.squared_distance(in_octant));
    return nearest;
  }

  [[nodiscard]] std::array<double, 2> level_range() const final { return {0, 0.75}; }

  [[nodiscard]] Survey survey(const Box& block, double /*reach*/) const final {
    return {label_throughout(block, std::sqrt(field(block.centre)))};
  }

  void measure(const Box& box, double bend, SolidTally& tally) const final {
    fold(box, 0, {.bend = bend, .tally = tally});
  }

 private:
  struct Measurement {
    double bend;
    SolidTally& tally;
    /// -1 along the axes that were mirrored.
    Vector3 signs{1, 1, 1};
  };

  [[nodiscard]] std::optional<std::int32_t> label_throughout(const Box& box, double distance) const {
    const double outside = distance - std::sqrt(level());
    if (square(outside) <= dot(box.half, box.half)) return std::nullopt;
    return outside < 0 ? 1 : 0;
  }

  /// Cuts the box at the mirror planes of this axis and the later ones, and measures each piece's image.
  void fold(const Box& box, int axis, Measurement measurement) const {
    if (axis == 3) return measure_in_octant(box, (1U << struts_.size()) - 1, measurement);
    if (box.half[axis] == 0) return fold(box, axis + 1, measurement);
    const double low = box.centre[axis] - box.half[axis];
    const double high = box.centre[axis] + box.half[axis];
    for (auto i = static_cast<Index>(std::floor(2 * low));; ++i) {
      const double plane = 0.5 * static_cast<double>(i);
      const double from = std::max(low - plane, 0.0);
      const double to = std::min(high - plane, 0.5);
      if (to < rounding_margin) return;
      if (to - from < rounding_margin) continue;
      const bool mirrored = i % 2 != 0;
      Box piece = box;
      piece.centre[axis] = mirrored ? 0.5 - (from + to) / 2 : (from + to) / 2;
      piece.half[axis] = (to - from) / 2;
      piece.weight *= piece.half[axis] / box.half[axis];
      measurement.signs[axis] = mirrored ? -1 : 1;
      fold(piece, axis + 1, measurement);
    }
  }

  /// `candidates` has a bit for each strut that may be the nearest somewhere in the box.
  void measure_in_octant(const Box& box, unsigned candidates, const Measurement& measurement) const {
    std::array<double, most_struts> squared{};
    double least = 1;
    for (unsigned rest = candidates; rest != 0; rest &= rest - 1) {
      const int i = std::countr_zero(rest);
      squared[i] = struts_[i].squared_distance(box.centre);
      least = std::min(least, squared[i]);
    }
    const double nearest = std::sqrt(least);
    if (const auto label = label_throughout(box, nearest)) return measurement.tally.add_solid(box, *label);
    const double too_far = square(nearest + 2 * box.radius()) - rounding_margin;
    for (std::size_t i = 0; i < struts_.size(); ++i) {
      if (squared[i] > too_far) candidates &= ~(1U << i);
    }
    // The share is less exact in the wedge between two struts, so boxes must be smaller there.
    const bool wedge = !std::has_single_bit(candidates);
    if ((wedge && box.depth < 2) || too_round(box, nearest, measurement.bend / (wedge ? 2 : 1))) {
      return box.split([&](const Box& part) { measure_in_octant(part, candidates, measurement); });
    }
    add_struts(box, candidates, measurement);
  }

  /// For a box so small that no more than two struts matter in it.
  void add_struts(const Box& box, unsigned candidates, const Measurement& measurement) const {
    std::array<StrutPart, most_struts> parts;
    int count = 0;
    double solid = 0;
    for (unsigned rest = candidates; rest != 0; rest &= rest - 1) {
      const Expansion distance = struts_[std::countr_zero(rest)].expand(box.centre);
      StrutPart part{share_below(box, distance, std::sqrt(level())), distance.gradient};
      for (int axis = 0; axis < 3; ++axis) part.normal[axis] *= measurement.signs[axis];
      measurement.tally.add_surface(box, part.share, part.normal);
      solid = std::max(solid, part.share);
      if (part.share == 0) continue;
      for (int i = 0; i < count && solid < 1; ++i) solid = std::max(solid, joint_share(part, parts[i]));
      parts[count++] = part;
    }
    measurement.tally.add_solid(box, solid);
  }

  std::vector<Strut> struts_;
};

class CentralFibre final : public StrutLattice {
 public:
  using StrutLattice::StrutLattice;

  /// A disc, less the four segments that reach beyond the cell.
  [[nodiscard]] double volume_fraction() const override {
    const double squared = std::min(level(), 0.5);
    const double half_chord = std::sqrt(std::max(squared - 0.25, 0.0));
    return std::numbers::pi * squared - 4 * (squared * std::atan(2 * half_chord) - half_chord / 2);
  }
};

}  // namespace

std::unique_ptr<LevelSet> strut_lattice(Shape shape) {
  return std::make_unique<StrutLattice>(struts_in_octant(shape));
}

std::unique_ptr<LevelSet> central_fibre(int axis) {
  constexpr Vector3 middle{0.5, 0.5, 0.5};
  Vector3 end = middle;
  end[axis] = 0;
  return std::make_unique<CentralFibre>(std::vector{Strut(end, middle)});
}

Expansion expand_distance(const Vector3& offset, const Vector3& along) {
  Expansion distance{.value = length(offset)};
  if (distance.value == 0) return distance;
  const double curvature = 1 / distance.value;
  Vector3& normal = distance.gradient;
  for (int i = 0; i < 3; ++i) normal[i] = curvature * offset[i];
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      distance.hessian[i][j] = curvature * ((i == j ? 1 : 0) - normal[i] * normal[j] - along[i] * along[j]);
    }
  }
  return distance;
}

bool too_round(const Box& box, double distance, double bend) {
  // This bounds the work on a strut that is too thin to matter.
  constexpr double least_edge = 1e-4;
  const double edge = box.longest_edge();
  return edge > bend * distance && edge > least_edge;
}

}  // namespace feconv::shapes
