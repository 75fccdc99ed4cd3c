#include "solver/multigrid/schwarz/schwarz.hpp"

#include "kernels/runtime/trace.hpp"
#include "solver/multigrid/schwarz/deflation_space.hpp"
#include "solver/multigrid/schwarz/subdomain_matrix.hpp"

namespace feconv {
namespace {

/// It damps the motions that are too soft for the voxels' smoother, and too many to deflate.
constexpr ChebyshevPolynomial subdomain_polynomial{.degree = 64, .reach = 1200};

/// For one system: three vectors, and what the matrix borrows.
Index scratch_count(const SubdomainMesh& mesh) {
  return Index{3} * dofs * mesh.nodes.size() + corner_force_count(mesh);
}

}  // namespace

/// A subdomain with its solver: a Chebyshev polynomial, and deflation of what that leaves.
template <class T>
class SchwarzCorrection<T>::Subdomain {
  using Vector = NodalVector<T, dofs>;

 public:
  Subdomain(const DeviceModel& model, const VectorSpace<dofs>& voxels, SubdomainMesh mesh, Scratch& scratch)
      : mesh_(std::move(mesh)),
        space_{voxels.reduction, voxels.systems, mesh_.nodes.size(), mesh_.diagonal.data(), &mesh_.interface},
        scratch_(scratch),
        matrix_(subdomain_matrix<T>(model, mesh_, scratch)),
        smoother_(make_smoother()),
        deflation_(find_parts(model.device(), mesh_, scratch), *matrix_, smoother_, space_, scratch) {}

  /// Adds to z, inside the rim, nearly what it lacks to solve K z = r there.
  void correct(ConstVector<T, dofs> r, Vector z) const {
    const LeasedVector<T, dofs> residual(scratch_, space_.stride, z.systems);
    const LeasedVector<T, dofs> correction(scratch_, space_.stride, z.systems);
    const LeasedVector<T, dofs> work(scratch_, space_.stride, z.systems);
    mesh_.nodes.pack(r.columns(), residual.columns());
    mesh_.nodes.pack(z.columns().read_only(), work.columns());
    matrix_->apply({.kind = PassKind::residual,
                    .x = work,
                    .rhs = residual,
                    .out = residual,
                    .diagonal = space_.diagonal});
    smoother_.presmooth(residual, correction, work);
    deflation_.correct(work, correction);
    mesh_.nodes.unpack(Combine::add, correction.columns().read_only(), z.columns());
  }

 private:
  [[nodiscard]] ChebyshevSmoother<T, dofs> make_smoother() const {
    ChebyshevSmoother<T, dofs> smoother(*matrix_, space_);
    smoother.use(subdomain_polynomial);
    return smoother;
  }

  SubdomainMesh mesh_;
  VectorSpace<dofs> space_;
  Scratch& scratch_;
  std::unique_ptr<LinearOperator<T, dofs>> matrix_;
  ChebyshevSmoother<T, dofs> smoother_;
  DeflationSpace<T> deflation_;
};

template <class T>
SchwarzCorrection<T>::SchwarzCorrection(const DeviceModel& model, const VectorSpace<dofs>& space)
    : model_(model), space_(space) {}

template <class T>
SchwarzCorrection<T>::~SchwarzCorrection() = default;

template <class T>
bool SchwarzCorrection<T>::takes_more() const {
  return !given_up_ && std::ssize(subdomains_) < most_subdomains;
}

template <class T>
bool SchwarzCorrection<T>::give_up() {
  if (subdomains_.empty()) return false;
  subdomains_.clear();
  given_up_ = true;
  return true;
}

template <class T>
bool SchwarzCorrection<T>::add_subdomain(ConstVector<T, dofs> errors, NodalVector<T, dofs> work) {
  const Trace trace("patch");
  Scratch& scratch =
      scratch_ ? *scratch_ : scratch_.emplace(model_.device(), work.data, work.size() * sizeof(T));
  std::optional<SubdomainMesh> mesh = find_subdomain<T>(*space_.reduction, model_, errors, scratch);
  // One rank may have far more than its share of the subdomain, and the cycle can do without.
  const auto has_room = [&] {
    // For each voxel: its corners' lists, and as a rule two nodes or so, with their modes.
    const double bytes =
        (140 + 7.0 * most_deflated_modes * sizeof(T)) * static_cast<double>(mesh->voxels.size());
    return scratch_count(*mesh) <= work.length() &&
           2 * bytes <= static_cast<double>(model_.device().available_bytes());
  };
  const bool adds = mesh && model_.ranks().all(has_room());
  if (adds) subdomains_.push_back(std::make_unique<Subdomain>(model_, space_, std::move(*mesh), scratch));
  scratch.reclaim();
  return adds;
}

template <class T>
void SchwarzCorrection<T>::correct(ConstVector<T, dofs> r, NodalVector<T, dofs> z) {
  for (const std::unique_ptr<Subdomain>& subdomain : subdomains_) subdomain->correct(r, z);
  if (scratch_) scratch_->reclaim();
}

template class SchwarzCorrection<float>;
template class SchwarzCorrection<double>;

}  // namespace feconv
