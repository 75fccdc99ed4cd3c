#include "app/output/vti_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

#include "app/output/result_files.hpp"
#include "app/version.hpp"

namespace feconv {
namespace {

/// The first and last node along each axis.
std::string extent_text(const Index3& size, const Slab& slab) {
  return fmt::format("0 {} 0 {} {} {}", size[0], size[1], slab.begin, slab.end);
}

/// `type` is ImageData or PImageData.
std::string opening_tags(std::string_view type, const Image& image, const std::string& extent,
                         bool compressed) {
  return fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="{0}" version="1.0" byte_order="{1}Endian" header_type="UInt64" generator="{2}"{9}>
  <{0} WholeExtent="{3}" Origin="{4}" Spacing="{5}" Direction="{6} {7} {8}">
)",
                     type, std::endian::native == std::endian::little ? "Little" : "Big", generator_name,
                     extent, fmt::join(image.origin, " "), fmt::join(image.spacing, " "),
                     fmt::join(image.direction[0], " "), fmt::join(image.direction[1], " "),
                     fmt::join(image.direction[2], " "),
                     compressed ? R"( compressor="vtkLZ4DataCompressor")" : "");
}

/// What ParaView colours by, warps by and takes for the tensor when the file opens.
std::string active_attributes(const std::vector<SlabArray>& arrays, bool nodal) {
  const auto first_of = [&](std::string_view role, std::initializer_list<std::string_view> names) {
    const auto present = [&](std::string_view name) {
      return std::ranges::count(arrays, name, &SlabArray::name) > 0;
    };
    const auto* name = std::ranges::find_if(names, present);
    return name == names.end() ? "" : fmt::format(R"( {}="{}")", role, *name);
  };
  return nodal ? first_of("Scalars", {"temperature"}) + first_of("Vectors", {"displacement"})
               : first_of("Scalars", {"von_mises", "label"}) + first_of("Vectors", {"flux"}) +
                     first_of("Tensors", {"stress", "strain"});
}

std::string array_attributes(const SlabArray& array) {
  constexpr std::array kinds{"Float", "Int", "UInt"};
  constexpr std::array vector_components{"X", "Y", "Z"};
  constexpr std::array tensor_components{"XX", "YY", "ZZ", "XY", "YZ", "XZ"};
  std::string text =
      fmt::format(R"(type="{}{}" Name="{}" NumberOfComponents="{}")", kinds.at(static_cast<int>(array.kind)),
                  8 * array.value_bytes, array.name, array.components);
  for (int c = 0; array.components > 1 && c < array.components; ++c) {
    text += fmt::format(R"( ComponentName{}="{}")", c,
                        array.components == 3 ? vector_components.at(c) : tensor_components.at(c));
  }
  return text;
}

/// `attributes` are those of each array. The tags of a .pvti have the `prefix` P.
std::string data_tags(std::string_view prefix, const std::vector<SlabArray>& arrays,
                      const std::vector<std::string>& attributes) {
  std::string text;
  for (const bool nodal : {true, false}) {
    const std::string tag = fmt::format("{}{}Data", prefix, nodal ? "Point" : "Cell");
    text += fmt::format("      <{}{}>\n", tag, active_attributes(arrays, nodal));
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].nodal == nodal) text += fmt::format("        <{}DataArray {}/>\n", prefix, attributes[i]);
    }
    text += fmt::format("      </{}>\n", tag);
  }
  return text;
}

}  // namespace

std::string vti_header(const Image& image, const Partition& partition, const std::vector<SlabArray>& arrays,
                       std::span<const std::uint64_t> offsets, bool compressed) {
  std::vector<std::string> attributes;
  attributes.reserve(arrays.size());
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    attributes.push_back(fmt::format(R"({} format="appended" offset={:22})", array_attributes(arrays[k]),
                                     fmt::format(R"("{}")", offsets[k])));
  }
  const std::string extent = extent_text(partition.size, partition.slab());
  const std::string text = fmt::format("{}    <Piece Extent=\"{}\">\n{}    </Piece>\n  </ImageData>\n",
                                       opening_tags("ImageData", image, extent, compressed), extent,
                                       data_tags("", arrays, attributes));
  // ParaView 5.11 with expat 2.6 or later, as in Ubuntu 24.04, reads appended data only if one of its
  // 4096-byte reads ends 2 to 8 bytes after "<AppendedData". Spaces put the tag there.
  constexpr std::size_t read_bytes = 4096;
  constexpr std::string_view up_to_boundary = "<AppendedData enco";
  const std::string spaces(read_bytes - (text.size() + up_to_boundary.size()) % read_bytes, ' ');
  return text + spaces + "<AppendedData encoding=\"raw\">\n   _";
}

std::string pvti_text(const std::string& name, const Image& image, const Partition& partition,
                      const std::vector<SlabArray>& arrays) {
  const Index3& size = partition.size;
  const Communicator& ranks = partition.ranks;
  std::vector<std::string> attributes(arrays.size());
  std::ranges::transform(arrays, attributes.begin(), array_attributes);
  std::string text = opening_tags("PImageData", image, extent_text(size, {0, size[2]}), false) +
                     data_tags("P", arrays, attributes);
  for (int rank = 0; rank < ranks.count(); ++rank) {
    text +=
        fmt::format("      <Piece Extent=\"{}\" Source=\"{}\"/>\n",
                    extent_text(size, ranks.slab_of(rank, size[2])), piece_file(name, rank, ranks.count()));
  }
  return text + "  </PImageData>\n</VTKFile>\n";
}

std::string vtm_text(const std::string& name, int ranks) {
  std::string blocks;
  for (int rank = 0; rank < ranks; ++rank)
    blocks += fmt::format("    <DataSet index=\"{}\" file=\"{}\"/>\n", rank, piece_file(name, rank, ranks));
  return fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="vtkMultiBlockDataSet" version="1.0" generator="{}">
  <vtkMultiBlockDataSet>
{}  </vtkMultiBlockDataSet>
</VTKFile>
)",
                     generator_name, blocks);
}

std::string pvd_text(const std::vector<std::string>& files) {
  std::string steps;
  for (std::size_t k = 0; k < files.size(); ++k)
    steps += fmt::format("    <DataSet timestep=\"{}\" file=\"{}\"/>\n", k + 1, files[k]);
  return fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="Collection" version="1.0" generator="{}">
  <Collection>
{}  </Collection>
</VTKFile>
)",
                     generator_name, steps);
}

}  // namespace feconv
