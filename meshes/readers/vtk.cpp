// VTK's XML images and its legacy files, with values on the points or the cells.
#include <vtkCellData.h>
#include <vtkDataArray.h>
#include <vtkDataSetReader.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkInformationVector.h>
#include <vtkMatrix3x3.h>
#include <vtkNew.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>
#include <vtkRectilinearGrid.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkStringOutputWindow.h>
#include <vtkXMLDataParser.h>
#include <vtkXMLImageDataReader.h>

#include <algorithm>
#include <cmath>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// VTK reports a damaged file only in words, some of them mere warnings, and returns what it has.
class VtkMessages {
 public:
  VtkMessages() { vtkOutputWindow::SetInstance(window_); }

  void check() const {
    const std::string text = window_->GetOutput();
    // The first line names VTK's source file, and the second may start with an object's address.
    const auto lines = split(text, "\n");
    if (lines.size() > 1) refuse_damaged(text_after(lines[1], "): ", "").value_or(lines[1]));
  }

 private:
  vtkNew<vtkStringOutputWindow> window_;
};

/// Expat 2.6 and later may put off parsing a tag. VTK 9.1 and 9.2 then miss the start of the appended data,
/// and go on to parse it as XML. This parser stops once the tag has been read.
class AppendedDataParser : public vtkXMLDataParser {
 public:
  static AppendedDataParser* New() { VTK_STANDARD_NEW_BODY(AppendedDataParser); }

 protected:
  int ParsingComplete() override {
    constexpr std::string_view tag = "<AppendedData";
    return AppendedDataMatched == std::ssize(tag) ? 1 : vtkXMLDataParser::ParsingComplete();
  }
};

class VtiReader : public vtkXMLImageDataReader {
 public:
  static VtiReader* New() { VTK_STANDARD_NEW_BODY(VtiReader); }

 protected:
  void CreateXMLParser() override { XMLParser = AppendedDataParser::New(); }
};

Index3 points_in(std::span<const int, 6> extent) {
  return {Index{extent[1]} - extent[0] + 1, Index{extent[3]} - extent[2] + 1,
          Index{extent[5]} - extent[4] + 1};
}

Index3 cells_between(Index3 points) {
  for (Index& count : points) count = count == 1 ? 1 : count - 1;
  return points;
}

bool is_vtk_bookkeeping(std::string_view name) {
  return name == "vtkGhostType" || name == "vtkValidPointMask";
}

/// Calls `visit(array, on_cells)` for the arrays that an XML file lists ahead of their data.
void for_each_announced(vtkInformation& header, auto visit) {
  for (const bool on_cells : {false, true}) {
    auto* const arrays =
        header.Get(on_cells ? vtkDataObject::CELL_DATA_VECTOR() : vtkDataObject::POINT_DATA_VECTOR());
    for (int i = 0; arrays != nullptr && i < arrays->GetNumberOfInformationObjects(); ++i)
      visit(*arrays->GetInformationObject(i), on_cells);
  }
}

/// The bytes of all arrays that the header lists, since VTK reads them all.
double announced_bytes(vtkInformation& header, const Index3& points) {
  double bytes = 0;
  for_each_announced(header, [&](vtkInformation& array, bool on_cells) {
    bytes += static_cast<double>(product(on_cells ? cells_between(points) : points)) *
             std::max(1, array.Get(vtkDataObject::FIELD_NUMBER_OF_COMPONENTS())) *
             vtkAbstractArray::GetDataTypeSize(array.Get(vtkDataObject::FIELD_ARRAY_TYPE()));
  });
  return bytes;
}

