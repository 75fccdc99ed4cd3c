#include "app/config/suggestion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

struct UsualWords {
  std::string_view ours;
  /// What textbooks and other programs call it, as `bare_letters` leaves them.
  std::string_view theirs;
  std::string_view advice{};
};

/// A word may stand in several rows: the place where it was written decides.
constexpr UsualWords usual_words[] = {
    {"mesh", "image geometry input scan model"},
    {"materials", "phases"},
    {"analysis", "problem simulation study step"},
    {"output", "results"},
    {"file", "image path input scan"},
    {"spacing", "voxelsize pixelsize elementsize resolution voxel dx"},
    {"size", "shape dims dimensions"},
    {"dtype", "type datatype"},
    {"byte_order", "endian endianness"},
    {"crop", "roi"},
    {"coarsen", "downsample binning"},
    {"refine", "upsample"},
    {"smooth", "gauss gaussian filter blur"},
    {"regions", "labels segmentation compartments"},
    {"caps", "endcaps embedding potting"},
    {"centre", "origin"},
    {"moment", "torque"},
    {"sweep", "batch cohort parameters"},
    {"shape", "type"},
    {"volume_fraction", "vf density relativedensity"},
    {"float32", "float single"},
    {"float64", "double"},
    {"labels", "id ids value values phase"},
    {"above", "threshold min"},
    {"below", "max"},
    {"void", "empty air pore"},
    {"young", "e emod modulus elasticmodulus modulusofelasticity"},
    {"poisson", "nu ν v"},
    {"shear", "g mu μ µ"},
    {"bulk", "k kappa κ", " In conduction, it is 'conductivity'."},
    {"lambda", "lame λ"},
    {"conductivity", "sigma σ d diffusivity thermalconductivity electricalconductivity"},
    {"conductivity", "resistivity", " It is 1 over the resistivity."},
    {"stiffness", "c cij"},
    {"density", "rho ρ"},
    {"expansion", "alpha α cte thermalexpansion"},
    {"plasticity", "plastic yield yieldstress yieldstrength strength hardening",
     " It takes a 'model' and that model's strengths."},
    {"von_mises", "j2"},
    {"mohr_coulomb", "mc tresca", " With equal 'tension' and 'compression', it is Tresca's."},
    {"drucker_prager", "dp"},
    {"compression", "cohesion friction frictionangle phi ucs",
     " A cohesion c and a friction angle φ give a 'tension' and a 'compression' of 2c cos φ / (1 ± sin φ)."},
    {"test", "compression compressive tension tensile uniaxial axial confined shear bending torsion",
     " Its 'kind' says which test."},
    {"homogenization", "rve effective periodic"},
    {"conduction", "conductivity thermal heat diffusion electrical tortuosity formationfactor"},
    {"temperature", "t voltage potential concentration"},
    {"flow", "current power heat flux"},
    {"static", "linear elastic linearelastic"},
    {"axial",
     "compression compressive tension tensile uniaxial unconfined uniaxialcompression uniaxialtension",
     " A negative strain, displacement or force compresses, and a positive one pulls."},
    {"confined", "oedometer oedometric uniaxialstrain"},
    {"bending", "flexure"},
    {"torsion", "twist torque"},
    {"bonded", "fixed clamped glued rough"},
    {"sliding", "frictionless free smooth slip"},
    {"conditions", "bc bcs boundaryconditions loads supports constraints"},
    {"boundary", "bc bcs boundaryconditions"},
    {"kinematic", "kubc dirichlet"},
    {"mixed", "pmubc mubc"},
    {"periodic", "pbc"},
    {"where", "face location region"},
    {"z_max", "top"},
    {"z_min", "bottom"},
    {"force", "load"},
    {"traction", "pressure stress"},
    {"temperature_change", "dt deltat"},
    {"backend", "device"},
    {"cuda", "gpu"},
    {"multigrid", "mg amg gmg"},
    {"double", "float64 fp64"},
    {"single", "float float32 fp32"},
    {"tolerance", "rtol eps"},
    {"max_iterations", "iterations maxiters niter"},
    {"directory", "folder path outdir"},
    {"hdf5", "h5"},
    {"displacement", "u"},
    {"von_mises", "mises vm"},
    {"energy_density", "sed strainenergy strainenergydensity"}};

/// So that von_mises, "von Mises" and vonMises are one word.
std::string bare_letters(std::string_view word) {
  std::string letters = lower_case(word);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-' || c == ' ' || c == '\''; });
  return letters;
}

/// How many letters must be added, dropped, replaced, or swapped with the next.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

constexpr std::size_t far_apart = 4;

/// 0 to 2 slips of the keys, as the length allows; 3 where one word begins the other, as "tol" does
/// "tolerance" and "young" does "youngs_modulus"; else `far_apart`.
std::size_t remoteness(const std::string& word, const std::string& name) {
  const std::size_t length = std::max(word.size(), name.size());
  const std::size_t slips = std::min<std::size_t>(length / 4, 2);
  if (length - std::min(word.size(), name.size()) <= slips) {
    if (const std::size_t distance = edit_distance(word, name); distance <= slips) return distance;
  }
  const bool begins =
      (word.size() >= 3 && name.starts_with(word)) || (name.size() >= 4 && word.starts_with(name));
  return begins ? far_apart - 1 : far_apart;
}

}  // namespace

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  const std::string letters = bare_letters(word);
  std::size_t least = far_apart;
  std::vector<std::string_view> nearest;
  for (const std::string_view name : known) {
    const std::size_t distance = remoteness(letters, bare_letters(name));
    if (distance < least) nearest.clear();
    least = std::min(least, distance);
    if (distance == least) nearest.push_back(name);
  }
  for (const auto& [ours, theirs, advice] : usual_words) {
    if (least > 0 && std::ranges::count(known, ours) > 0 &&
        std::ranges::count(split(theirs, " "), letters) > 0)
      return fmt::format(" Did you mean '{}'?{}", ours, advice);
  }
  if (least == far_apart || nearest.size() > 3) return "";
  return fmt::format(" Did you mean '{}'?", fmt::join(nearest, "' or '"));
}

}  // namespace feconv
