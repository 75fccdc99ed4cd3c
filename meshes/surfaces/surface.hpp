// A surface of triangles, and the edges at which they meet.
#pragma once

#include <Eigen/Geometry>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "kernels/types.hpp"

namespace feconv {

using SurfacePoint = Eigen::Vector3d;
using SurfaceBox = Eigen::AlignedBox3d;

struct Triangle {
  /// Vertices, anticlockwise as seen from the front.
  std::array<int, 3> corners{};
  /// By how much the winding number rises from its front to its back: 1 on a plain body, 2 where two bodies
  /// have it in common, and 0 where they touch.
  int weight = 1;
  /// A patch is a sheet of triangles that does not branch.
  int patch = 0;
};

struct TriangleSurface {
  std::vector<SurfacePoint> vertices{};
  std::vector<Triangle> triangles{};

  [[nodiscard]] const SurfacePoint& corner(const Triangle& triangle, int k) const {
    return vertices[triangle.corners[k]];
  }
  /// It points to the front, and is as long as the triangle is large.
  [[nodiscard]] SurfacePoint area_vector(const Triangle& triangle) const {
    return (corner(triangle, 1) - corner(triangle, 0)).cross(corner(triangle, 2) - corner(triangle, 0)) / 2;
  }
  [[nodiscard]] double area() const;
  /// Around the triangles.
  [[nodiscard]] SurfaceBox box() const;
};

/// From three corners a triangle, as an STL file lists them. Equal corners become one vertex.
TriangleSurface surface_from_corners(std::span<const std::array<float, 3>> corners);

/// Drops the triangles that have a vertex twice, and makes one of those with the same vertices, whose weight
/// is their sum and not negative.
void merge_equal_triangles(TriangleSurface& surface);

/// "(1, 2.5, 0)", for a message.
std::string describe(const SurfacePoint& point);

/// One of a triangle's three sides.
struct TriangleSide {
  int from = 0;
  int to = 0;
  int triangle = 0;

  /// The edge's own direction is from its lower vertex to its higher one.
  [[nodiscard]] int direction() const { return from < to ? 1 : -1; }
};

/// The sides that lie on one edge.
using SurfaceEdge = std::span<const TriangleSide>;

/// The edges of a surface as it was when this was made.
class SurfaceEdges {
 public:
  explicit SurfaceEdges(const TriangleSurface& surface);
  SurfaceEdges(const SurfaceEdges&) = delete;
  SurfaceEdges& operator=(const SurfaceEdges&) = delete;

  [[nodiscard]] auto begin() const { return edges_.begin(); }
  [[nodiscard]] auto end() const { return edges_.end(); }

 private:
  std::vector<TriangleSide> sides_;
  std::vector<SurfaceEdge> edges_;
};

/// The weights of the triangles that run along the edge, less those that run against it. A surface is closed
/// if that is 0 on every edge. With a `patch`, only its triangles count.
int imbalance(const TriangleSurface& surface, SurfaceEdge edge);
int imbalance(const TriangleSurface& surface, SurfaceEdge edge, int patch);

}  // namespace feconv
