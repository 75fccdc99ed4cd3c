// `validate: eigen`. It is for small images only, so the first rank gathers all of it while the others wait.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "solver/postprocess/solution.hpp"
#include "solver/reference/plastic_check.hpp"

namespace feconv::analyses {

/// All ranks make the same calls, and get the same answers.
class Validator {
 public:
  enum class Kind { elastic, plastic };

  /// The model and the supports must outlast it.
  Validator(const Model& model, const Supports& supports, Kind kind, const EigenCheckOptions& options);

  /// As EigenCheck::method, or "newton".
  [[nodiscard]] const std::string& method() const { return method_; }
  /// A plastic one must be given every state of the load's path, in order.
  [[nodiscard]] EigenComparison compare(const Load& load, const Solution& solution);

 private:
  /// Takes a value for each supported node of the slab, and gathers those of the whole image on the first
  /// rank.
  template <class Value>
  [[nodiscard]] std::vector<Value> gather_at_supports(const std::vector<Value>& values) const;

  const Model* model_;
  const Supports* supports_;
  Model whole_model_;
  Supports whole_supports_;
  Kind kind_;
  /// Only the first rank has the one of its kind.
  std::unique_ptr<EigenCheck> check_;
  std::unique_ptr<PlasticCheck> plastic_check_;
  std::string method_;
};

}  // namespace feconv::analyses
