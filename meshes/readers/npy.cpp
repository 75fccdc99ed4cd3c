// NumPy's .npy: a Python dictionary as text, then the array.
#include <algorithm>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// Without the spaces and quotes, in which writers differ: {descr:<u2,fortran_order:False,shape:(3,4,5),}
std::string read_npy_dictionary(ByteStream& stream) {
  const std::string start = stream.read_exactly(8);
  if (!start.starts_with("\x93NUMPY")) refuse_damaged("it does not start like a NumPy file");
  const Index length = start[6] == 1 ? number_at<std::uint16_t>(stream.read_exactly(2), 0)
                                     : number_at<std::uint32_t>(stream.read_exactly(4), 0);
  std::string dictionary = stream.read_exactly(std::min<Index>(length, 1 << 20));
  std::erase_if(dictionary, [](char letter) { return letter == ' ' || letter == '\'' || letter == '"'; });
  return dictionary;
}

std::string_view npy_entry(std::string_view dictionary, std::string_view key, std::string_view ends) {
  const auto entry = text_after(dictionary, key, ends);
  if (!entry) refuse_damaged(fmt::format("its header lacks {}", split(key, ":").front()));
  return *entry;
}

VoxelType npy_type(std::string_view code) {
  const bool plain = code.size() == 3 && std::string_view("<>|=").find(code[0]) != std::string_view::npos;
  if (!plain) return voxel_type('?', 0);
  return voxel_type(code[1] == 'b' ? 'u' : code[1], code[2] - '0');
}

Index3 npy_size(std::string_view tuple, bool fortran_order, bool of_vectors) {
  std::vector<Index> shape;
  // Python 2 put an L after long integers.
  for (const std::string_view word : split(tuple, ",L")) shape.push_back(parse_integer(word, "shape"));
  if (of_vectors) {
    if (shape.size() != 4 || shape.back() != 3)
      refuse("its array has the shape ({}). Displacements need [z][y][x][3].", tuple);
    shape.pop_back();
  }
  auto size = size_of_array(shape);
  if (!size) refuse("its array has the shape ({}). An image needs three axes, [z][y][x].", tuple);
  if (fortran_order) std::ranges::reverse(*size);
  return *size;
}

/// The components are the fastest axis of an array in C's order, and the slowest in Fortran's.
ImagePart read_npy_component(ByteStream& stream, VoxelLayout layout, int component, const Portion& portion) {
  const Index3 size = layout.turned(layout.size);
  const bool interleaved = layout.order == AxisOrder::zyx;
  layout.size[interleaved ? 0 : 2] *= 3;
  const auto read = [&](const Portion& stored) { return stream.read_voxels(layout, stored); };
  return interleaved
             ? read_channel(size, 3, component, portion, read)
             : read_box(layout.turned(layout.size), {{component * size[0], 0, 0}, size}, portion, read);
}

ImagePart read_npy(const MeshSource& source, const Portion& portion) {
  ByteStream stream(source.file);
  const std::string dictionary = read_npy_dictionary(stream);
  const std::string_view code = npy_entry(dictionary, "descr:", ",}");
  const std::string_view order = npy_entry(dictionary, "fortran_order:", ",}");
  if (order != "True" && order != "False") refuse_damaged("its fortran_order is neither True nor False");
  const bool fortran_order = order == "True";
  const bool swapped = fortran_order != (source.order == AxisOrder::xyz);
  const VoxelLayout layout{
      npy_size(npy_entry(dictionary, "shape:(", ")"), fortran_order, source.component.has_value()),
      npy_type(code), code.starts_with('>') ? ByteOrder::big : ByteOrder::little,
      swapped ? AxisOrder::xyz : AxisOrder::zyx};
  ImagePart part = source.component ? read_npy_component(stream, layout, *source.component, portion)
                                    : stream.read_voxels(layout, portion);
  if (stream.finish() > 0) refuse_damaged("more bytes follow its array");
  return part;
}

}  // namespace

extern const Format npy_format{.name = "a NumPy file",
                               .extensions = ".npy ",
                               .read = read_npy,
                               .takes_order = true,
                               .holds_vectors = true};

}  // namespace feconv
