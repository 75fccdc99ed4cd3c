// Parts whose shape is known, and the STL files that hold them.
#pragma once

#include <Eigen/Geometry>
#include <numbers>

#include "tests/meshes/support.hpp"

namespace feconv::image_tests {

using Corner = Eigen::Vector3d;
using Facet = std::array<Corner, 3>;
using Facets = std::vector<Facet>;

inline Facets operator+(Facets first, const Facets& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Facets flipped(Facets facets) {
  for (Facet& facet : facets) std::swap(facet[0], facet[1]);
  return facets;
}

inline Facets mapped(Facets facets, const std::function<Corner(const Corner&)>& map) {
  for (Facet& facet : facets) std::ranges::transform(facet, facet.begin(), map);
  return facets;
}

/// Each face is cut into squares, `divisions(face)` along an edge. The faces are -x, +x, -y, and so on.
inline Facets divided_block(const Corner& low, const Corner& high, const std::function<int(int)>& divisions) {
  Facets facets;
  for (int face = 0; face < 6; ++face) {
    const int n = divisions(face);
    const auto point = [&](double u, double v) -> Corner {
      Corner share;
      share[face / 2] = face % 2;
      share[(face / 2 + 2 - face % 2) % 3] = u / n;
      share[(face / 2 + 1 + face % 2) % 3] = v / n;
      return low + share.cwiseProduct(high - low);
    };
    for (int u = 0; u < n; ++u) {
      for (int v = 0; v < n; ++v) {
        facets.push_back({point(u, v), point(u + 1, v), point(u + 1, v + 1)});
        facets.push_back({point(u, v), point(u + 1, v + 1), point(u, v + 1)});
      }
    }
  }
  return facets;
}

inline Facets block(const Corner& low, const Corner& high, int divisions = 1) {
  return divided_block(low, high, [=](int) { return divisions; });
}

/// 12 n^2 triangles on the unit sphere.
inline Facets ball(int n) {
  return mapped(block({-1, -1, -1}, {1, 1, 1}, n), [](const Corner& point) { return point.normalized(); });
}

/// Of one closed body.
inline double volume_within(const Facets& facets) {
  double volume = 0;
  for (const auto& [a, b, c] : facets) volume += a.dot(b.cross(c)) / 6;
  return volume;
}

/// The stored normals are zero.
inline std::string binary_stl(const Facets& facets, std::string title = "") {
  std::string bytes = std::move(title);
  bytes.resize(80);
  const auto put = [&](auto number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof number); };
  put(static_cast<std::uint32_t>(facets.size()));
  for (const Facet& facet : facets) {
    bytes.append(12, '\0');
    for (int k = 0; k < 9; ++k) put(static_cast<float>(facet[k / 3][k % 3]));
    bytes.append(2, '\0');
  }
  return bytes;
}

inline std::string text_stl(const Facets& facets, std::string_view name = "part",
                            std::string_view normal = "0 0 1") {
  std::string text = fmt::format("solid {}\n", name);
  for (const Facet& facet : facets) {
    text += fmt::format("  facet normal {}\n    outer loop\n", normal);
    for (const Corner& at : facet)
      text += fmt::format("      vertex {:e} {:e} {:e}\n", at.x(), at.y(), at.z());
    text += "    endloop\n  endfacet\n";
  }
  return text + fmt::format("endsolid {}\n", name);
}

/// How much of each voxel is 1.
inline std::vector<double> part_shares(const Image& image) {
  std::vector<double> shares = values_in(image);
  for (const CutVoxel& cut : image.cuts) shares[cut.voxel] = cut.other_value == 0 ? cut.share : 1 - cut.share;
  return shares;
}

inline double part_volume(const Image& image) {
  double voxels = 0;
  for (const double share : part_shares(image)) voxels += share;
  return voxels * image.spacing[0] * image.spacing[1] * image.spacing[2];
}

/// How much of each voxel lies in a box.
inline std::vector<double> shares_in_box(const Image& image, const Corner& low, const Corner& high) {
  const auto along = [&](int axis, double i) {
    const auto place = [&](const Corner& at) {
      return (at[axis] - image.origin[axis]) / image.spacing[axis];
    };
    return std::max(0.0, std::min(place(high), i + 1) - std::max(place(low), i));
  };
  return values_in(image_from(
      image.size, [&](Index x, Index y, Index z) { return along(0, x) * along(1, y) * along(2, z); }));
}

class StlTest : public testing::Test {
 protected:
  MeshSource source_of(std::string_view bytes, Index size = 20, const fs::path& name = "part.stl") {
    return {.file = folder.write(name, bytes), .part_size = size};
  }
  MeshSource source_of(const Facets& facets, Index size = 20) { return source_of(binary_stl(facets), size); }
  MeshSource spaced(const Facets& facets, double spacing) {
    return {.file = source_of(facets).file, .spacing = Vector3{spacing, spacing, spacing}};
  }
  Image image_of(const Facets& facets, Index size = 20) { return load_image(source_of(facets, size)).image; }

  /// Without a warning.
  void expect_like(const MeshSource& source, const Facets& clean, double tolerance = 1e-4) {
    const LoadedImage loaded = load_image(source);
    const Image expected = image_of(clean, *source.part_size);
    EXPECT_THAT(loaded.warnings, testing::IsEmpty());
    ASSERT_EQ(loaded.image.size, expected.size);
    EXPECT_THAT(part_shares(loaded.image), Pointwise(DoubleNear(tolerance), part_shares(expected)));
  }

  ScratchFolder folder;
};

}  // namespace feconv::image_tests
