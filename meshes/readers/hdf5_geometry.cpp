// The geometry that programs store beside an HDF5 dataset.
#include <algorithm>

#include "meshes/readers/geometry.hpp"
#include "meshes/readers/hdf5_file.hpp"

namespace feconv {
namespace {

/// Three numbers, or one for all three. `read` fills an array of doubles.
template <class Read>
std::optional<Vector3> h5_triple(const H5Handle& space, const H5Handle& type, const Read& read) {
  const hssize_t count = H5Sget_simple_extent_npoints(space.id());
  const H5T_class_t kind = H5Tget_class(type.id());
  if ((count != 1 && count != 3) || (kind != H5T_FLOAT && kind != H5T_INTEGER)) return {};
  Vector3 numbers{};
  h5_checked(read(numbers.data()));
  if (count == 1) numbers.fill(numbers[0]);
  for (double& number : numbers) {
    if (H5Tget_size(type.id()) == sizeof(float)) number = as_decimal(static_cast<float>(number));
  }
  return numbers;
}

std::optional<Vector3> triple_in_attribute(const H5Handle& file, const std::string& path, const char* name) {
  if (H5Aexists_by_name(file.id(), path.c_str(), name, H5P_DEFAULT) <= 0) return {};
  const H5Handle attribute(H5Aopen_by_name(file.id(), path.c_str(), name, H5P_DEFAULT, H5P_DEFAULT));
  return h5_triple(H5Handle(H5Aget_space(attribute.id())), H5Handle(H5Aget_type(attribute.id())),
                   [&](double* room) { return H5Aread(attribute.id(), H5T_NATIVE_DOUBLE, room); });
}

std::optional<Vector3> triple_in_dataset(const H5Handle& file, const std::string& path) {
  // Asking below a group that is missing is an error, and means no.
  if (H5Oexists_by_name(file.id(), path.c_str(), H5P_DEFAULT) <= 0) return {};
  const H5Handle dataset(H5Oopen(file.id(), path.c_str(), H5P_DEFAULT));
  if (H5Iget_type(dataset.id()) != H5I_DATASET) return {};
  return h5_triple(H5Handle(H5Dget_space(dataset.id())), H5Handle(H5Dget_type(dataset.id())),
                   [&](double* room) {
                     return H5Dread(dataset.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, room);
                   });
}

/// DREAM.3D 6 keeps a group's geometry in a group within it, and DREAM3D-NX in its attributes.
std::optional<Vector3> dream3d_triple(const H5Handle& file, const std::string& group,
                                      const std::string& name) {
  const std::optional<Vector3> triple = triple_in_dataset(file, group + "_SIMPL_GEOMETRY/" + name);
  return triple ? triple : triple_in_attribute(file, group, ("_" + name).c_str());
}

}  // namespace

void place_h5_image(ImagePart& part, const H5Handle& file, const std::string& path) {
  if (std::optional<Vector3> zyx = triple_in_attribute(file, path, "element_size_um")) {
    std::ranges::reverse(*zyx);
    return set_spacing(part, *zyx, "um");
  }
  // From the dataset's group outwards.
  for (std::string group = path; group.size() > 1;) {
    group.resize(group.rfind('/', group.size() - 2) + 1);
    if (const auto parosol = triple_in_dataset(file, group + "Voxelsize")) return set_spacing(part, *parosol);
    if (const auto spacing = dream3d_triple(file, group, "SPACING")) {
      set_spacing(part, *spacing);
      if (const auto origin = dream3d_triple(file, group, "ORIGIN"))
        set_origin(part, *origin, Anchor::corner);
      return;
    }
  }
  for (const char* layout : {"/DataContainers/", "/DataStructure/", "/Image_Data/"}) {
    if (path.starts_with(layout)) set_spacing(part, {no_spacing});
  }
}

}  // namespace feconv
