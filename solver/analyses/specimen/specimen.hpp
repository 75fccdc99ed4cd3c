// A model together with its connectivity: where its solid and its fluid are, and which pieces they form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "solver/analyses/specimen/fluids.hpp"
#include "solver/analyses/specimen/voxel_sets.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv::analyses {

/// What an image tells beyond its model.
struct ImageTraits {
  /// The mean cross-sections of its mask, across each axis.
  std::optional<Vector3> mask_areas{};
  /// These are as the image has them.
  Index refinement = 1;
  std::span<const Region> regions{};
  bool trimmed = false;
};

/// Counts are of the whole image, but lists by piece cover only the pieces that this rank sees. The
/// constructor, `integral`, `share_in`, and the functions that choose voxels or pieces or keep them are
/// collective.
class Specimen {
 public:
  /// The problem and the regions must outlast it.
  Specimen(Model model, const Problem& problem, const ImageTraits& image = {});

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Communicator& ranks() const { return model_.ranks; }
  [[nodiscard]] const ImageTraits& image() const { return image_; }
  [[nodiscard]] bool keeps_islands() const { return problem_->keep_islands; }
  void use_element(Formulation formulation) { model_.formulation = formulation; }

  /// All that is not void. Supports hold it, and it is kept or removed piece by piece, so a grain that floats
  /// in a fluid stays with that. A section that was removed has the group -1.
  [[nodiscard]] const ConnectedVoxels& matter() const { return matter_; }
  /// The matter without the fluid: the voxels that have elements.
  [[nodiscard]] const VoxelRuns& solid() const { return skeleton().voxels; }
  /// The solid's sections, grouped into pieces.
  [[nodiscard]] const Grouping& pieces() const { return skeleton().pieces; }
  /// Has a value once `keep_pieces` has found a fluid.
  [[nodiscard]] const std::optional<Fluid>& fluid() const { return fluid_; }

  // Of the matter.
  [[nodiscard]] Index kept_voxels() const { return kept_.voxels; }
  [[nodiscard]] Index kept_pieces() const { return kept_.pieces; }
  [[nodiscard]] Index removed_voxels() const { return found_.voxels - kept_.voxels; }
  [[nodiscard]] Index removed_pieces() const { return found_.pieces - kept_.pieces; }
  [[nodiscard]] const std::vector<Index>& piece_voxels() const { return piece_voxels_; }
  /// Over the voxels that are kept: the mass, of the density; or the volume, of the share.
  [[nodiscard]] double integral(double Phase::*of) const;
  /// The share of that volume which lies in the flagged pieces.
  [[nodiscard]] double share_in(const std::vector<bool>& chosen) const;

  [[nodiscard]] const std::vector<Material>& materials() const { return problem_->materials; }
  /// The materials of which the image holds some voxels: all of them, and those that are no fluid.
  [[nodiscard]] std::vector<const Material*> present() const;
  [[nodiscard]] std::vector<const Material*> solids() const;
  /// The material's index in the problem. `subject` begins the error message if there is no such material.
  [[nodiscard]] int material_index(const std::string& name, const std::string& subject) const;
  /// Slivers are left out.
  [[nodiscard]] VoxelRuns voxels_of_material(int material) const;
  /// The solid in them. `subject` begins the error message if the image has no regions.
  [[nodiscard]] VoxelRuns voxels_of_regions(std::span<const Region> regions,
                                            const std::string& subject) const;
  /// The solid without its slivers, if it has any.
  [[nodiscard]] std::optional<VoxelRuns> without_slivers() const;

  /// Flags the matter's one piece with the most voxels; the first, if several tie.
  [[nodiscard]] std::vector<bool> largest_piece() const;

  /// Makes the grains that float in a fluid part of their pore, unless the problem keeps islands. For an
  /// analysis that puts no force or weight on them, and holds only these nodes or the box's faces.
  void immerse_grains(std::span<const Index> held = {});

  /// Removes the matter's pieces that carry no load, unless the problem keeps them, and finds the pores in
  /// the rest. If none would be left, throws an InputError with the message `if_none`, unless that is empty.
  void keep_pieces(const std::vector<bool>& carrying, const std::string& if_none);

  /// [z][y][x] over the slab: 1 in the matter.
  [[nodiscard]] std::vector<std::uint8_t> matter_mask() const;

 private:
  struct Amount {
    Index pieces = 0;
    Index voxels = 0;
  };

  [[nodiscard]] const ConnectedVoxels& skeleton() const { return skeleton_ ? *skeleton_ : matter_; }
  [[nodiscard]] Amount amount_in(const std::vector<bool>& chosen) const;
  [[nodiscard]] double sum_over(const std::vector<bool>& chosen, double Phase::*of) const;
  void find_skeleton();
  void remove_pieces(const std::vector<bool>& carrying);
  void erase_sections(const std::vector<bool>& removed);

  const Problem* problem_;
  Model model_;
  ImageTraits image_;
  ConnectedVoxels matter_;
  /// Only where it differs from the matter.
  std::optional<ConnectedVoxels> skeleton_;
  std::optional<Fluid> fluid_;
  std::vector<Index> piece_voxels_;
  Amount found_;
  Amount kept_;
};

}  // namespace feconv::analyses
