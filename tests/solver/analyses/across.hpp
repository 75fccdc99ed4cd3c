// Runs a problem on several ranks, and holds all that comes of it against one rank's run.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <span>

#include "kernels/errors.hpp"
#include "meshes/voxels/arrays.hpp"
#include "solver/analyses/solve_across.hpp"
#include "tests/solver/analyses/fixtures.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv::fixtures {

inline Image slab_image(const Image& image, const Slab& slab) {
  const auto cut = [&](auto& values) {
    const Index in_a_layer = std::ssize(values) / image.size[2];
    values.resize(slab.end * in_a_layer);
    values.erase(values.begin(), values.begin() + slab.begin * in_a_layer);
  };
  Image part = image;
  part.size[2] = slab.layers();
  for_each_array(part, cut);
  const Index first = slab.begin * image.size[0] * image.size[1];
  for (CutVoxel& voxel : part.cuts) voxel.voxel -= first;
  std::erase_if(part.cuts,
                [&](const CutVoxel& voxel) { return voxel.voxel < 0 || voxel.voxel >= product(part.size); });
  return part;
}

/// What a run gave, by name. The numbers under one name are of one kind, so that they share a scale.
struct RanksOutcome {
  /// A refusal's message, or the warnings.
  std::vector<std::string> words{};
  std::map<std::string, std::vector<double>> numbers{};
  /// Those of a rank's slab.
  std::map<std::string, std::vector<double>> fields{};
  bool converged = false;

  template <class... Values>
  void add(const std::string& name, const Values&... values) {
    (append(numbers[name], values), ...);
  }

 private:
  template <class Value>
  static void append(std::vector<double>& list, const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      list.push_back(std::isnan(static_cast<double>(value)) ? -1 : static_cast<double>(value));
    } else if constexpr (std::ranges::range<Value>) {
      for (const auto& entry : value) append(list, entry);
    } else if (value) {
      append(list, *value);
    }
  }
};

inline void add_survey(const Survey& survey, RanksOutcome& outcome) {
  outcome.words = survey.warnings;
  outcome.add("counts", survey.solid_voxels, survey.removed_voxels, survey.kept_pieces,
              survey.removed_pieces);
  outcome.add("choices", static_cast<int>(survey.element),
              static_cast<int>(survey.boundary.value_or(CellBoundary::automatic)));
  outcome.add("fractions", survey.volume_fractions, survey.density);
}

inline void add_curve(const LoadCurve& curve, const std::string& strains, const std::string& stresses,
                      RanksOutcome& outcome) {
  for (const LoadStep& step : curve.steps) {
    outcome.add(strains, step.mean_strain);
    outcome.add(stresses, step.mean_stress);
    outcome.add("curve", step.point.travel, step.point.effort, step.yielded_fraction);
  }
}

inline void add_materials(const CaseResult& entry, const std::string& strains, const std::string& stresses,
                          RanksOutcome& outcome) {
  for (const MaterialStatistics& m : entry.materials) {
    outcome.add("counts", m.voxels);
    outcome.add(strains, m.mean_strain, m.strain_deviation, m.equivalent_strain.percentiles);
    outcome.add(stresses, m.mean_stress, m.stress_deviation, m.von_mises.max, m.von_mises.percentiles);
  }
  for (const FluxStatistics& m : entry.fluxes) {
    outcome.add(stresses, m.mean_flux, m.mean_gradient, m.largest_flux, m.volume);
    outcome.add("temperatures", m.least_temperature, m.greatest_temperature);
  }
}

inline void add_result(const Result& result, RanksOutcome& outcome) {
  outcome.converged = result.converged;
  if (!result.converged) return;
  outcome.words = result.warnings;
  for (const CaseResult& entry : result.cases) {
    const std::string strains = "strains of " + entry.name;
    const std::string stresses = "stresses of " + entry.name;
    outcome.add(strains, entry.mean_strain);
    outcome.add(stresses, entry.mean_stress);
    for (const auto& [name, force] : entry.reactions) outcome.add("reactions", force);
    for (const PlaceResult& place : entry.places) {
      outcome.add("reactions", place.force, place.moment, place.flow);
      outcome.add("places", place.centroid, place.mean_displacement, place.mean_temperature);
    }
    for (const LayerLoad& layer : entry.layers) outcome.add("layers", layer.area, layer.load);
    if (result.failure_criterion) outcome.add("failure", entry.failure_factor);
    for (const FailureProjection& seen : entry.failure_projections) outcome.add("tissue", seen.tissue);
    add_materials(entry, strains, stresses, outcome);
    if (entry.curve) add_curve(*entry.curve, strains, stresses, outcome);
    for (const Slice& slice : entry.slices) outcome.add("slices of " + entry.name, slice.von_mises);
  }
  outcome.add("resolution", result.resolution_error);
  outcome.add("stiffness", result.stiffness_columns);
  if (const auto& found = result.conductivity)
    outcome.add("conductivity", found->columns, found->connected_share);
  outcome.add("expansion", result.expansion);
  outcome.add("biot", result.biot);
  if (result.validation) outcome.add("validation", result.validation->passed);
  if (!result.test) return;
  const TestResult& test = *result.test;
  outcome.add("test", test.force, test.displacement, test.moment, test.stiffness, test.apparent_modulus);
  outcome.add("length", test.length, test.area);
  if (!test.failure_load && !test.failure_moment) return;
  outcome.add("failure", test.failure_load, test.failure_moment);
  for (const LoadShare& share : result.cases[0].load_shares) outcome.add("shares", share.lower, share.upper);
}