/// The layers of points that an XML file must give for the portion's voxels.
Slab announced_layers(vtkInformation& header, const Index3& points, const MeshSource& source,
                      const Portion& portion) {
  const std::string& dataset = source.dataset;
  bool on_cells = false;
  for_each_announced(header, [&](vtkInformation& array, bool of_cells) {
    const char* const name = array.Get(vtkDataObject::FIELD_NAME());
    const int type = array.Get(vtkDataObject::FIELD_ARRAY_TYPE());
    if (name == nullptr || is_vtk_bookkeeping(name) || type == VTK_STRING) return;
    if (std::max(1, array.Get(vtkDataObject::FIELD_NUMBER_OF_COMPONENTS())) != (source.component ? 3 : 1))
      return;
    on_cells = on_cells || (of_cells && (dataset.empty() || dataset == name));
  });
  const Slab layers = portion.layers_of(on_cells ? cells_between(points) : points);
  // Two at least, so that there are cells between them.
  const Index end = std::min(layers.end + 1, points[2]);
  return {std::min(layers.begin, std::max<Index>(end - 2, 0)), end};
}

/// How many layers of points the reader has left out, below and above those that it gives.
Sides<Index> run_vtk_reader(vtkAlgorithm& reader, const MeshSource& source, const Portion& portion,
                            bool xml) {
  const VtkMessages messages;
  reader.UpdateInformation();
  messages.check();
  vtkInformation& header = *reader.GetOutputInformation(0);
  Sides<Index> left_out{};
  std::array<int, 6> extent{};
  if (header.Has(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT()) != 0) {
    header.Get(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT(), extent.data());
    const Index3 points = points_in(extent);
    const Index3 cells = cells_between(points);
    check_size(cells);
    // A legacy file names its types only along with the data, and the smallest is a bit.
    const auto bytes_for = [&](const Index3& some) {
      return std::max(xml ? announced_bytes(header, some) : 0,
                      static_cast<double>(product(cells_between(some))) / 8);
    };
    constexpr double lzma_ratio = 8000;
    check_claim(cells, bytes_for(points), static_cast<double>(std::filesystem::file_size(source.file)),
                xml ? lzma_ratio : 1);
    const Slab layers = xml ? announced_layers(header, points, source, portion) : Slab{0, points[2]};
    const Index3 own = slab_size(points, layers);
    require_image_bytes(2 * bytes_for(own), cells_between(own), portion.memory);
    allow_time_for(bytes_for(points));
    left_out = {layers.begin, points[2] - layers.end};
    extent[4] += static_cast<int>(left_out[0]);
    extent[5] -= static_cast<int>(left_out[1]);
  }
  if (xml) {
    reader.UpdateExtent(extent.data());
  } else {
    reader.Update();
  }
  messages.check();
  return left_out;
}

/// A grid's count of points, the position of the first, and the distance between them.
struct VtkGrid {
  Index3 points{};
  Vector3 first{};
  Vector3 spacing{1, 1, 1};
  AxisVectors axes = upright;
};

double even_spacing(vtkDataArray& coordinates, char axis) {
  const vtkIdType steps = coordinates.GetNumberOfTuples() - 1;
  if (steps < 1) return 1;
  const double first = coordinates.GetTuple1(0);
  const double spacing = (coordinates.GetTuple1(steps) - first) / static_cast<double>(steps);
  for (vtkIdType i = 1; i < steps; ++i) {
    // Coordinates written as text are rounded.
    if (std::abs(coordinates.GetTuple1(i) - first - static_cast<double>(i) * spacing) >
        0.01 * std::abs(spacing)) {
      refuse("its grid is not evenly spaced along {}. Resample it to an image.", axis);
    }
  }
  return spacing;
}

/// The grid of the whole file, including the layers that were left out.
VtkGrid grid_of(vtkDataSet* data, const Sides<Index>& left_out) {
  VtkGrid grid;
  if (auto* const image = vtkImageData::SafeDownCast(data)) {
    const std::span<const int, 6> extent(image->GetExtent(), 6);
    grid.points = points_in(extent);
    grid.points[2] += left_out[0] + left_out[1];
    image->GetSpacing(grid.spacing.data());
    for (int k = 0; k < 9; ++k)
      grid.axes[k / 3][k % 3] = image->GetDirectionMatrix()->GetElement(k % 3, k / 3);
    image->TransformIndexToPhysicalPoint(extent[0], extent[2], static_cast<int>(extent[4] - left_out[0]),
                                         grid.first.data());
  } else if (auto* const lines = vtkRectilinearGrid::SafeDownCast(data)) {
    grid.points = points_in(std::span<const int, 6>(lines->GetExtent(), 6));
    const std::array coordinates{lines->GetXCoordinates(), lines->GetYCoordinates(),
                                 lines->GetZCoordinates()};
    for (int axis = 0; axis < 3; ++axis) {
      if (coordinates[axis]->GetNumberOfTuples() != grid.points[axis])
        refuse_damaged("coordinates are missing");
      grid.first[axis] = coordinates[axis]->GetTuple1(0);
      grid.spacing[axis] = even_spacing(*coordinates[axis], "xyz"[axis]);
    }
  } else {
    refuse("it holds a mesh, not an image. Resample it to an image (STRUCTURED_POINTS).");
  }
  return grid;
}

