#include "solver/analyses/validator.hpp"

#include <numeric>

#include "solver/analyses/specimen/slabs.hpp"
#include "solver/postprocess/field_reader.hpp"

namespace feconv::analyses {
namespace {

/// The ranks' lists, one after the other, on the first rank. The others get nothing.
template <class List, class Value = typename List::value_type, class Whole = std::vector<Value>>
Whole gather_on_first(const Communicator& ranks, const List& own) {
  const std::vector<Index> lengths = ranks.each<Index>(std::ssize(own));
  if (!ranks.first()) {
    ranks.send<Value>(0, own);
    return {};
  }
  Whole all(std::reduce(lengths.begin(), lengths.end()));
  auto next = std::ranges::copy(own, all.begin()).out;
  for (int rank = 1; rank < ranks.count(); next += lengths[rank++]) {
    ranks.receive<Value>(rank, {next, next + lengths[rank]});
  }
  return all;
}

/// The whole model, on the first rank. Its table of phases is the void, and then the solid phases of each
/// rank.
Model gather_model(const Model& model) {
  const Communicator& ranks = model.ranks;
  const std::vector<std::size_t> table_sizes = ranks.each(model.phases.size() - 1);
  const std::size_t phases_before = std::reduce(table_sizes.begin(), table_sizes.begin() + ranks.rank());
  using Numbers = UnfilledVector<std::uint32_t>;
  Numbers renumbered;
  std::visit(
      [&](const auto& phases) {
        renumbered.reserve(phases.size());
        for (const auto phase : phases) renumbered.push_back(phase == 0 ? 0 : phases_before + phase);
      },
      model.phase_of_voxel);
  return {.size = model.size,
          .spacing = model.spacing,
          .origin = model.origin,
          .periodic = model.periodic,
          .phases = gather_on_first(ranks, std::span(model.phases).subspan(ranks.first() ? 0 : 1)),
          .phase_of_voxel = gather_on_first<Numbers, std::uint32_t, Numbers>(ranks, renumbered),
          .modulus_of_voxel = gather_on_first(ranks, model.modulus_of_voxel),
          .material_count = model.material_count,
          .formulation = model.formulation,
          .laminates = model.laminates,
          .plastic = {model.plastic.laws, gather_on_first(ranks, model.plastic.parameters_of_voxel),
                      model.plastic.laminates},
          .physics = model.physics};
}

/// The field of that name, over the slab.
std::vector<double> voxel_stresses(const Solution& solution) {
  const Field field = FieldReader(solution, {.stress = true}).whole().front();
  return std::visit(
      [&](const auto& values) {
        return std::vector<double>(values.get(), values.get() + field.components * product(field.size));
      },
      field.values);
}

}  // namespace

template <class Value>
std::vector<Value> Validator::gather_at_supports(const std::vector<Value>& values) const {
  std::vector<Value> owned;
  for (std::size_t i = 0; i < supports_->nodes.size(); ++i) {
    if (owns_node(*model_, supports_->nodes[i])) owned.push_back(values.empty() ? Value{} : values[i]);
  }
  return gather_on_first(model_->ranks, owned);
}

Validator::Validator(const Model& model, const Supports& supports, Kind kind,
                     const EigenCheckOptions& options)
    : model_(&model),
      supports_(&supports),
      whole_model_(gather_model(model)),
      whole_supports_{gather_at_supports(supports.nodes), gather_at_supports(supports.held)},
      kind_(kind) {
  if (model.ranks.first() && kind == Kind::elastic)
    check_ = std::make_unique<EigenCheck>(whole_model_, whole_supports_, options);
  if (model.ranks.first() && kind == Kind::plastic)
    plastic_check_ = std::make_unique<PlasticCheck>(whole_model_, whole_supports_, options);
  method_ = kind == Kind::plastic ? "newton" : first_text(model.ranks, check_ ? check_->method() : "");
}

EigenComparison Validator::compare(const Load& load, const Solution& solution) {
  const std::vector<double> unknowns = solution.unknowns();
  const Communicator& ranks = model_->ranks;
  Load whole_load = load;
  whole_load.displacements = gather_at_supports(load.displacements);
  whole_load.loaded_nodes = gather_on_first(ranks, load.loaded_nodes);
  whole_load.forces = gather_on_first(ranks, load.forces);
  const bool shares_last_plane = ranks.neighbours(model_->periodic[2])[1] != no_rank;
  const std::vector<double> whole_unknowns = gather_on_first(
      ranks,
      std::span(unknowns).first(unknowns.size() -
                                (shares_last_plane ? model_->components() * nodes_in_a_plane(*model_) : 0)));
  EigenComparison found = check_ ? check_->compare(whole_load, whole_unknowns) : EigenComparison{};
  if (kind_ == Kind::plastic) {
    const std::vector<double> stresses = gather_on_first(ranks, voxel_stresses(solution));
    if (plastic_check_) found = plastic_check_->compare(whole_load, whole_unknowns, stresses);
  }
  return ranks.each(found).front();
}

}  // namespace feconv::analyses
