// The defaults of the `mesh` block that depend on the rest of a config.
#include <gmock/gmock.h>

#include "app/config/blocks.hpp"
#include "app/config/yaml.hpp"
#include "kernels/errors.hpp"

namespace feconv {
namespace {

Setting mesh_with_shape(const std::string& keys, const std::string& beside = "") {
  return parse_yaml("{generate: {" + keys + "}, " + beside + "}", "c.yaml");
}

TEST(MeshBlock, ShapesHavePartialVoxelsUnlessSomethingObjects) {
  const MeshContext pattern{.needs_whole_voxels = "operator: pattern"};
  Setting plain = mesh_with_shape("shape: gyroid, size: 8, sheet: true");
  Setting copy = plain;
  const MeshSource source = read_mesh(plain, "/");
  EXPECT_EQ(source.voxels, Voxels::partial);
  EXPECT_TRUE(source.generate.value_or(Generator()).sheet);
  EXPECT_EQ(read_mesh(copy, "/", pattern).voxels, Voxels::whole);
  EXPECT_EQ(copy.require("voxels").text(), "whole");

  Setting insisting = mesh_with_shape("shape: gyroid, size: 8", "voxels: partial");
  EXPECT_THAT([&] { read_mesh(insisting, "/", pattern); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("do not work with operator: pattern")));

  Setting scan = parse_yaml("{file: a.tif}", "c.yaml");
  EXPECT_EQ(read_mesh(scan, "/").voxels, std::nullopt);
}

TEST(MeshBlock, AccuracyChoosesAndRecordsAMissingSize) {
  const auto size_of = [](const std::string& keys) {
    Setting mesh = mesh_with_shape(keys);
    read_mesh(mesh, "/", {.has_accuracy = true});
    return read_mesh(mesh, "/").generate.value_or(Generator()).size;
  };
  EXPECT_EQ(size_of("shape: octet, cells: [2, 1, 3]"), (Index3{64, 32, 96}));
  EXPECT_EQ(size_of("shape: octet, size: 20"), (Index3{20, 20, 20}));
  EXPECT_EQ(size_of("shape: spheres, count: 200, radius: 0.05, gap: 0.01"), (Index3{80, 80, 80}));
  EXPECT_EQ(size_of("shape: voronoi, count: 1000"), (Index3{80, 80, 80}));
  Setting sizeless = mesh_with_shape("shape: octet");
  EXPECT_THROW(read_mesh(sizeless, "/"), InputError);
}

}  // namespace
}  // namespace feconv