struct VtkArrays {
  std::vector<std::string> names;
  std::vector<vtkDataArray*> arrays;

  /// Adds those with that many components.
  void add(vtkFieldData& data, int components) {
    for (int i = 0; i < data.GetNumberOfArrays(); ++i) {
      vtkDataArray* const array = data.GetArray(i);
      if (array == nullptr || array->GetNumberOfComponents() != components) continue;
      std::string name = array->GetName() != nullptr ? array->GetName() : "";
      if (is_vtk_bookkeeping(name)) continue;
      names.push_back(std::move(name));
      arrays.push_back(array);
    }
  }
};

void check_tuples(vtkDataArray& array, const Index3& size) {
  check_size(size);
  if (array.GetNumberOfTuples() == product(size)) return;
  refuse_damaged(
      fmt::format("an array of {} values for {} voxels", array.GetNumberOfTuples(), describe(size)));
}

/// The array has the `held` layers of an image of that size.
ImagePart values_of(vtkDataArray& array, const Index3& size, const Slab& held, int component,
                    const Portion& portion) {
  check_tuples(array, slab_size(size, held));
  const int type = array.GetDataType();
  if (type == VTK_BIT) {
    VoxelBuffer buffer({size, VoxelType::uint8}, portion);
    Index next = (buffer.layers().begin - held.begin) * size[0] * size[1];
    for (std::byte& bit : buffer.bytes()) bit = static_cast<std::byte>(array.GetTuple1(next++) != 0);
    return std::move(buffer).finish();
  }
  const char integer_kind = array.GetDataTypeMin() < 0 ? 'i' : 'u';
  const char kind = type == VTK_FLOAT || type == VTK_DOUBLE ? 'f' : integer_kind;
  const Index components = array.GetNumberOfComponents();
  const VoxelLayout layout{{components * size[0], size[1], size[2]},
                           voxel_type(kind, array.GetDataTypeSize())};
  return read_channel(size, components, component, portion, [&](const Portion& stored) {
    return copy_layers(array.GetVoidPointer(0), layout, stored, held.begin);
  });
}

void add_vtk_directions(ImagePart& part, vtkFieldData& data, const Slab& held, const MeshSource& source) {
  VtkArrays vectors;
  vectors.add(data, 3);
  vectors.add(data, 4);
  const Index first = flat_index({0, 0, part.layers.begin - held.begin}, part.whole_size);
  for (const std::string& name : source.directions) {
    vtkDataArray& array = *vectors.arrays[choose_dataset(vectors.names, name, "array of directions")];
    check_tuples(array, slab_size(part.whole_size, held));
    std::vector<float>& directions = part.image.directions[name];
    const int width = array.GetNumberOfComponents();
    directions.resize(width * product(part.image.size));
    for (Index i = 0; i < std::ssize(directions); ++i) {
      directions[i] = static_cast<float>(array.GetComponent(first + i / width, static_cast<int>(i % width)));
    }
  }
}

