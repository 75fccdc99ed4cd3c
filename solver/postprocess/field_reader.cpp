#include "solver/postprocess/field_reader.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "kernels/algorithms/split.hpp"
#include "kernels/runtime/cpu/pages.hpp"
#include "kernels/runtime/for_each.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/postprocess/solved_conduction.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

/// Returns the new array.
template <class T>
void* allocate_values(const Field& field, std::shared_ptr<T[]>& values) {
  const std::size_t bytes = product(field.size) * field.components * sizeof(T);
  values.reset(static_cast<T*>(cpu::allocate_pages(bytes)), std::free);
  if (!values) throw std::bad_alloc();
  // All threads take the page faults, which the copy from a GPU would take on one.
  cpu::fill_pages(values.get(), 0, bytes);
  return values.get();
}

template <class T, int n>
struct TotalUnknowns {
  SystemView<n> solution;
  double datum;
  ContiguousIndex<3> points;
  Index first_layer;
  Index first;
  T* packed;

  FECONV_HD void operator()(Index k) const {
    const ModelView& model = solution.model;
    const Index3 point = points(first + k);
    const Index node = model.nodes.offset(model.nodes.wrapped(point));
    for (int c = 0; c < n; ++c)
      packed[n * k + c] =
          static_cast<T>(datum + solution.total(c, node, {point[0], point[1], first_layer + point[2]}));
  }
};

/// The eigenvalues of a symmetric tensor from the largest down, by the trigonometric solution of its cubic.
/// `shear` turns the six-vector's last three entries into the tensor's.
FECONV_INLINE Vector3 principal_values(const Vector6& tensor, double shear) {
  const double mean = (tensor[0] + tensor[1] + tensor[2]) / 3;
  Vector6 d{};
  double squares = 0;
  for (int i = 0; i < 6; ++i) {
    d[i] = i < 3 ? tensor[i] - mean : shear * tensor[i];
    squares += (i < 3 ? 1 : 2) * d[i] * d[i];
  }
  const double radius = sqrt(squares / 6);
  if (radius == 0) return {mean, mean, mean};
  for (double& entry : d) entry /= radius;
  const double determinant = d[0] * d[1] * d[2] + 2 * d[3] * d[4] * d[5] - d[0] * d[3] * d[3] -
                             d[1] * d[4] * d[4] - d[2] * d[5] * d[5];
  const double angle = acos(fmin(1.0, fmax(-1.0, determinant / 2))) / 3;
  const double largest = 2 * radius * cos(angle);
  const double least = 2 * radius * cos(angle + 2 * std::numbers::pi / 3);
  return {mean + largest, mean + fmin(largest, fmax(least, -largest - least)), mean + least};
}

// Each writes the chosen fields of a voxel, in the order of `field_kinds`.

template <class T>
FECONV_INLINE void pack_state(const FluxState& state, const FieldChoice& choice, T* to) {
  if (choice.share) *to++ = static_cast<T>(state.share);
  for (int i = 0; i < 3 && choice.flux; ++i) *to++ = static_cast<T>(state.flux[i]);
  for (int i = 0; i < 3 && choice.gradient; ++i) *to++ = static_cast<T>(state.gradient[i]);
}

template <class T>
FECONV_INLINE void pack_state(const VoxelState& state, const FieldChoice& choice, T* to) {
  for (int i = 0; i < 6 && choice.strain; ++i) *to++ = static_cast<T>(state.strain[i]);
  for (int i = 0; i < 6 && choice.stress; ++i) *to++ = static_cast<T>(state.stress[i]);
  if (choice.von_mises) *to++ = static_cast<T>(state.von_mises);
  if (choice.energy_density) *to++ = static_cast<T>(state.energy_density);
  if (choice.share) *to++ = static_cast<T>(state.share);
  if (choice.equivalent_strain) *to++ = static_cast<T>(state.equivalent_strain);
  if (choice.principal_strain) {
    for (const double value : principal_values(state.strain, 0.5)) *to++ = static_cast<T>(value);
  }
  if (choice.principal_stress) {
    for (const double value : principal_values(state.stress, 1)) *to++ = static_cast<T>(value);
  }
  if (choice.young) *to++ = static_cast<T>(state.young);
  if (choice.plastic_strain) *to = static_cast<T>(state.plastic_strain);
}

template <class T, class View>
struct PackVoxelStates {
  View solution;
  ContiguousIndex<3> points;
  FieldChoice choice;
  Index first;
  Index width;
  T* packed;

  FECONV_HD void operator()(Index k) const {
    pack_state(solution.at(points(first + k)), choice, packed + k * width);
  }
};

template <class T, int n>
void copy_unknowns(const SolvedSystem<n>& state, double datum, const Field& field, Index first, Index count,
                   T* to) {
  const Index part = state.scratch.template room<T>() / n;
  const Lease<T> lease(state.scratch, n * std::min(part, count));
  for (Index done = 0; done < count; done += part) {
    const Index length = std::min(part, count - done);
    for_each(state.model.device(), length,
             TotalUnknowns<T, n>{SystemView<n>::of(state), datum, ContiguousIndex<3>(field.size),
                                 state.model.host().slab().begin, first + done, lease.data()});
    state.model.device().copy(to + n * done, lease.data(), n * length * sizeof(T));
  }
}

