#include "solver/materials/materials.hpp"

#include <cmath>
#include <numeric>

#include "solver/elasticity.hpp"
#include "tests/support/tensors.hpp"

namespace feconv {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

template <class Value>
Image row_image(const std::vector<Value>& values) {
  return {.size = {std::ssize(values), 1, 1}, .values = values};
}

Material labelled(const std::string& name, std::vector<double> labels) {
  return {.name = name, .labels = std::move(labels), .stiffness = stiffness_from_young(1, 0.3)};
}

Material ranged(const std::string& name, const ValueRange& range) {
  return {.name = name, .range = range, .stiffness = stiffness_from_young(1, 0.3)};
}

Assignment assigned(const Image& image, const std::vector<Material>& materials) {
  return assign_materials(image, materials, {});
}

const Phase& phase_of(const Model& model, Index voxel) {
  return model.phases.at(
      std::visit([&](const auto& p) -> std::size_t { return p.at(voxel); }, model.phase_of_voxel));
}

std::vector<int> materials_of(const Model& model) {
  std::vector<int> materials(product(model.size));
  for (Index voxel = 0; voxel < product(model.size); ++voxel)
    materials[voxel] = phase_of(model, voxel).material;
  return materials;
}

std::string refusal(const Image& image, const std::vector<Material>& materials) {
  return refusal_of([&] { assigned(image, materials); });
}

TEST(Materials, LabelsComeBeforeRangesInEveryType) {
  const std::vector<Material> materials{
      {.name = "air", .range = ValueRange{.high = 2, .includes_high = false}},
      ranged("bone", {.low = 2, .high = 100}),
      labelled("screw", {5, 0}),
      labelled("absent", {77}),
      ranged("cap", {.low = 100, .includes_low = false})};
  for (Image image : {row_image<std::uint8_t>({0, 1, 2, 5, 100, 101, 9}),
                      row_image<std::int8_t>({0, -9, 2, 5, 100, 127, 9}),
                      row_image<std::int16_t>({0, -900, 2, 5, 100, 900, 9}),
                      row_image<std::uint32_t>({0, 1, 2, 5, 100, 4'000'000'000, 9}),
                      row_image<float>({-0.0F, -INFINITY, 2, 5, 100, 100.001F, NAN})}) {
    image.mask = {1, 1, 1, 1, 1, 1, 0};
    const Assignment result = assigned(image, materials);
    EXPECT_THAT(materials_of(result.model), ElementsAre(2, -1, 1, 2, 1, 4, -1));
    EXPECT_THAT(result.volumes, ElementsAre(1, 2, 2, 0, 1));
    EXPECT_EQ(result.model.phases.size(), 4U);
    EXPECT_TRUE(result.model.modulus_of_voxel.empty());
  }
}

TEST(Materials, ADecimalNamesTheFloatThatStoresIt) {
  const Model model =
      assigned(row_image<float>({0.1F, 0.3F, 0.7F}),
               {labelled("a", {0.1}), ranged("b", {.low = 0.2, .high = 0.3}), ranged("c", {.low = 0.7})})
          .model;
  EXPECT_THAT(materials_of(model), ElementsAre(0, 1, 2));
}

TEST(Materials, LawIsUnquantisedAndVoidsWhatItLeavesNoStiffness) {
  Material bone = ranged("bone", {});
  bone.law = {.scale = 6850, .reference = 1000, .exponent = 1.49, .calibration = {0.5, -10}};
  const Image image = row_image<std::int16_t>({-500, 20, 21, 2020, 2021, 7});
  const Assignment result = assigned(image, {bone, labelled("pin", {7})});
  EXPECT_THAT(materials_of(result.model), ElementsAre(-1, -1, 0, 0, 0, 1));
  EXPECT_THAT(result.volumes, ElementsAre(3, 1));
  const std::vector<float>& moduli = result.model.modulus_of_voxel;
  EXPECT_FLOAT_EQ(moduli[2], 6850 * std::pow(0.0005, 1.49));
  EXPECT_EQ(moduli[3], 6850);
  EXPECT_FLOAT_EQ(moduli[4], 6850 * std::pow(1.0005, 1.49));
  EXPECT_EQ(moduli[5], 1);

  bone.law = {.offset = 10, .min = 2};
  EXPECT_THAT(assigned(row_image<double>({-20, -3, 0.25}), {bone}).model.modulus_of_voxel,
              ElementsAre(2, 7, 10.25));
}

TEST(Materials, ThousandsOfGrainsKeepTheirOwnOrientation) {
  std::vector<std::int32_t> labels(3000);
  std::iota(labels.rbegin(), labels.rend(), 100'000);
  const Matrix6 copper = cubic_stiffness(168, 121, 75);
  std::vector<Material> grains(labels.size());
  for (int grain = 0; grain < 3000; ++grain) {
    grains[grain] = {.labels = {100'000.0 + grain}, .stiffness = copper, .euler = {0.1 * grain, 20, 30}};
  }
  Image image = row_image(labels);
  image.size = {5, 20, 30};
  const Model model = assigned(image, grains).model;
  EXPECT_TRUE(std::holds_alternative<UnfilledVector<std::uint16_t>>(model.phase_of_voxel));
  for (int voxel = 0; voxel < 3000; voxel += 271) {
    expect_matrix_near(phase_of(model, voxel).stiffness,
                       tensor_rotation(copper, bunge_rotation({0.1 * (2999 - voxel), 20, 30})), 1e-12);
  }
}

TEST(Materials, PhaseNumbersWidenJustInTime) {
  for (const int solids : {255, 256}) {
    std::vector<std::uint8_t> labels(solids);
    std::iota(labels.begin(), labels.end(), 0);
    std::vector<Material> materials(solids);
    for (int label = 0; label < solids; ++label) materials[label] = labelled("", {1.0 * label});
    const Model model = assigned(row_image(labels), materials).model;
    EXPECT_EQ(model.phase_of_voxel.index(), solids == 255 ? 0U : 1U);
    EXPECT_EQ(materials_of(model).back(), solids - 1);
  }
}

TEST(Materials, EachDistinctFibreDirectionIsOnePhase) {
  Image image = row_image<std::uint8_t>({1, 1, 1, 1, 0});
  image.directions["fibre"] = {0, 1, 0, 0, -2, 0, 3, 0, 3, 1, 0, 0, 0, 0, 0};
  const Matrix6 ply = orthotropic_stiffness({130, 9, 9}, {0.3, 0.3, 0.5}, {5, 5, 3});
  Material fibre{.name = "fibre",
                 .labels = {1},
                 .stiffness = ply,
                 .orientation = "fibre",
                 .expansion = Vector3{1, 7, 7}};
  Material resin = labelled("resin", {0});
  resin.orientation = "fibre";
  const Model model = assigned(image, {fibre, resin}).model;
  EXPECT_EQ(model.phases.size(), 5U);
  EXPECT_EQ(&phase_of(model, 0), &phase_of(model, 1));
  EXPECT_EQ(phase_of(model, 0).stiffness[1][1], ply[0][0]);
  expect_matrix_near(phase_of(model, 2).stiffness, tensor_rotation(ply, bunge_rotation({90, -45, -90})),
                     1e-12);
  EXPECT_THAT(phase_of(model, 2).expansion, near_each(Vector6{4, 7, 4, 0, -6, 0}, 1e-14));
  EXPECT_EQ(phase_of(model, 3).stiffness, ply);

  fibre.labels = {0, 1};
  EXPECT_THAT(refusal(image, {fibre}), HasSubstr("is zero or not finite in 1 of its 5 voxels"));
  fibre.orientation = "fiber";
  EXPECT_THAT(refusal(image, {fibre}), HasSubstr("no array \"fiber\""));
  fibre.euler = {1, 0, 0};
  EXPECT_THAT(refusal(image, {fibre}), HasSubstr("give only one"));
}

TEST(Materials, RefusalsNameTheValuesAndTheirVoxels) {
  const Image image = row_image<std::uint16_t>({0, 3, 3, 500, 500, 500});
  EXPECT_THAT(refusal(image, {labelled("a", {3})}),
              HasSubstr("no material is given for the values 0 (1 voxel), 500 (3 voxels)"));
  Material upper = ranged("b", {.low = 3});
  upper.source = "c.yaml:7";
  EXPECT_THAT(refusal(image, {ranged("a", {.high = 3}), upper}),
              AllOf(HasSubstr("the value 3 (2 voxels)"), HasSubstr("\"a\" and material \"b\" (c.yaml:7)")));
  EXPECT_THAT(refusal(row_image<float>({0.1F}), {labelled("a", {0.1}), labelled("b", {0.1})}),
              HasSubstr("two materials are given for the value 0.1 (1 voxel)"));
  EXPECT_THAT(refusal(image, {{.range = ValueRange{}}, labelled("a", {1})}), HasSubstr("all void"));
  EXPECT_THAT(refusal(row_image<float>({1, NAN, NAN}), {ranged("a", {})}), HasSubstr("NaN in 2 voxels"));
  EXPECT_THAT(refusal(image, {ranged("a", {.low = 5, .high = 1})}), HasSubstr("lower end first"));
  upper.law = ModulusLaw{};
  EXPECT_THAT(refusal(row_image<float>({3, INFINITY}), {upper}),
              HasSubstr("no finite result for the value inf"));
  upper.law->min = -1;
  EXPECT_THAT(refusal(image, {upper}), HasSubstr("`min`"));
  upper.stiffness = cubic_stiffness(1, 2, 1);
  EXPECT_THAT(refusal(image, {upper}), HasSubstr("(c.yaml:7): the stiffness gives some strain negative"));
}

TEST(ImageValues, ListsEachValueWhileTheyAreFew) {
  Image image = row_image<float>({0.1F, 2, 0.1F, NAN, INFINITY, 9});
  image.mask = {1, 1, 1, 1, 1, 0};
  const ValueListing listing = list_values(image, {image.size}, 2);
  EXPECT_THAT(listing.rows,
              ElementsAre(FieldsAre(0.1, 0.1, 2), FieldsAre(2, 2, 1), FieldsAre(INFINITY, INFINITY, 1)));
  EXPECT_FALSE(listing.banded);
  EXPECT_EQ(listing.nan_voxels, 1);
  EXPECT_EQ(listing.masked_voxels, 1);
}

TEST(ImageValues, BandsThemWhenTheyAreMany) {
  for (const Image& image : {row_image<std::int8_t>({-20, -19, -19, 1, 9, 10, 20}),
                             row_image<double>({-20, -19, -19, 1, 9, 10, 20})}) {
    const ValueListing listing = list_values(image, {image.size}, 4);
    EXPECT_TRUE(listing.banded);
    EXPECT_THAT(listing.rows, ElementsAre(FieldsAre(-20, -19, 3), FieldsAre(1, 9, 2), FieldsAre(10, 20, 2)));
  }
}

TEST(ImageValues, NamesTheCommonOnesThatBandsWouldHide) {
  std::vector<float> values(1000, 0);
  std::iota(values.begin(), values.begin() + 500, 1.0F);
  std::fill_n(values.begin() + 500, 20, 250.1F);
  std::fill_n(values.begin() + 520, 19, 300.1F);
  const Image image = row_image(values);
  EXPECT_THAT(list_values(image, {image.size}).common,
              ElementsAre(FieldsAre(0, 0, 461), FieldsAre(250.1, 250.1, 20)));
}

}  // namespace
}  // namespace feconv