/// What a filter has blanked, or could not sample, is void.
void mask_hidden_voxels(ImagePart& part, vtkFieldData& data, bool on_cells, const Slab& held) {
  const int hidden =
      on_cells ? int{vtkDataSetAttributes::HIDDENCELL} : int{vtkDataSetAttributes::HIDDENPOINT};
  const Index first = flat_index({0, 0, part.layers.begin - held.begin}, part.whole_size);
  std::vector<std::uint8_t>& mask = part.image.mask;
  for (const bool ghosts : {true, false}) {
    vtkDataArray* const flags = data.GetArray(ghosts ? "vtkGhostType" : "vtkValidPointMask");
    if (flags == nullptr) continue;
    check_tuples(*flags, slab_size(part.whole_size, held));
    mask.resize(product(part.image.size), 1);
    part.image.mask_is_outline = false;
    for (Index i = 0; i < std::ssize(mask); ++i) {
      const double flag = flags->GetComponent(first + i, 0);
      if (ghosts ? std::fmod(flag, 2 * hidden) >= hidden : flag == 0) mask[i] = 0;
    }
  }
}

/// VTK takes a missing spacing for 1, and does not tell.
bool names_vtk_spacing(const std::filesystem::path& file) {
  const std::string start = lower_case(file_head(file, 1 << 16));
  return std::ranges::any_of(std::array{"spacing", "aspect_ratio", "x_coordinates"},
                             [&](const char* key) { return start.find(key) != std::string::npos; });
}

ImagePart image_of(vtkDataSet* data, const Sides<Index>& left_out, const MeshSource& source,
                   const Portion& portion) {
  const VtkGrid grid = grid_of(data, left_out);
  VtkArrays scalars;
  const int components = source.component ? 3 : 1;
  scalars.add(*data->GetCellData(), components);
  const std::size_t cell_arrays = scalars.arrays.size();
  scalars.add(*data->GetPointData(), components);
  if (scalars.arrays.empty() && source.component)
    refuse("it has no array of three values a point or a cell.");
  if (scalars.arrays.empty()) {
    refuse("it has no array of one value a voxel. Save grey values or labels, not colours or vectors.");
  }
  const std::size_t chosen = choose_dataset(scalars.names, source.dataset, "array");
  const bool on_cells = chosen < cell_arrays;
  const Index3 size = on_cells ? cells_between(grid.points) : grid.points;
  const Slab held{left_out[0], size[2] - left_out[1]};
  ImagePart part = values_of(*scalars.arrays[chosen], size, held, source.component.value_or(0), portion);
  set_spacing(part, names_vtk_spacing(source.file) ? grid.spacing : Vector3{no_spacing});
  set_direction(part, grid.axes);
  set_origin(part, grid.first, on_cells ? Anchor::corner : Anchor::centre);
  vtkFieldData& arrays = *data->GetAttributes(on_cells ? vtkDataObject::CELL : vtkDataObject::POINT);
  mask_hidden_voxels(part, arrays, on_cells, held);
  add_vtk_directions(part, arrays, held, source);
  return part;
}

ImagePart read_vtk(const MeshSource& source, const Portion& portion) {
  if (lower_case(source.file.extension().string()) == ".vti") {
    // VTK does not notice uncompressed appended data that stops short, and leaves the rest of the array
    // unset.
    if (file_tail(source.file, 4096).find("</VTKFile>") == std::string::npos)
      refuse_damaged("it does not end with </VTKFile>");
    const vtkNew<VtiReader> reader;
    reader->SetFileName(source.file.c_str());
    const Sides<Index> left_out = run_vtk_reader(*reader, source, portion, true);
    return image_of(reader->GetOutput(), left_out, source, portion);
  }
  const vtkNew<vtkDataSetReader> reader;
  reader->SetFileName(source.file.c_str());
  reader->ReadAllScalarsOn();
  reader->ReadAllColorScalarsOn();
  reader->ReadAllVectorsOn();
  reader->ReadAllNormalsOn();
  reader->ReadAllFieldsOn();
  const Sides<Index> left_out = run_vtk_reader(*reader, source, portion, false);
  ImagePart part = image_of(reader->GetOutput(), left_out, source, portion);
  if (reader->GetFileType() == VTK_ASCII) warn_of_open_end(part, source.file);
  return part;
}

}  // namespace

extern const Format vtk_format{.name = "a VTK file",
                               .extensions = ".vti .vtk ",
                               .read = read_vtk,
                               .takes_dataset = true,
                               .holds_vectors = true,
                               .isolated = true};

}  // namespace feconv
