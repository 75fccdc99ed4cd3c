#include "solver/discretization/tangent.hpp"

#include <stdexcept>

#include "kernels/algorithms/sum_each.hpp"

namespace feconv {
namespace {

template <class T>
struct ProjectOnColumns {
  NodalVector<const float, dofs> columns;
  NodalVector<const T, dofs> x;
  NodalVector<const T, dofs> other;

  FECONV_HD Sums operator()(int release, Index node) const {
    Sums sums{};
    for (int c = 0; c < dofs; ++c) {
      const double entry = columns.system(release)(c, node);
      sums[0] += entry * x(c, node);
      if (other.data != nullptr) sums[1] += entry * other(c, node);
    }
    return sums;
  }
};

struct FindAmounts {
  int releases;
  const Matrix6* compliance;
  const Sums* projections;
  Vector6* amounts;

  FECONV_HD void operator()(Index row) const {
    double sum = 0;
    for (int k = 0; k < releases; ++k) sum += (*compliance)[row][k] * projections[k][0];
    (*amounts)[row] = sum;
  }
};

template <class T>
struct AddColumns {
  NodalVector<const float, dofs> columns;
  const Vector6* amounts;
  const double* step;
  T* out;

  FECONV_HD void operator()(int /*system*/, Index i) const {
    double sum = 0;
    for (int k = 0; k < columns.systems; ++k) sum += (*amounts)[k] * columns.system(k).data[i];
    out[i] += static_cast<T>(*step * sum);
  }
};

/// Takes what the softening and the releases do off the sums of the elastic pass.
struct SubtractWork {
  PassKind kind;
  int releases;
  const Vector6* amounts;
  const Sums* projections;
  Sums* sums;

  FECONV_HD void operator()(Index /*system*/) const {
    Sums work = projections[releases];
    for (int k = 0; k < 2 * releases; ++k) work[k % 2] += (*amounts)[k / 2] * projections[k / 2][k % 2];
    if (kind == PassKind::residual) {
      (*sums)[ResidualSum::x_kx] -= work[0];
    } else {
      (*sums)[ProbeSum::x_kx] -= work[0];
      (*sums)[ProbeSum::other_kx] -= work[1];
    }
  }
};

}  // namespace

template <class T>
class Tangent::Operator final : public LinearOperator<T, dofs> {
 public:
  Operator(Tangent& owner, std::unique_ptr<LinearOperator<T, dofs>> elastic)
      : owner_(owner), elastic_(std::move(elastic)) {}

  void apply(const Pass<T, dofs>& pass) const override {
    const bool updates =
        pass.kind == PassKind::residual && pass.out.data == pass.rhs.data && pass.steps != nullptr;
    if ((!updates && pass.kind != PassKind::probe) || pass.sums == nullptr || pass.x.systems != 1)
      throw std::logic_error("the tangent takes no part in this kind of pass");
    const Device& device = owner_.model_.device();
    const int releases = owner_.columns_.systems;
    Sums* sums = owner_.sums_.data();
    Vector6* amounts = owner_.amounts_.data();
    // These forces go into the right-hand side first, so that the elastic pass sums the whole residual.
    owner_.plastic_.soften<T>(
        {.x = pass.x, .other = pass.other, .out = pass.out, .step = pass.steps, .work = sums + releases});
    if (releases > 0) {
      sum_each(owner_.reduction_, releases, owner_.model_.interface().owned(),
               ProjectOnColumns<T>{owner_.columns_, pass.x, pass.other}, sums);
      for_each(device, releases, FindAmounts{releases, owner_.compliance_.data(), sums, amounts});
      if (updates)
        for_each_in_batch(device, 1, pass.out.length(),
                          AddColumns<T>{owner_.columns_, amounts, pass.steps, pass.out.data});
    }
    elastic_->apply(pass);
    for_each(device, 1, SubtractWork{pass.kind, releases, amounts, sums, pass.sums});
  }

 private:
  Tangent& owner_;
  std::unique_ptr<LinearOperator<T, dofs>> elastic_;
};

Tangent::Tangent(const DeviceModel& model, const PlasticVoxels& plastic, int releases)
    : model_(model),
      plastic_(plastic),
      columns_(model.device(), model.view().nodes.stride(), releases),
      reduction_(model.device(), most_releases, model.ranks()),
      compliance_(Buffer<Matrix6>::zeros(model.device(), 1)),
      sums_(model.device(), releases + 1),
      amounts_(model.device(), 1) {}

template <class T>
std::unique_ptr<LinearOperator<T, dofs>> Tangent::add_to(std::unique_ptr<LinearOperator<T, dofs>> elastic) {
  return std::make_unique<Operator<T>>(*this, std::move(elastic));
}

template std::unique_ptr<LinearOperator<float, dofs>> Tangent::add_to(
    std::unique_ptr<LinearOperator<float, dofs>>);
template std::unique_ptr<LinearOperator<double, dofs>> Tangent::add_to(
    std::unique_ptr<LinearOperator<double, dofs>>);

}  // namespace feconv
