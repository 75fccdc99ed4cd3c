#include "solver/discretization/device_pores.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "kernels/algorithms/sum_each.hpp"
#include "solver/discretization/device_model.hpp"

namespace feconv {
namespace {

constexpr Index walls_per_group = 256;

/// A change of volume under a pass's x, and under its `other`.
using VolumePair = std::array<double, 2>;

template <class T>
struct GatherWalls {
  const DevicePores::Wall* walls;
  Vector3 areas;
  NodalVector<const T, dofs> x;
  NodalVector<const T, dofs> other;
  Index groups;
  VolumePair* parts;

  [[nodiscard]] FECONV_HD VolumePair term(int system, Index /*group*/, Index entry) const {
    const DevicePores::Wall wall = walls[entry];
    VolumePair sum{};
    for (int c = 0; c < dofs; ++c) {
      if (wall.quarters[c] == 0) continue;
      sum[0] += wall.quarters[c] * areas[c] * x.system(system)(c, wall.offset);
      if (other.data) sum[1] += wall.quarters[c] * areas[c] * other.system(system)(c, wall.offset);
    }
    return sum;
  }
  FECONV_HD void finish(int system, Index group, const VolumePair& sum) const {
    parts[system * groups + group] = sum;
  }
};

struct GatherGroups {
  const VolumePair* parts;
  Index groups;
  Index pores;
  VolumePair* volumes;

  [[nodiscard]] FECONV_HD VolumePair term(int system, Index /*pore*/, Index group) const {
    return parts[system * groups + group];
  }
  FECONV_HD void finish(int system, Index pore, const VolumePair& sum) const {
    volumes[system * pores + pore] = sum;
  }
};

/// The pores' changes of volume, [system][pore], with what resists them.
struct StrainedPores {
  const VolumePair* volumes;
  const double* stiffness;
  Index pores;
};

/// Adds to `out` the forces that hold the walls, times `sign` and the system's step.
template <class T>
struct ScatterToWalls : StrainedPores {
  const DevicePores::Wall* walls;
  Index count;
  Vector3 areas;
  double sign;
  const double* steps;
  NodalVector<T, dofs> out;

  FECONV_HD void operator()(int system, Index first) const {
    // A node may lie on several pores. The thread of its first entry takes them all.
    const Index node = walls[first].offset;
    if (first > 0 && walls[first - 1].offset == node) return;
    Vector3 force{};
    for (Index k = first; k < count && walls[k].offset == node; ++k) {
      const double tension = stiffness[walls[k].pore] * volumes[system * pores + walls[k].pore][0];
      for (int c = 0; c < dofs; ++c) force[c] += tension * walls[k].quarters[c];
    }
    const double factor = steps ? sign * steps[system] : sign;
    for (int c = 0; c < dofs; ++c)
      out.system(system)(c, node) += static_cast<T>(factor * areas[c] * force[c]);
  }
};

/// x . K x and other . K x, over the pores from `first` on.
struct PoreWork : StrainedPores {
  Index first;

  FECONV_HD Sums operator()(int system, Index k) const {
    const VolumePair volume = volumes[system * pores + first + k];
    const double tension = stiffness[first + k] * volume[0];
    return {tension * volume[0], tension * volume[1]};
  }
};

struct AddPoreWork {
  PassKind kind;
  const Sums* work;
  Sums* sums;

  FECONV_HD void operator()(Index system) const {
    if (kind == PassKind::residual) {
      sums[system][ResidualSum::x_kx] += work[system][0];
    } else {
      sums[system][ProbeSum::x_kx] += work[system][0];
      sums[system][ProbeSum::other_kx] += work[system][1];
    }
  }
};

}  // namespace

/// Room for the pores' changes of volume under a batch of displacements.
class DevicePores::Volumes {
 public:
  Volumes(const DevicePores& owner, int systems)
      : owner_(owner),
        pores_(owner.stiffness_.size()),
        groups_(owner.group_starts_.size() - 1),
        parts_(owner.device_, systems * groups_),
        volumes_(owner.device_, systems * pores_),
        shared_(2 * owner.model_.pores.shared) {}

