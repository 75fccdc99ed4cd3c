#include "meshes/surfaces/triangle_tree.hpp"

#include <fmt/core.h>
#include <omp.h>

#if FECONV_EMBREE == 3
#include <embree3/rtcore.h>
#else
#include <embree4/rtcore.h>
#endif

#include <algorithm>

#include "kernels/errors.hpp"

namespace feconv {
namespace {

#if FECONV_EMBREE == 3
using EmbreeContext = RTCIntersectContext;

void cast_ray(RTCScene scene, EmbreeContext& context, RTCRay& ray) {
  rtcInitIntersectContext(&context);
  rtcOccluded1(scene, &context, &ray);
}
#else
using EmbreeContext = RTCRayQueryContext;

void cast_ray(RTCScene scene, EmbreeContext& context, RTCRay& ray) {
  rtcInitRayQueryContext(&context);
  RTCOccludedArguments arguments;
  rtcInitOccludedArguments(&arguments);
  arguments.context = &context;
  rtcOccluded1(scene, &ray, &arguments);
}
#endif

struct CrossingsContext : EmbreeContext {
  std::vector<RayCrossing> crossings;
};

/// Notes a hit and rejects it, so that the ray goes on.
void note_crossing(const RTCFilterFunctionNArguments* hit) {
  static_cast<CrossingsContext*>(hit->context)
      ->crossings.push_back({.x = RTCRayN_tfar(hit->ray, hit->N, 0),
                             .triangle = static_cast<int>(RTCHitN_primID(hit->hit, hit->N, 0)),
                             .step = RTCHitN_Ng_x(hit->hit, hit->N, 0) < 0 ? 1 : -1});
  hit->valid[0] = 0;
}

void check_embree(RTCDevice device) {
  const RTCError error = rtcGetDeviceError(device);
  if (error == RTC_ERROR_NONE) return;
  if (error == RTC_ERROR_OUT_OF_MEMORY)
    throw ResourceError("The part's triangles do not fit in memory. Export it with fewer.");
  throw ResourceError(fmt::format("Embree, which finds a part's inside, fails with error {}.", int{error}));
}

}  // namespace

TriangleTree::TriangleTree(const TriangleSurface& surface)
    : surface_(surface),
      centre_(surface.box().center()),
      device_(rtcNewDevice(fmt::format("threads={}", omp_get_max_threads()).c_str()), rtcReleaseDevice),
      scene_(nullptr, rtcReleaseScene) {
  RTCDevice device = device_.get();
  check_embree(device);
  if (rtcGetDeviceProperty(device, RTC_DEVICE_PROPERTY_FILTER_FUNCTION_SUPPORTED) == 0 ||
      rtcGetDeviceProperty(device, RTC_DEVICE_PROPERTY_BACKFACE_CULLING_ENABLED) != 0) {
    throw ResourceError("STL parts need an Embree with filter functions and without backface culling.");
  }
  scene_.reset(rtcNewScene(device));
  const std::unique_ptr<RTCGeometryTy, void (*)(RTCGeometry)> geometry(
      rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE), rtcReleaseGeometry);
  check_embree(device);
  auto* points = static_cast<Eigen::Vector3f*>(rtcSetNewGeometryBuffer(
      geometry.get(), RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, 12, surface.vertices.size()));
  auto* corners = static_cast<std::array<int, 3>*>(rtcSetNewGeometryBuffer(
      geometry.get(), RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 12, surface.triangles.size()));
  check_embree(device);
  for (const SurfacePoint& vertex : surface.vertices) *points++ = (vertex - centre_).cast<float>();
  for (const Triangle& triangle : surface.triangles) *corners++ = triangle.corners;
  rtcSetGeometryOccludedFilterFunction(geometry.get(), note_crossing);
  rtcCommitGeometry(geometry.get());
  rtcAttachGeometry(scene_.get(), geometry.get());
  // No ray slips through between two triangles.
  rtcSetSceneFlags(scene_.get(), RTC_SCENE_FLAG_ROBUST);
  rtcCommitScene(scene_.get());
  check_embree(device);
}

std::optional<std::vector<RayCrossing>> TriangleTree::crossings(const RayAlongX& ray) const {
  const Eigen::Vector3f start = (SurfacePoint(ray.from, ray.y, ray.z) - centre_).cast<float>();
  RTCRay cast{};
  cast.org_x = start.x();
  cast.org_y = start.y();
  cast.org_z = start.z();
  cast.dir_x = 1;
  cast.tfar = static_cast<float>(ray.to - ray.from);
  cast.mask = ~0U;
  CrossingsContext context{};
  cast_ray(scene_.get(), context, cast);

  std::vector<RayCrossing>& found = context.crossings;
  std::ranges::sort(found, {}, [](const RayCrossing& at) { return std::pair(at.x, at.triangle); });
  int winding = ray.winding_from;
  for (RayCrossing& crossing : found) {
    crossing.x += start.x() + centre_.x();
    crossing.step *= surface_.triangles[crossing.triangle].weight;
    winding += crossing.step;
  }
  if (winding != ray.winding_to) return std::nullopt;
  return std::move(found);
}

void TriangleTree::for_each_near(const SurfacePoint& point, double radius,
                                 std::function<double(int)> visit) const {
  const Eigen::Vector3f at = (point - centre_).cast<float>();
  RTCPointQuery query{.x = at.x(), .y = at.y(), .z = at.z(), .time = 0, .radius = static_cast<float>(radius)};
  RTCPointQueryContext context;
  rtcInitPointQueryContext(&context);
  const auto pass_on = [](RTCPointQueryFunctionArguments* near) {
    const auto& visitor = *static_cast<decltype(visit)*>(near->userPtr);
    const float before = near->query->radius;
    near->query->radius = std::min(before, static_cast<float>(visitor(static_cast<int>(near->primID))));
    return near->query->radius < before;
  };
  rtcPointQuery(scene_.get(), &query, &context, pass_on, &visit);
}

}  // namespace feconv
