// VTK's XML images and its legacy files, with values on the points or the cells.
#include <vtkCellData.h>
#include <vtkDataArray.h>
#include <vtkDataSetReader.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkInformationVector.h>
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

/// An XML file lists its arrays ahead of their data, and VTK will read them all.
double announced_bytes(vtkInformation& header, const Index3& points) {
  double bytes = 0;
  for (const bool on_cells : {false, true}) {
    auto* const arrays =
        header.Get(on_cells ? vtkDataObject::CELL_DATA_VECTOR() : vtkDataObject::POINT_DATA_VECTOR());
    for (int i = 0; arrays != nullptr && i < arrays->GetNumberOfInformationObjects(); ++i) {
      vtkInformation& array = *arrays->GetInformationObject(i);
      bytes += static_cast<double>(product(on_cells ? cells_between(points) : points)) *
               std::max(1, array.Get(vtkDataObject::FIELD_NUMBER_OF_COMPONENTS())) *
               vtkAbstractArray::GetDataTypeSize(array.Get(vtkDataObject::FIELD_ARRAY_TYPE()));
    }
  }
  return bytes;
}

void run_vtk_reader(vtkAlgorithm& reader, const std::filesystem::path& file, bool xml) {
  const VtkMessages messages;
  reader.UpdateInformation();
  messages.check();
  vtkInformation& header = *reader.GetOutputInformation(0);
  if (const int* extent = header.Get(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT())) {
    const Index3 points = points_in(std::span<const int, 6>(extent, 6));
    const Index3 cells = cells_between(points);
    check_size(cells);
    // A legacy file names its types only along with the data, and the smallest is a bit.
    const double bytes =
        std::max(xml ? announced_bytes(header, points) : 0, static_cast<double>(product(cells)) / 8);
    constexpr double lzma_ratio = 8000;
    check_claim(cells, bytes, static_cast<double>(std::filesystem::file_size(file)), xml ? lzma_ratio : 1);
    require_image_bytes(2 * bytes, cells);
    allow_time_for(bytes);
  }
  reader.Update();
  messages.check();
}

/// The place of a grid's first point, and the distance between its points.
struct VtkGrid {
  Index3 points{};
  Vector3 first{};
  Vector3 spacing{1, 1, 1};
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

VtkGrid grid_of(vtkDataSet* data) {
  VtkGrid grid;
  if (auto* const image = vtkImageData::SafeDownCast(data)) {
    const std::span<const int, 6> extent(image->GetExtent(), 6);
    grid.points = points_in(extent);
    image->GetSpacing(grid.spacing.data());
    image->TransformIndexToPhysicalPoint(extent[0], extent[2], extent[4], grid.first.data());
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
      if (name == "vtkGhostType" || name == "vtkValidPointMask") continue;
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

Image values_of(vtkDataArray& array, const Index3& size) {
  check_tuples(array, size);
  const int type = array.GetDataType();
  if (type == VTK_BIT) {
    Image image{.size = size, .values = allocate_values(VoxelType::uint8, size)};
    auto& bits = std::get<0>(image.values);
    for (Index i = 0; i < product(size); ++i) bits[i] = static_cast<std::uint8_t>(array.GetTuple1(i));
    return image;
  }
  const char integer_kind = array.GetDataTypeMin() < 0 ? 'i' : 'u';
  const char kind = type == VTK_FLOAT || type == VTK_DOUBLE ? 'f' : integer_kind;
  return copy_voxels(array.GetVoidPointer(0), {size, voxel_type(kind, array.GetDataTypeSize())});
}

void add_vtk_directions(Image& image, vtkFieldData& data, const MeshSource& source) {
  VtkArrays vectors;
  vectors.add(data, 3);
  for (const std::string& name : source.directions) {
    vtkDataArray& array = *vectors.arrays[choose_dataset(vectors.names, name, "array of directions")];
    check_tuples(array, image.size);
    std::vector<float>& directions = image.directions[name];
    directions.resize(3 * product(image.size));
    for (Index i = 0; i < std::ssize(directions); ++i) {
      directions[i] = static_cast<float>(array.GetComponent(i / 3, static_cast<int>(i % 3)));
    }
  }
}

LoadedImage image_of(vtkDataSet* data, const MeshSource& source) {
  const VtkGrid grid = grid_of(data);
  VtkArrays scalars;
  scalars.add(*data->GetCellData(), 1);
  const std::size_t cell_arrays = scalars.arrays.size();
  scalars.add(*data->GetPointData(), 1);
  if (scalars.arrays.empty()) {
    refuse("it has no array of one value a voxel. Save grey values or labels, not colours or vectors.");
  }
  const std::size_t chosen = choose_dataset(scalars.names, source.dataset, "array");
  const bool on_cells = chosen < cell_arrays;
  LoadedImage loaded{values_of(*scalars.arrays[chosen], on_cells ? cells_between(grid.points) : grid.points)};
  place_by_centre(loaded, grid.spacing, grid.first);
  if (on_cells) loaded.image.origin = grid.first;
  add_vtk_directions(loaded.image,
                     *data->GetAttributes(on_cells ? vtkDataObject::CELL : vtkDataObject::POINT), source);
  return loaded;
}

LoadedImage read_vtk(const MeshSource& source) {
  if (lower_case(source.file.extension().string()) == ".vti") {
    // VTK does not notice uncompressed appended data that stops short, and leaves the rest of the array
    // unset.
    if (file_tail(source.file, 4096).find("</VTKFile>") == std::string::npos)
      refuse_damaged("it does not end with </VTKFile>");
    const vtkNew<VtiReader> reader;
    reader->SetFileName(source.file.c_str());
    run_vtk_reader(*reader, source.file, true);
    return image_of(reader->GetOutput(), source);
  }
  const vtkNew<vtkDataSetReader> reader;
  reader->SetFileName(source.file.c_str());
  reader->ReadAllScalarsOn();
  reader->ReadAllColorScalarsOn();
  reader->ReadAllVectorsOn();
  reader->ReadAllNormalsOn();
  reader->ReadAllFieldsOn();
  run_vtk_reader(*reader, source.file, false);
  LoadedImage loaded = image_of(reader->GetOutput(), source);
  if (reader->GetFileType() == VTK_ASCII) warn_of_open_end(loaded, source.file);
  return loaded;
}

}  // namespace

extern const Format vtk_format{.name = "a VTK file",
                               .extensions = ".vti .vtk ",
                               .read = read_vtk,
                               .takes_dataset = true,
                               .isolated = true};

}  // namespace feconv