  /// `other` may be left out.
  template <class T>
  void gather(ConstVector<T, dofs> x, ConstVector<T, dofs> other) {
    Device& device = owner_.device_;
    sum_rows(device, x.systems, groups_, owner_.group_starts_.data(),
             GatherWalls<T>{owner_.by_pore_.data(), areas(), x, other, groups_, parts_.data()});
    sum_rows(device, x.systems, pores_, owner_.first_groups_.data(),
             GatherGroups{parts_.data(), groups_, pores_, volumes_.data()});
    if (shared_.empty()) return;
    device.copy(shared_.data(), volumes_.data(), shared_.size() * sizeof(double));
    owner_.model_.ranks.add_up(shared_);
    device.copy(volumes_.data(), shared_.data(), shared_.size() * sizeof(double));
  }

  template <class T>
  void scatter(double sign, const double* steps, const NodalVector<T, dofs>& out) const {
    const Buffer<Wall>& walls = owner_.by_node_;
    for_each_in_batch<Simd::no>(
        owner_.device_, out.systems, walls.size(),
        ScatterToWalls<T>{view(), walls.data(), walls.size(), areas(), sign, steps, out});
  }

  [[nodiscard]] StrainedPores view() const { return {volumes_.data(), owner_.stiffness_.data(), pores_}; }
  [[nodiscard]] Buffer<VolumePair>& values() { return volumes_; }

 private:
  [[nodiscard]] Vector3 areas() const { return quarter_faces(owner_.model_.spacing); }

  const DevicePores& owner_;
  Index pores_;
  Index groups_;
  Buffer<VolumePair> parts_;
  Buffer<VolumePair> volumes_;
  std::vector<double> shared_;
};

template <class T>
class DevicePores::Operator final : public LinearOperator<T, dofs> {
 public:
  Operator(const DevicePores& pores, std::unique_ptr<LinearOperator<T, dofs>> solid, Reduction& reduction,
           int systems)
      : solid_(std::move(solid)),
        reduction_(reduction),
        first_counted_(pores.model_.first_counted_pore()),
        volumes_(std::make_unique<Volumes>(pores, systems)),
        work_(reduction.device(), systems) {}

  void apply(const Pass<T, dofs>& pass) const override {
    if (pass.kind == PassKind::smooth || (pass.kind == PassKind::residual && pass.out.data != pass.rhs.data))
      throw std::logic_error("the pores take no part in this kind of pass");
    volumes_->gather<T>(pass.x, pass.other);
    // The fluid's forces leave the right-hand side first, so that the solid's pass sums the whole residual.
    if (pass.kind == PassKind::residual) volumes_->scatter(-1, pass.steps, pass.out);
    solid_->apply(pass);
    if (pass.kind == PassKind::product) return volumes_->scatter(1, nullptr, pass.out);
    if (pass.sums == nullptr) return;
    const PoreWork work{volumes_->view(), first_counted_};
    sum_each(reduction_, pass.x.systems, work.pores - work.first, work, work_.data());
    for_each(reduction_.device(), pass.x.systems, AddPoreWork{pass.kind, work_.data(), pass.sums});
  }

