// Assimp takes only tidy files, and reads some damaged ones in part without a word. So each is tidied first,
// and its triangles are counted.
#include "meshes/surfaces/stl_file.hpp"

#include <assimp/scene.h>

#include <assimp/Importer.hpp>
#include <limits>

#include "kernels/runtime/host_memory.hpp"
#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

constexpr std::size_t stl_title_bytes = 80;
constexpr std::size_t stl_header_bytes = stl_title_bytes + sizeof(std::uint32_t);
constexpr std::size_t stl_triangle_bytes = 50;

/// Without a byte order mark, and without white space at its ends.
std::string_view stl_text(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return trimmed_text(bytes);
}

/// Many binary files begin with "solid" too, but none goes on for long without a zero byte.
bool is_text_stl(std::string_view bytes) {
  const std::string_view start = stl_text(bytes.substr(0, 1024));
  return lower_case(start).starts_with("solid") && start.find('\0') == std::string_view::npos;
}

/// Each returns the number of triangles.
std::size_t tidy_binary_stl(std::string& bytes) {
  if (bytes.size() < stl_header_bytes) refuse_damaged("it is too short for an STL file");
  auto count = number_at<std::uint32_t>(bytes, stl_title_bytes);
  const std::size_t held = (bytes.size() - stl_header_bytes) / stl_triangle_bytes;
  if (held < count) {
    refuse(
        "it is cut short, or is no STL file: its header claims {} triangles, and it holds {}. "
        "Copy or export it again.",
        count, held);
  }
  // A program that writes as it goes may leave the count too low.
  if (bytes.size() == stl_header_bytes + held * stl_triangle_bytes) count = held;
  bytes.resize(stl_header_bytes + count * stl_triangle_bytes);
  std::fill_n(bytes.begin(), stl_title_bytes, ' ');
  std::memcpy(&bytes[stl_title_bytes], &count, sizeof count);
  return count;
}

std::size_t tidy_text_stl(std::string& bytes) {
  const std::string text = lower_case(stl_text(bytes));
  bytes.clear();
  std::size_t count = 0;
  bool ended = false;
  for (std::size_t at = 0; at < text.size();) {
    const auto end =
        std::find_if(text.begin() + at, text.end(), [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line = trimmed_text({text.begin() + at, end});
    at = end - text.begin() + 1;
    if (line.starts_with("vertex")) bytes.append(line) += '\n';
    // Normals may be no numbers, and names may be anything.
    if (line.starts_with("facet")) {
      bytes += "facet normal 0 0 0\n";
      ++count;
    }
    if (line.starts_with("facet") || line.starts_with("solid")) ended = false;
    if (line.starts_with("endsolid")) ended = true;
  }
  if (!ended) refuse("it is cut short: its last line is not 'endsolid'. Copy or export it again.");
  bytes.insert(0, "solid part\n") += "endsolid part\n";
  return count;
}

std::vector<std::array<float, 3>> stl_corners(std::string bytes) {
  const std::size_t count = is_text_stl(bytes) ? tidy_text_stl(bytes) : tidy_binary_stl(bytes);
  if (count == 0) refuse("it holds no triangles. Select the part, and export it again.");
  // The peak, while the surface is mended.
  constexpr double bytes_per_triangle = 400;
  const double needed = bytes_per_triangle * static_cast<double>(count);
  if (needed > static_cast<double>(available_host_bytes())) {
    throw ResourceError(fmt::format("The part's {} triangles need {} of memory. Export it with fewer.", count,
                                    format_bytes(needed)));
  }
  Assimp::Importer importer;
  const aiScene* scene = importer.ReadFileFromMemory(bytes.data(), bytes.size(), 0, "stl");
  if (scene == nullptr) refuse_damaged(importer.GetErrorString());
  const aiMesh& mesh = *scene->mMeshes[0];
  if (mesh.mNumVertices != 3 * count) refuse_damaged("not every facet has three vertices");
  std::vector<std::array<float, 3>> corners;
  corners.reserve(mesh.mNumVertices);
  for (const aiVector3D& vertex : std::span(mesh.mVertices, mesh.mNumVertices)) {
    if (!std::isfinite(vertex.x) || !std::isfinite(vertex.y) || !std::isfinite(vertex.z)) {
      refuse("a corner of triangle {} is NaN or infinite. Export the part again.", corners.size() / 3 + 1);
    }
    corners.push_back({vertex.x, vertex.y, vertex.z});
  }
  return corners;
}

}  // namespace

TriangleSurface read_stl(const std::filesystem::path& file) {
  if (std::filesystem::file_size(file) > std::numeric_limits<std::uint32_t>::max())
    refuse("an STL file may have at most 4 GiB. Export it as binary, or with fewer triangles.");
  return surface_from_corners(stl_corners(ByteStream(file).read_rest()));
}

}  // namespace feconv
