// The XML of VTK's image files. VTK's own writers are slower, since they first find each array's range, and
// that of a .pvti needs VTK built on the same MPI.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/output/slab_array.hpp"
#include "meshes/voxels/partition.hpp"

namespace feconv {

/// The start of the .vti of this rank's slab. Each array follows at its offset from this text's end, and last
/// comes `vti_footer`. The text's length does not depend on the offsets.
std::string vti_header(const Image& image, const Partition& partition, const std::vector<SlabArray>& arrays,
                       std::span<const std::uint64_t> offsets, bool compressed);
inline constexpr std::string_view vti_footer = "\n  </AppendedData>\n</VTKFile>\n";

/// All of the .pvti that joins the pieces of the case `name`.
std::string pvti_text(const std::string& name, const Image& image, const Partition& partition,
                      const std::vector<SlabArray>& arrays);

/// All of the .vtm that has those pieces as its blocks.
std::string vtm_text(const std::string& name, int ranks);

/// All of the .pvd that lists these files as a series, at the times 1, 2 and so on.
std::string pvd_text(const std::vector<std::string>& files);

}  // namespace feconv