/// One kernel packs all the fields of a voxel, and split separates them.
template <class T, class State>
void copy_voxel_fields(const State& state, std::span<const Field> fields, Index first, Index count,
                       std::span<void* const> targets) {
  FieldChoice choice;
  for (const FieldKind& kind : field_kinds)
    choice.*kind.chosen = std::ranges::count(fields, kind.name, &Field::name) > 0;
  Index width = 0;
  for (const Field& field : fields) width += field.components;
  const Index part = std::min(count, state.scratch.template room<T>() / (2 * width));
  const Lease<T> interleaved(state.scratch, part * width);
  const Lease<T> separated(state.scratch, part * width);
  std::vector<SplitOutput> outputs;
  T* next = fields.size() > 1 ? separated.data() : interleaved.data();
  for (const Field& field : fields)
    outputs.push_back({std::exchange(next, next + part * field.components), field.components});

  Device& device = state.model.device();
  const ContiguousIndex<3> points(state.model.view().voxels());
  for (Index done = 0; done < count; done += part) {
    const Index length = std::min(part, count - done);
    for_each(device, length,
             PackVoxelStates<T, decltype(state.view())>{state.view(), points, choice, first + done, width,
                                                        interleaved.data()});
    if (fields.size() > 1) split(device, interleaved.data(), length, 1, sizeof(T), outputs);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      device.copy(static_cast<T*>(targets[k]) + done * outputs[k].width, outputs[k].data,
                  length * outputs[k].width * sizeof(T));
    }
  }
}

}  // namespace

void* PartMemory::room_for(std::size_t bytes, const Device& device) {
  if (bytes > room_) {
    // A part that is a little larger than the last should fit too.
    room_ = bytes + bytes / 16;
    pinned_ = Staging::open(device, room_);
    if (!pinned_) plain_.resize(room_);
  }
  return pinned_ ? pinned_->pinned() : plain_.data();
}

FieldReader::FieldReader(const Solution& solution, const FieldChoice& choice) : solution_(solution) {
  const Index3 voxels = solution_.model().view().voxels();
  const Precision precision = solution.with_state([](const auto& state) { return state.precision; });
  for (const FieldKind& kind : field_kinds) {
    if (!(choice.*kind.chosen)) continue;
    outlines_.push_back(
        {std::string(kind.name), kind.nodal, kind.nodal ? node_counts(voxels, {}) : voxels, kind.components});
    if (precision == Precision::double_precision) outlines_.back().values = std::shared_ptr<double[]>();
  }
  if (choice.reaction) reactions_ = solution.consistent_reactions();
}

std::vector<Field> FieldReader::whole() const {
  std::vector<Field> fields = outlines_;
  std::vector<void*> targets;
  targets.reserve(fields.size());
  for (Field& field : fields)
    targets.push_back(std::visit([&](auto& values) { return allocate_values(field, values); }, field.values));
  // Those on voxels come last, and are computed together.
  for (std::size_t k = 0, together = 0; k < fields.size(); k += together) {
    together = fields[k].nodal ? 1 : fields.size() - k;
    copy(std::span(fields).subspan(k, together), 0, product(fields[k].size),
         std::span(targets).subspan(k, together));
  }
  return fields;
}

const void* FieldReader::read(PartMemory& memory, const Field& field, Index first, Index count) const {
  if (first < 0 || count < 1 || first + count > product(field.size))
    throw std::out_of_range("those points are not all in the field");
  void* const target =
      memory.room_for(count * field.components * field.value_bytes(), solution_.model().device());
  copy({&field, 1}, first, count, {&target, 1});
  return target;
}

void FieldReader::copy(std::span<const Field> fields, Index first, Index count,
                       std::span<void* const> targets) const {
  const Trace trace("fields");
  const auto copy_as = [&]<class T>(const std::shared_ptr<T[]>& /*type*/) {
    T* const to = static_cast<T*>(targets[0]);
    if (!fields[0].nodal)
      return solution_.with_state(
          [&](const auto& state) { copy_voxel_fields<T>(state, fields, first, count, targets); });
    if (fields[0].name == "reaction") return copy_reactions(fields[0], first, count, to);
    if (fields[0].name == "displacement")
      return copy_unknowns(solution_.state(), 0, fields[0], first, count, to);
    copy_unknowns(solution_.conduction(), solution_.conduction().datum, fields[0], first, count, to);
  };
  std::visit(copy_as, fields[0].values);
}

/// Of a periodic node's copies only the first gets the reaction, so that sums over the field are right.
template <class T>
void FieldReader::copy_reactions(const Field& field, Index first, Index count, T* to) const {
  cpu::fill_pages(to, 0, dofs * count * sizeof(T));
  const Model& model = solution_.model().host();
  const SlabNodes points(model);
  for (std::size_t k = 0; k < reactions_.size(); ++k) {
    const Index3 point = points(solution_.model().supports().nodes[k]);
    const Index in_part = flat_index(point, field.size) - first;
    if (in_part < 0 || in_part >= count || model.slab().begin + point[2] == model.nodes()[2]) continue;
    std::copy_n(reactions_[k].begin(), dofs, to + dofs * in_part);
  }
}

}  // namespace feconv