/// A nodal field's last plane is left to the rank above, if there is one.
inline void add_fields(const CaseFields& fields, bool last_rank, RanksOutcome& outcome) {
  outcome.fields["solid"].assign(fields.solid->begin(), fields.solid->end());
  for (const Field& field : fields.fields) {
    const Index3 kept{field.size[0], field.size[1], field.size[2] - (field.nodal && !last_rank ? 1 : 0)};
    std::visit(
        [&](const auto& values) {
          outcome.fields[field.name + " of " + fields.name].assign(
              values.get(), values.get() + product(kept) * field.components);
        },
        field.values);
  }
}

enum class Extent { survey, solve };

inline RanksOutcome outcome_of_rank(const Image& image, const Problem& problem, Extent extent,
                                    const Communicator& ranks) {
  const Partition partition{image.size, ranks};
  const Image slab = slab_image(image, partition.slab());
  RanksOutcome outcome;
  const Callbacks callbacks{
      .surveyed = [&](const Survey& found) { add_survey(found, outcome); },
      .fields =
          [&](const CaseFields& fields) { add_fields(fields, ranks.rank() + 1 == ranks.count(), outcome); }};
  try {
    if (extent == Extent::survey) add_survey(survey(slab, partition, problem, FieldDelivery::whole), outcome);
    if (extent == Extent::solve) add_result(solve(slab, partition, problem, callbacks), outcome);
  } catch (const InputError& error) {
    outcome.words = {error.what()};
  }
  return outcome;
}

/// The first rank's, with the fields of all. The others' must be the same to the last bit.
inline RanksOutcome outcome_on(int count, const Image& image, const Problem& problem, Extent extent) {
  std::vector<RanksOutcome> all(count);
  on_ranks(count, [&](const Communicator& ranks) {
    all[ranks.rank()] = outcome_of_rank(image, problem, extent, ranks);
  });
  for (const RanksOutcome& other : std::span(all).subspan(1)) {
    EXPECT_EQ(other.words, all[0].words);
    EXPECT_TRUE(other.numbers == all[0].numbers) << "the ranks disagree";
    for (const auto& [name, values] : other.fields) {
      all[0].fields[name].insert(all[0].fields[name].end(), values.begin(), values.end());
    }
  }
  return all[0];
}

/// The tests' loads give numbers far above `floor`, but for those that are zero but for rounding.
inline void expect_same_numbers(const std::map<std::string, std::vector<double>>& found,
                                const std::map<std::string, std::vector<double>>& expected) {
  constexpr double floor = 1e-2;
  ASSERT_EQ(found.size(), expected.size());
  for (const auto& [name, references] : expected) {
    const std::vector<double>& values = found.at(name);
    ASSERT_EQ(values.size(), references.size()) << name;
    double scale = floor;
    for (const double reference : references) scale = std::max(scale, std::abs(reference));
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_LT(recorded(std::abs(values[i] - references[i]) / scale), 1e-6)
          << name << "[" << i << "] is " << values[i] << ", not " << references[i];
    }
  }
}

/// Returns the outcome of one rank.
inline RanksOutcome expect_same_on(const std::vector<int>& counts, const Image& image, const Problem& problem,
                                   Extent extent = Extent::solve) {
  RanksOutcome expected = outcome_on(1, image, problem, extent);
  for (const int count : counts) {
    if (count > image.size[2]) continue;
    SCOPED_TRACE(fmt::format("on {} ranks", count));
    const RanksOutcome found = outcome_on(count, image, problem, extent);
    EXPECT_EQ(found.words, expected.words);
    EXPECT_EQ(found.converged, expected.converged);
    expect_same_numbers(found.numbers, expected.numbers);
    if (expected.converged) expect_same_numbers(found.fields, expected.fields);
  }
  return expected;
}

}  // namespace feconv::fixtures
