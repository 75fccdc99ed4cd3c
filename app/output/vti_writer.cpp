#include "app/output/vti_writer.hpp"

#include <vtkAOSDataArrayTemplate.h>
#include <vtkCallbackCommand.h>
#include <vtkCellData.h>
#include <vtkErrorCode.h>
#include <vtkExecutive.h>
#include <vtkImageData.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>
#include <vtkXMLImageDataWriter.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "app/output/result_folder.hpp"
#include "app/version.hpp"

namespace feconv {
namespace {

constexpr std::array vector_components{"X", "Y", "Z"};
constexpr std::array tensor_components{"XX", "YY", "ZZ", "XY", "YZ", "XZ"};

/// Adds two details to the header that VTK writes.
class ResultGridWriter : public vtkXMLImageDataWriter {
 public:
  static ResultGridWriter* New() { VTK_STANDARD_NEW_BODY(ResultGridWriter); }

 protected:
  void WriteFileAttributes() override {
    vtkXMLImageDataWriter::WriteFileAttributes();
    WriteStringAttribute("generator", generator_name);
  }

  /// ParaView 5.11 with expat 2.6 or later, as in Ubuntu 24.04, reads appended data only if one of
  /// its 4096-byte reads ends 2 to 8 bytes after "<AppendedData". Spaces put the tag there.
  void WriteAppendedPiece(int index, vtkIndent indent) override {
    constexpr std::streamoff read_bytes = 4096;
    constexpr std::string_view up_to_boundary = "    </Piece>\n  </ImageData>\n  <AppendedData enco";
    vtkXMLImageDataWriter::WriteAppendedPiece(index, indent);
    const std::streamoff end = std::streamoff{Stream->tellp()} + std::ssize(up_to_boundary);
    *Stream << std::string(static_cast<std::size_t>(read_bytes - end % read_bytes), ' ');
  }
};

/// An array on memory that VTK neither copies nor frees.
template <typename T>
vtkSmartPointer<vtkDataArray> borrowed_array(const char* name, const T* values, Index tuples,
                                             int components) {
  auto array = vtkSmartPointer<vtkAOSDataArrayTemplate<T>>::New();
  array->SetName(name);
  array->SetNumberOfComponents(components);
  array->SetArray(const_cast<T*>(values), tuples * components, /*save=*/1);
  for (int c = 0; components > 1 && c < components; ++c) {
    array->SetComponentName(c, components == 3 ? vector_components.at(c) : tensor_components.at(c));
  }
  return array;
}

/// From xx, yy, zz, yz, xz, xy to XX, YY, ZZ, XY, YZ, XZ.
template <typename T>
void reorder_tensors(std::shared_ptr<T[]>& tensors, Index count, T shear_factor) {
  const std::shared_ptr<T[]> result =
      tensors.use_count() == 1 ? tensors
                               : std::make_unique_for_overwrite<T[]>(static_cast<std::size_t>(6 * count));
#pragma omp parallel for
  for (Index i = 0; i < count; ++i) {
    const T* t = tensors.get() + 6 * i;
    const std::array<T, 6> ordered{
        t[0], t[1], t[2], shear_factor * t[5], shear_factor * t[3], shear_factor * t[4]};
    std::ranges::copy(ordered, result.get() + 6 * i);
  }
  tensors = result;
}

void add_field(vtkImageData& grid, Field& field) {
  const auto add = [&]<typename T>(std::shared_ptr<T[]>& values) {
    const Index count = product(field.size);
    if (field.components == 6) reorder_tensors<T>(values, count, field.name == "strain" ? 0.5 : 1);
    grid.GetAttributes(field.nodal ? vtkDataObject::POINT : vtkDataObject::CELL)
        ->AddArray(borrowed_array(field.name.c_str(), values.get(), count, field.components));
  };
  std::visit(add, field.values);
}

/// Empty if nothing is hidden.
std::vector<std::uint8_t> hidden_cells(const std::vector<std::uint8_t>& solid) {
  if (std::ranges::find(solid, 0) == solid.end()) return {};
  std::vector<std::uint8_t> ghosts(solid.size());
#pragma omp parallel for
  for (std::size_t i = 0; i < solid.size(); ++i)
    ghosts[i] = solid[i] != 0 ? 0 : vtkDataSetAttributes::HIDDENCELL;
  return ghosts;
}

/// What ParaView colours by, warps by and takes for the tensor when the file opens.
void choose_active_arrays(vtkImageData& grid) {
  vtkCellData& cells = *grid.GetCellData();
  cells.SetActiveScalars(cells.HasArray("von_mises") != 0 ? "von_mises" : "label");
  cells.SetActiveTensors(cells.HasArray("stress") != 0 ? "stress" : "strain");
  grid.GetPointData()->SetActiveVectors("displacement");
}

void save_grid(const std::filesystem::path& file, vtkImageData& grid) {
  const vtkNew<ResultGridWriter> writer;
  // With an observer, VTK prints nothing.
  const vtkNew<vtkCallbackCommand> silence;
  writer->AddObserver(vtkCommand::ErrorEvent, silence);
  writer->GetExecutive()->AddObserver(vtkCommand::ErrorEvent, silence);
  writer->SetFileName(file.c_str());
  writer->SetInputData(&grid);
  writer->SetDataModeToAppended();
  writer->EncodeAppendedDataOff();
  writer->SetCompressorTypeToNone();
  writer->SetHeaderTypeToUInt64();
  writer->SetBlockSize(std::size_t{3} << 20);
  errno = 0;
  if (writer->Write() == 0 || writer->GetErrorCode() != vtkErrorCode::NoError) fail_to_write(file, errno);
}

}  // namespace

void write_vti(const std::filesystem::path& file, const Image& image, CaseFields fields) {
  const Index voxels = product(image.size);
  const std::vector<std::uint8_t> ghosts = hidden_cells(*fields.solid);
  const vtkNew<vtkImageData> grid;
  const Index3 nodes = node_counts(image.size, {});
  grid->SetDimensions(static_cast<int>(nodes[0]), static_cast<int>(nodes[1]), static_cast<int>(nodes[2]));
  grid->SetSpacing(image.spacing.data());
  grid->SetOrigin(image.origin.data());

  vtkCellData& cells = *grid->GetCellData();
  std::visit([&](const auto& values) { cells.AddArray(borrowed_array("label", values.data(), voxels, 1)); },
             image.values);
  if (!ghosts.empty()) {
    cells.AddArray(borrowed_array(vtkDataSetAttributes::GhostArrayName(), ghosts.data(), voxels, 1));
  }
  for (Field& field : fields.fields) add_field(*grid, field);
  choose_active_arrays(*grid);
  save_grid(file, *grid);
}

}  // namespace feconv
