#include "solver/discretization/voxel_interface.hpp"

namespace feconv {
namespace {

/// For each stored node of the slab's lower (0) or upper (1) face, 1 if the slab has matter there.
std::vector<std::uint8_t> touched_on_face(const Model& model, const NodeMap& nodes, int side) {
  const Index z = side * (model.slab().layers() - 1);
  const NodeRange face = nodes.planes(z + side, z + side + 1);
  std::vector<std::uint8_t> touched(face.count());
  const auto mark = [&](const auto& phases) {
    for (Index y = 0; y < model.size[1]; ++y) {
      for (Index x = 0; x < model.size[0]; ++x) {
        if (phases[flat_index({x, y, z}, model.size)] == 0) continue;
        for (int corner = 0; corner < 4; ++corner) {
          touched[nodes.corner_offset({x, y, z}, corner + 4 * side) - face.begin] = 1;
        }
      }
    }
  };
  std::visit(mark, model.phase_of_voxel);
  return touched;
}

}  // namespace

Interface voxel_interface(Device& device, const Model& model, const NodeMap& nodes) {
  const Sides<int> neighbours = model.ranks.neighbours(model.periodic[2]);
  Sides<std::vector<std::uint8_t>> own;
  for (int side = 0; side < 2; ++side) {
    if (neighbours[side] != no_rank) own[side] = touched_on_face(model, nodes, side);
  }
  const auto theirs = model.ranks.exchange(model.periodic[2], own);
  Sides<InterfaceSide> sides;
  for (int side = 0; side < 2; ++side) {
    sides[side].width = std::ssize(own[side]);
    for (Index node = 0; node < sides[side].width; ++node) {
      if (own[side][node] != 0 || theirs[side][node] != 0) sides[side].live.push_back(node);
    }
  }
  return {device, model.ranks, model.periodic[2], nodes.count(), model.components(), sides};
}

}  // namespace feconv
