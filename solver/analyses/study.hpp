// What the kinds of analysis have in common.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "solver/analyses/specimen/specimen.hpp"
#include "solver/problem.hpp"

namespace feconv::analyses {

class CaseRunner;

/// What an analysis will ask of the machine, as far as is known so far: its pieces may show that a case needs
/// no solve.
struct Workload {
  Periodic periodic{};
  /// The cases that are reported.
  std::vector<std::string> case_names{"solution"};
  /// All solves, those that only prepare another included.
  int solves = 1;
  /// The most loads that one set of supports is given at once.
  int batch = 1;
  /// The most displacement fields that are in main memory at once.
  int host_solutions = 0;
  /// The most that a load in steps has.
  int releases = 0;
};

/// But for `workload`, its functions are called once each, in order. All but `run` are quick, and find what
/// is wrong in the input.
class Study {
 public:
  Study() = default;
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;
  virtual ~Study() = default;

  /// Makes the choices that depend on the image, and tells them. The model is not periodic yet.
  virtual void choose(const Model& /*model*/, Survey& /*survey*/) {}
  [[nodiscard]] virtual Workload workload() const = 0;

  /// Removes the pieces that carry no load, and places the supports and loads.
  virtual void prepare(Specimen& specimen, std::vector<std::string>& warnings) = 0;

  virtual void run(CaseRunner& runner) = 0;
};

/// The problem, which holds the analysis, must outlast the study.
std::unique_ptr<Study> make_study(const StaticAnalysis& analysis, const Problem& problem);
std::unique_ptr<Study> make_study(const Homogenization& analysis, const Problem& problem);
std::unique_ptr<Study> make_study(const MechanicalTest& analysis, const Problem& problem);
std::unique_ptr<Study> make_study(const ConductionAnalysis& analysis, const Problem& problem);

/// What that gives for an analysis with conditions.
std::unique_ptr<Study> make_flow_study(const ConductionAnalysis& analysis);

}  // namespace feconv::analyses
