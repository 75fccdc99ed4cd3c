#include "solver/drivers/equilibrium.hpp"

#include <algorithm>
#include <deque>
#include <stdexcept>

#include "kernels/errors.hpp"
#include "solver/drivers/stiffness_system.hpp"
#include "solver/postprocess/solved_conduction.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {

class Equilibrium::Implementation {
 public:
  Implementation() = default;
  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  virtual ~Implementation() = default;

  virtual void solve(std::span<const Load> loads, std::span<const double> start,
                     const IterationMonitor& monitor, const SolutionSink& sink) = 0;
  virtual void evaluate(const Load& load, std::span<const double> saved, const SolutionSink& sink) = 0;
};

template <int n>
class Equilibrium::WithComponents final : public Implementation {
  using System = LinearSystem<n>;
  using Task = typename System::Task;

 public:
  WithComponents(Device& device, const Model& model, const Supports& supports,
                 std::span<const FreeBody> bodies, const SolverOptions& options, std::size_t load_count,
                 SpareMemory spare)
      : precision_(options.precision),
        matrix_(device, model, supports, bodies, options, load_count, spare),
        system_(matrix_, options) {}

  void solve(std::span<const Load> loads, std::span<const double> start, const IterationMonitor& monitor,
             const SolutionSink& sink) override {
    const std::size_t batch = matrix_.space().systems;
    for (std::size_t first = 0; first < loads.size(); first += batch) {
      const std::size_t count = std::min(batch, loads.size() - first);
      std::deque<DeviceLoad<n>> on_device;
      std::vector<Task> tasks;
      for (const Load& load : loads.subspan(first, count)) tasks.push_back(add_task(load, start, on_device));
      const auto tell = [&](int iteration, double residual) {
        if (monitor) monitor(first, count, iteration, residual);
      };
      system_.solve(tasks, tell, hand_over(loads.subspan(first), on_device, first, sink));
    }
  }

  void evaluate(const Load& load, std::span<const double> saved, const SolutionSink& sink) override {
    std::deque<DeviceLoad<n>> on_device;
    const Task task = add_task(load, saved, on_device);
    system_.evaluate(task, hand_over({&load, 1}, on_device, 0, sink));
  }

 private:
  Task add_task(const Load& load, std::span<const double> start, std::deque<DeviceLoad<n>>& on_device) {
    Task task{
        &on_device.emplace_back(*matrix_.space().reduction, matrix_.model(), matrix_.projector(), load)};
    if (start.empty()) return task;
    task.guess = [this, start](NodalVector<double, n> u) {
      if (std::ssize(start) != u.size()) throw std::logic_error("the start is no solution of this system");
      matrix_.model().device().copy(u.data, start.data(), start.size_bytes());
    };
    return task;
  }

  /// Wraps each solution of a batch, whose first load has that number, for the caller's sink.
  typename System::Sink hand_over(std::span<const Load> loads, const std::deque<DeviceLoad<n>>& on_device,
                                  std::size_t first, const SolutionSink& sink) {
    return [&, loads, first](std::size_t k, const Convergence& convergence, ConstVector<double, n> u,
                             Scratch& scratch) {
      const auto state = solved_state(
          SolvedSystem<n>{matrix_.model(), matrix_.exact(), on_device[k], u, scratch, precision_}, loads[k]);
      Solution solution(state);
      sink(first + k, convergence, solution);
    };
  }

  Precision precision_;
  StiffnessSystem<n> matrix_;
  System system_;
};

Equilibrium::Equilibrium(Device& device, const Model& model, const Supports& supports,
                         std::span<const FreeBody> bodies, const SolverOptions& options,
                         std::size_t load_count, SpareMemory spare) {
  check_options(model, options);
  const auto set_up = [&](SpareMemory taken) {
    with_components(model.physics, [&]<int n>() {
      implementation_ =
          std::make_unique<WithComponents<n>>(device, model, supports, bodies, options, load_count, taken);
    });
  };
  try {
    set_up(spare);
  } catch (const ResourceError&) {
    // Another program may have taken the spare memory first. Other ranks would be waiting in the middle of
    // their set-up.
    if (spare == SpareMemory::unused || !model.ranks.alone()) throw;
    set_up(SpareMemory::unused);
  }
}

Equilibrium::~Equilibrium() = default;

void Equilibrium::solve(std::span<const Load> loads, const IterationMonitor& monitor,
                        const SolutionSink& sink, std::span<const double> start) {
  implementation_->solve(loads, start, monitor, sink);
}

void Equilibrium::evaluate(const Load& load, std::span<const double> saved, const SolutionSink& sink) {
  implementation_->evaluate(load, saved, sink);
}

}  // namespace feconv
