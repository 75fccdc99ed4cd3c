#include "tests/app/read_back.hpp"

#include <gtest/gtest.h>
#include <hdf5.h>
#include <vtkCellData.h>
#include <vtkCompositeDataSet.h>
#include <vtkDataArray.h>
#include <vtkImageData.h>
#include <vtkPointData.h>
#include <vtkXMLImageDataReader.h>
#include <vtkXMLMultiBlockDataReader.h>
#include <vtkXMLPImageDataReader.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "meshes/readers/hdf5_handle.hpp"

namespace feconv {
namespace {

StoredArray copy_of(vtkDataArray& array, bool nodal) {
  StoredArray copy{.value_bytes = array.GetDataTypeSize(), .nodal = nodal};
  const int components = array.GetNumberOfComponents();
  for (vtkIdType i = 0; i < array.GetNumberOfValues(); ++i) {
    copy.values.push_back(array.GetComponent(i / components, static_cast<int>(i % components)));
  }
  for (int c = 0; array.HasAComponentName() && c < components; ++c)
    copy.component_names.emplace_back(array.GetComponentName(c));
  return copy;
}

hid_t readable(hid_t id) {
  if (id < 0) throw std::runtime_error("HDF5 could not read a result");
  return id;
}
using Held = Hdf5Handle<readable>;

}  // namespace

StoredGrid read_result_vti(const std::filesystem::path& file) {
  const vtkNew<vtkXMLImageDataReader> whole;
  const vtkNew<vtkXMLPImageDataReader> pieces;
  vtkXMLReader* reader = file.extension() == ".pvti" ? static_cast<vtkXMLReader*>(pieces) : whole;
  reader->SetFileName(file.c_str());
  reader->Update();
  vtkImageData& image = *vtkImageData::SafeDownCast(reader->GetOutputAsDataSet());
  StoredGrid grid;
  std::copy_n(image.GetDimensions(), 3, grid.nodes.begin());
  image.GetSpacing(grid.spacing.data());
  image.GetOrigin(grid.origin.data());
  image.GetPoint(image.GetNumberOfPoints() - 1, grid.far_corner.data());
  for (const bool nodal : {false, true}) {
    vtkDataSetAttributes& data = *image.GetAttributes(nodal ? vtkDataObject::POINT : vtkDataObject::CELL);
    for (int i = 0; i < data.GetNumberOfArrays(); ++i)
      grid.arrays[data.GetArrayName(i)] = copy_of(*data.GetArray(i), nodal);
  }
  for (vtkDataArray* array : {image.GetCellData()->GetScalars(), image.GetPointData()->GetVectors(),
                              image.GetCellData()->GetTensors()}) {
    grid.active.emplace_back(array != nullptr ? array->GetName() : "");
  }
  for (vtkIdType cell = 0; cell < image.GetNumberOfCells(); ++cell)
    grid.visible.push_back(image.IsCellVisible(cell) != 0);
  return grid;
}

std::array<double, 6> read_vtm_bounds(const std::filesystem::path& file) {
  const vtkNew<vtkXMLMultiBlockDataReader> reader;
  reader->SetFileName(file.c_str());
  reader->Update();
  std::array<double, 6> bounds{};
  reader->GetOutput()->GetBounds(bounds.data());
  return bounds;
}

StoredArray read_result_array(const std::filesystem::path& file, const std::string& dataset) {
  const Held root(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  const Held data(H5Dopen2(root.id(), dataset.c_str(), H5P_DEFAULT));
  const Held space(H5Dget_space(data.id()));
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Sget_simple_extent_dims(space.id(), extents.data(), nullptr);
  StoredArray array{.values = std::vector<double>(H5Sget_simple_extent_npoints(space.id())),
                    .value_bytes = static_cast<int>(H5Tget_size(Held(H5Dget_type(data.id())).id())),
                    .extents = {extents.begin(), extents.begin() + rank},
                    .compressed = H5Pget_nfilters(Held(H5Dget_create_plist(data.id())).id()) > 0};
  EXPECT_GE(H5Dread(data.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.values.data()), 0);
  return array;
}

std::string read_result_text(const std::filesystem::path& file, const std::string& dataset) {
  const Held root(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  const Held data(H5Dopen2(root.id(), dataset.c_str(), H5P_DEFAULT));
  char* characters = nullptr;
  EXPECT_GE(H5Dread(data.id(), Held(H5Dget_type(data.id())).id(), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                    static_cast<void*>(&characters)),
            0);
  const std::unique_ptr<char, herr_t (*)(void*)> owner(characters, H5free_memory);
  return characters != nullptr ? characters : "";
}

std::vector<CsvRow> read_csv(const std::filesystem::path& file) {
  std::vector<std::vector<std::string>> lines{{""}};
  std::ifstream stream(file);
  bool quoted = false;
  for (char letter = 0; stream.get(letter);) {
    if (letter == '"' && !(quoted && stream.peek() == '"' && stream.get(letter))) {
      quoted = !quoted;
    } else if (letter == ',' && !quoted) {
      lines.back().emplace_back();
    } else if (letter == '\n' && !quoted) {
      lines.push_back({""});
    } else {
      lines.back().back() += letter;
    }
  }
  std::vector<CsvRow> rows;
  for (std::size_t line = 1; line + 1 < lines.size(); ++line) {
    if (lines[line].size() != lines[0].size())
      throw std::runtime_error("a row has too few or too many cells");
    CsvRow& row = rows.emplace_back();
    for (std::size_t k = 0; k < lines[0].size(); ++k) row[lines[0][k]] = lines[line][k];
  }
  return rows;
}

}  // namespace feconv
