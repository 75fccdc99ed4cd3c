#include "solver/discretization/null_space_projector.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

constexpr std::size_t runs_per_group = 32;

/// So many threads share a run, so that a GPU's accesses lie side by side.
int lanes_on(const Device& device) { return device.is_cuda() ? 8 : 1; }

template <int n>
struct RunValues {
  const NullSpaceProjector::Run* runs;
  NodalVector<double, n> vector;
  double spacing;
  int lanes;
  Vector6* resultants;
};

/// The resultant and the moment of each group of runs, with the values taken as forces.
template <int n>
struct SumResultants {
  RunValues<n> of;

  [[nodiscard]] FECONV_HD Vector6 term(int /*system*/, Index /*group*/, Index entry) const {
    const auto& [runs, vector, spacing, lanes, resultants] = of;
    const NullSpaceProjector::Run run = runs[entry / lanes];
    Vector3 sum{};
    Vector3 along{};
    for (int i = static_cast<int>(entry % lanes); i < run.length; i += lanes) {
      for (int c = 0; c < n; ++c) {
        const double value = vector(c, run.offset + i);
        sum[c] += value;
        along[c] += i * value;
      }
    }
    const Vector3 moment = cross(run.position, sum);
    return {
        sum[0], sum[1], sum[2], moment[0], moment[1] - spacing * along[2], moment[2] + spacing * along[1]};
  }
  FECONV_HD void finish(int /*system*/, Index group, const Vector6& sum) const { of.resultants[group] = sum; }
};

template <int n>
struct SubtractMotion {
  RunValues<n> of;

  FECONV_HD void operator()(Index thread) const {
    const auto& [runs, vector, spacing, lanes, resultants] = of;
    const NullSpaceProjector::Run run = runs[thread / lanes];
    const Vector6 motion = resultants[run.group];
    const Vector3 spin{motion[3], motion[4], motion[5]};
    for (int i = static_cast<int>(thread % lanes); i < run.length; i += lanes) {
      const Vector3 turn = cross(spin, {run.position[0] + i * spacing, run.position[1], run.position[2]});
      NodeValues<double, n> values = vector.at(run.offset + i);
      for (int c = 0; c < n; ++c) values[c] -= motion[c] + turn[c];
      vector.store(run.offset + i, values);
    }
  }
};

}  // namespace

NullSpaceProjector::NullSpaceProjector(const DeviceModel& model, std::span<const FreeBody> bodies)
    : model_(model) {
  std::vector<Index> starts;
  std::vector<std::span<const NodeRun>> groups;
  Index run_count = 0;
  for (const FreeBody& body : bodies) {
    const Index first_group = std::ssize(groups);
    for (std::size_t k = 0; k < body.runs.size(); k += runs_per_group) {
      groups.emplace_back(&body.runs[k], std::min(runs_per_group, body.runs.size() - k));
      starts.push_back(run_count);
      run_count += std::ssize(groups.back());
    }
    bodies_.push_back({first_group, std::ssize(groups), body.motions});
    shared_ += body.shared ? 1 : 0;
  }
  if (bodies_.empty()) return;
  host_resultants_.resize(groups.size());
  resultants_ = Buffer<Vector6>(model.device(), std::ssize(groups));
  starts.push_back(run_count);
  std::vector<Index> lane_starts = starts;
  for (Index& start : lane_starts) start *= lanes_on(model.device());
  group_starts_ = Buffer<Index>(model.device(), lane_starts);

  const SlabNodes points(model.host());
  UnfilledVector<Run> runs(run_count);
#pragma omp parallel for
  for (Index group = 0; group < std::ssize(groups); ++group) {
    std::ranges::transform(groups[group], &runs[starts[group]], [&](const NodeRun& run) {
      return Run{model.host_nodes().offset(points(run.first_node)), run.position,
                 static_cast<std::int32_t>(run.length), static_cast<std::int32_t>(group)};
    });
  }
  runs_ = Buffer<Run>(model.device(), runs);
}

template <int n>
void NullSpaceProjector::remove_from(NodalVector<double, n> vector) {
  if (bodies_.empty()) return;
  const ModelView& view = model_.view();
  const RunValues<n> runs{runs_.data(), vector, view.spacing[0], lanes_on(model_.device()),
                          resultants_.data()};
  sum_rows(model_.device(), 1, resultants_.size(), group_starts_.data(), SumResultants<n>{runs});
  resultants_.download(host_resultants_);
  std::vector<double> totals(6 * bodies_.size());
  for (std::size_t b = 0; b < bodies_.size(); ++b) {
    for (Index group = bodies_[b].first_group; group < bodies_[b].end_group; ++group) {
      for (int k = 0; k < 6; ++k) totals[6 * b + k] += host_resultants_[group][k];
    }
  }
  if (shared_ > 0) model_.ranks().add_up(std::span(totals).first(6 * shared_));
  for (std::size_t b = 0; b < bodies_.size(); ++b) {
    const Body& body = bodies_[b];
    Vector6 removed{};
    for (const Vector6& motion : body.motions) {
      const double amount = std::inner_product(motion.begin(), motion.end(), &totals[6 * b], 0.0);
      for (int k = 0; k < 6; ++k) removed[k] += amount * motion[k];
    }
    std::fill(host_resultants_.begin() + body.first_group, host_resultants_.begin() + body.end_group,
              removed);
  }
  resultants_.upload(host_resultants_);
  if (shared_ > 0) model_.interface().make_additive(vector);
  for_each(model_.device(), runs_.size() * runs.lanes, SubtractMotion<n>{runs});
  if (shared_ > 0) model_.interface().accumulate(vector);
}

template void NullSpaceProjector::remove_from(NodalVector<double, 1>);
template void NullSpaceProjector::remove_from(NodalVector<double, 3>);

}  // namespace feconv