 private:
  std::unique_ptr<LinearOperator<T, dofs>> solid_;
  Reduction& reduction_;
  Index first_counted_;
  std::unique_ptr<Volumes> volumes_;
  Buffer<Sums> work_;
};

DevicePores::DevicePores(Device& device, const Model& model, const Supports& supports, const NodeMap& nodes,
                         const Interface& interface, double force_unit)
    : device_(device),
      model_(model),
      supports_(supports),
      force_unit_(force_unit),
      any_sealed_(model.ranks.any(std::ranges::any_of(supports.sealed, std::identity()))) {
  const Pores& pores = model.pores;
  if (supports.sealed.size() != pores.list.size())
    throw std::logic_error("the supports do not know the pores");
  if (!pores.runs.empty()) {
    row_starts_ = Buffer<Index>(device, pores.row_starts);
    runs_ = Buffer<FluidRun>(device, pores.runs);
  }
  if (!any_sealed_) return;
  std::vector<double> stiffness(pores.list.size());
  for (std::size_t pore = 0; pore < stiffness.size(); ++pore)
    stiffness[pore] = supports.sealed[pore] ? 1 / (pores.list[pore].compliance * force_unit) : 0;
  stiffness_ = Buffer<double>(device, stiffness);
  upload_walls(nodes, interface.owned());
}

void DevicePores::upload_walls(const NodeMap& nodes, Index owned) {
  const SlabNodes points(model_);
  std::vector<Wall> by_node;
  by_node.reserve(model_.pores.walls.size());
  std::vector<Index> starts(model_.pores.list.size() + 1);
  for (const WallNode& wall : model_.pores.walls) {
    if (!supports_.sealed[wall.pore]) continue;
    by_node.push_back({nodes.offset(points(wall.node)), wall.pore, wall.quarters});
    starts[wall.pore + 1] += by_node.back().offset < owned ? 1 : 0;
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  std::vector<Index> group_starts;
  std::vector<Index> first_groups{0};
  for (std::size_t pore = 0; pore + 1 < starts.size(); ++pore) {
    for (Index first = starts[pore]; first < starts[pore + 1]; first += walls_per_group)
      group_starts.push_back(first);
    first_groups.push_back(std::ssize(group_starts));
  }
  group_starts.push_back(starts.back());

  std::vector<Wall> by_pore(starts.back());
  for (const Wall& wall : by_node) {
    if (wall.offset < owned) by_pore[starts[wall.pore]++] = wall;
  }
  by_node_ = Buffer<Wall>(device_, by_node);
  by_pore_ = Buffer<Wall>(device_, by_pore);
  group_starts_ = Buffer<Index>(device_, group_starts);
  first_groups_ = Buffer<Index>(device_, first_groups);
}

template <class T>
std::unique_ptr<LinearOperator<T, dofs>> DevicePores::add_to(std::unique_ptr<LinearOperator<T, dofs>> solid,
                                                             Reduction& reduction, int systems) const {
  if (!any_sealed_) return solid;
  return std::make_unique<Operator<T>>(*this, std::move(solid), reduction, systems);
}

template std::unique_ptr<LinearOperator<float, dofs>> DevicePores::add_to(
    std::unique_ptr<LinearOperator<float, dofs>>, Reduction&, int) const;
template std::unique_ptr<LinearOperator<double, dofs>> DevicePores::add_to(
    std::unique_ptr<LinearOperator<double, dofs>>, Reduction&, int) const;

std::vector<double> DevicePores::imposed_volumes(const PoreLoad& load) const {
  std::vector<double> volumes(model_.pores.list.size());
  std::ranges::transform(model_.pores.list, volumes.begin(), [&](const Pore& pore) {
    return load.dilatation * pore.volume - load.temperature_change * pore.expansion;
  });
  return volumes;
}

void DevicePores::add_forces(const PoreLoad& load, NodalVector<double, dofs> forces) const {
  if (by_node_.size() == 0) return;
  std::vector<VolumePair> imposed;
  for (const double volume : imposed_volumes(load)) imposed.push_back({volume, 0});
  Volumes volumes(*this, 1);
  volumes.values().upload(imposed);
  volumes.scatter(-1, nullptr, forces);
}

std::vector<double> DevicePores::pressures(const PoreLoad& load, ConstVector<double, dofs> u) const {
  std::vector<double> values(model_.pores.list.size());
  if (!any_sealed_) return values;
  Volumes volumes(*this, 1);
  volumes.gather<double>(u, {});
  if (values.empty()) return values;
  const std::vector<VolumePair> moved = volumes.values().download();
  const std::vector<double> imposed = imposed_volumes(load);
  for (std::size_t pore = 0; pore < values.size(); ++pore) {
    if (supports_.sealed[pore])
      values[pore] = -(moved[pore][0] + imposed[pore]) / model_.pores.list[pore].compliance;
  }
  return values;
}

double DevicePores::twice_energy(const PoreLoad& load, ConstVector<double, dofs> u) const {
  if (!any_sealed_) return 0;
  const std::vector<double> pressure = pressures(load, u);
  double sum = 0;
  for (Index pore = model_.first_counted_pore(); pore < std::ssize(pressure); ++pore)
    sum += pressure[pore] * pressure[pore] * model_.pores.list[pore].compliance;
  return model_.ranks.sum(sum) / force_unit_;
}

}  // namespace feconv
