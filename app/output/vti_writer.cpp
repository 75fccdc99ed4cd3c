#include "app/output/vti_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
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
#include <bit>
#include <cerrno>

#include "app/output/result_files.hpp"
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

std::vector<std::uint8_t> hidden_cells(const std::vector<std::uint8_t>& solid) {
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

/// The first and last node along each axis.
std::array<int, 6> slab_extent(const Index3& size, const Slab& slab) {
  return {0,
          static_cast<int>(size[0]),
          0,
          static_cast<int>(size[1]),
          static_cast<int>(slab.begin),
          static_cast<int>(slab.end)};
}

/// Float32, UInt8 and so on.
std::string type_name(vtkDataArray& array) {
  const bool floating = array.GetDataType() == VTK_FLOAT || array.GetDataType() == VTK_DOUBLE;
  const char* integer = array.GetDataTypeMin() < 0 ? "Int" : "UInt";
  return fmt::format("{}{}", floating ? "Float" : integer, 8 * array.GetDataTypeSize());
}

/// The arrays that every piece has.
std::string declare_arrays(std::string_view tag, vtkDataSetAttributes& data) {
  std::string active;
  std::string arrays;
  for (int i = 0; i < data.GetNumberOfArrays(); ++i) {
    vtkDataArray& array = *data.GetArray(i);
    if (const int role = data.IsArrayAnAttribute(i); role >= 0) {
      active +=
          fmt::format(R"( {}="{}")", vtkDataSetAttributes::GetAttributeTypeAsString(role), array.GetName());
    }
    arrays += fmt::format(R"(      <PDataArray type="{}" Name="{}" NumberOfComponents="{}")",
                          type_name(array), array.GetName(), array.GetNumberOfComponents());
    for (int c = 0; array.HasAComponentName() && c < array.GetNumberOfComponents(); ++c) {
      arrays += fmt::format(R"( ComponentName{}="{}")", c, array.GetComponentName(c));
    }
    arrays += "/>\n";
  }
  return fmt::format("    <{0}{1}>\n{2}    </{0}>\n", tag, active, arrays);
}

/// The text of the .pvti. VTK's own writer of it would need VTK built on the same MPI.
std::string list_pieces(const std::string& name, vtkImageData& piece, const Partition& partition) {
  const Index3& size = partition.size;
  const Ranks& ranks = partition.ranks;
  std::string pieces;
  for (int rank = 0; rank < ranks.count(); ++rank) {
    pieces += fmt::format("    <Piece Extent=\"{}\" Source=\"{}\"/>\n",
                          fmt::join(slab_extent(size, ranks.slab_of(rank, size[2])), " "),
                          piece_file(name, rank, ranks.count()));
  }
  return fmt::format(
      R"(<?xml version="1.0"?>
<VTKFile type="PImageData" version="1.0" byte_order="{}Endian" header_type="UInt64" generator="{}">
  <PImageData WholeExtent="{}" GhostLevel="0" Origin="{}" Spacing="{}">
{}{}{}  </PImageData>
</VTKFile>
)",
      std::endian::native == std::endian::little ? "Little" : "Big", generator_name,
      fmt::join(slab_extent(size, {0, size[2]}), " "), fmt::join(std::span(piece.GetOrigin(), 3), " "),
      fmt::join(std::span(piece.GetSpacing(), 3), " "), declare_arrays("PPointData", *piece.GetPointData()),
      declare_arrays("PCellData", *piece.GetCellData()), pieces);
}

}  // namespace

std::vector<std::string> vtk_files(const std::string& name, int ranks) {
  if (ranks == 1) return {name + ".vti"};
  std::vector<std::string> files(ranks + 1, name + ".pvti");
  for (int rank = 0; rank < ranks; ++rank) files[rank] = piece_file(name, rank, ranks);
  return files;
}

void write_vtk(const std::filesystem::path& folder, const Image& image, const Partition& partition,
               CaseFields fields, bool has_void) {
  const Index voxels = product(image.size);
  const std::vector<std::uint8_t> ghosts =
      has_void ? hidden_cells(*fields.solid) : std::vector<std::uint8_t>();
  const vtkNew<vtkImageData> grid;
  grid->SetExtent(slab_extent(partition.size, partition.slab()).data());
  grid->SetSpacing(image.spacing.data());
  grid->SetOrigin(image.origin.data());

  vtkCellData& cells = *grid->GetCellData();
  std::visit([&](const auto& values) { cells.AddArray(borrowed_array("label", values.data(), voxels, 1)); },
             image.values);
  if (has_void) {
    cells.AddArray(borrowed_array(vtkDataSetAttributes::GhostArrayName(), ghosts.data(), voxels, 1));
  }
  for (Field& field : fields.fields) add_field(*grid, field);
  choose_active_arrays(*grid);

  const Ranks& ranks = partition.ranks;
  const std::vector<std::string> files = vtk_files(fields.name, ranks.count());
  save_grid(folder / files[ranks.rank()], *grid);
  if (!ranks.alone() && ranks.first()) {
    write_text_file(folder / files.back(), list_pieces(fields.name, *grid, partition));
  }
}

}  // namespace feconv
