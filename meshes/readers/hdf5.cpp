// HDF5: one dataset is the image, and others may give orientations.
#include <hdf5.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "meshes/readers/format.hpp"
#include "meshes/readers/hdf5_file.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/readers/voxel_buffer.hpp"

namespace feconv {
namespace {

std::string rooted(const std::string& name) {
  return name.empty() || name.starts_with('/') ? name : "/" + name;
}

struct H5Array {
  std::string path;
  std::vector<Index> shape;
};

/// Every dataset of numbers, however deep in groups. A soft or external link is followed only if it is
/// `named`.
std::vector<H5Array> list_h5_arrays(const H5Handle& file, const std::string& named) {
  std::vector<std::string> paths;
  const auto note = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* list) {
    if (link->type == H5L_TYPE_HARD)
      static_cast<std::vector<std::string>*>(list)->push_back(fmt::format("/{}", name));
    return 0;
  };
  h5_checked(H5Lvisit(file.id(), H5_INDEX_NAME, H5_ITER_INC, note, &paths));
  if (!named.empty() && std::ranges::count(paths, rooted(named)) == 0 &&
      H5Oexists_by_name(file.id(), named.c_str(), H5P_DEFAULT) > 0) {
    paths.push_back(rooted(named));
  }
  std::vector<H5Array> arrays;
  for (const std::string& path : paths) {
    allow_time_for(1e3);
    const H5Handle object(H5Oopen(file.id(), path.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object.id()) != H5I_DATASET) continue;
    const H5T_class_t kind = H5Tget_class(H5Handle(H5Dget_type(object.id())).id());
    if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM) continue;
    arrays.push_back({path, h5_shape(H5Handle(H5Dget_space(object.id())))});
  }
  return arrays;
}

/// `name` may be a whole path, or its end if only one path ends so.
std::string choose_h5_path(const std::vector<std::string>& paths, const std::string& name,
                           std::string_view kind) {
  std::vector<std::string> matches;
  for (const std::string& path : paths) {
    if (path == rooted(name)) return path;
    if (path.ends_with(rooted(name))) matches.push_back(path);
  }
  if (matches.empty()) return paths[choose_dataset(paths, name, kind)];
  return matches[choose_dataset(matches, "", kind)];
}

std::string choose_h5_image(const std::vector<H5Array>& arrays, const std::string& name) {
  // Beside a volume, an array of two axes is a table, and is taken for a slice only if it is named.
  const auto is_volume = [](const H5Array& array) {
    return array.shape.size() >= 3 && size_of_array(array.shape);
  };
  const bool volumes_only = name.empty() && std::ranges::any_of(arrays, is_volume);
  std::vector<std::string> images;
  std::vector<std::string> all;
  for (const H5Array& array : arrays) {
    if (volumes_only ? is_volume(array) : size_of_array(array.shape).has_value())
      images.push_back(array.path);
    all.push_back(fmt::format("{} ({} axes)", array.path, array.shape.size()));
  }
  if (images.empty()) refuse("it has no dataset of numbers with three axes. It holds: {}.", listing(all));
  return choose_h5_path(images, name, "image dataset");
}

/// FANS records the order of the axes in an attribute.
AxisOrder recorded_order(const H5Handle& dataset) {
  if (h5_checked(H5Aexists(dataset.id(), "permute_order")) == 0) return AxisOrder::zyx;
  const H5Handle attribute(H5Aopen(dataset.id(), "permute_order", H5P_DEFAULT));
  const H5Handle type(H5Aget_type(attribute.id()));
  std::string order;
  if (H5Tget_class(type.id()) == H5T_STRING &&
      H5Sget_simple_extent_npoints(H5Handle(H5Aget_space(attribute.id())).id()) == 1) {
    if (h5_checked(H5Tis_variable_str(type.id())) > 0) {
      char* text = nullptr;
      h5_checked(H5Aread(attribute.id(), type.id(), static_cast<void*>(&text)));
      if (text != nullptr) order = text;
      H5free_memory(text);
    } else {
      order.resize(H5Tget_size(type.id()));
      h5_checked(H5Aread(attribute.id(), type.id(), order.data()));
    }
  }
  order = lower_case(order.substr(0, order.find('\0')));
  if (order == "zyx") return AxisOrder::zyx;
  if (order == "xyz") return AxisOrder::xyz;
  refuse("its permute_order attribute is '{}', not zyx or xyz. Give mesh.order.", order);
}

/// Which axis of a dataset is z. A lone slice may have none, and the result is then negative.
Index h5_layer_axis(const std::vector<Index>& shape, AxisOrder order) {
  Index axes = std::ssize(shape);
  while (axes > 3 && shape[axes - 1] == 1) --axes;
  return axes - (order == AxisOrder::xyz ? 1 : 3);
}

void read_h5_layers(const H5Handle& dataset, hid_t type, Index axis, const Slab& layers, void* room) {
  const H5Handle space(H5Dget_space(dataset.id()));
  const std::vector<Index> shape = h5_shape(space);
  std::vector<hsize_t> start(shape.size());
  std::vector<hsize_t> count(shape.begin(), shape.end());
  if (axis >= 0) {
    start[axis] = layers.begin;
    count[axis] = layers.layers();
  }
  h5_checked(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  const H5Handle packed(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
  h5_checked(H5Dread(dataset.id(), type, packed.id(), space.id(), H5P_DEFAULT, room));
}

/// HDF5 converts to this from any width, precision and byte order.
VoxelType h5_voxel_type(const H5Handle& dataset) {
  // h5py stores booleans as an enumeration over bytes.
  const H5Handle type(H5Dget_type(dataset.id()));
  const H5Handle number(H5Tget_class(type.id()) == H5T_ENUM ? H5Tget_super(type.id()) : H5Tcopy(type.id()));
  const auto bytes = static_cast<Index>(std::bit_ceil(H5Tget_size(number.id())));
  if (H5Tget_class(number.id()) == H5T_FLOAT) return bytes <= 4 ? VoxelType::float32 : VoxelType::float64;
  return voxel_type(H5Tget_sign(number.id()) == H5T_SGN_NONE ? 'u' : 'i', bytes);
}

hid_t h5_native_type(VoxelType type) {
  const Index bytes = bytes_per_voxel(type);
  if (name_of(type)[0] == 'f') return bytes == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  const std::array with_sign{H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64};
  const std::array without{H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64};
  return (name_of(type)[0] == 'i' ? with_sign : without).at(std::countr_zero(static_cast<unsigned>(bytes)));
}

/// An array with three or four numbers for each voxel or, failing that, a table with them for each label.
/// DREAM.3D has both, often under one name.
const H5Array& choose_h5_orientations(const std::vector<H5Array>& arrays, const std::string& name,
                                      const Index3& size) {
  std::vector<std::string> of_voxels;
  std::vector<std::string> all;
  for (const H5Array& array : arrays) {
    if (array.shape.empty() || (array.shape.back() != 3 && array.shape.back() != 4)) continue;
    const bool fits = array.shape == std::vector<Index>{size[2], size[1], size[0], array.shape.back()};
    if (fits && array.path.ends_with(rooted(name))) of_voxels.push_back(array.path);
    if (fits || array.shape.size() == 2) all.push_back(array.path);
  }
  const std::string path =
      choose_h5_path(of_voxels.empty() ? all : of_voxels, name, "dataset with a direction for each voxel");
  return *std::ranges::find(arrays, path, &H5Array::path);
}

/// A voxel whose value is no row of the table gets NaN.
std::vector<float> look_up_labels(const VoxelValues& labels, const std::vector<float>& table, Index width) {
  const auto look_up = [&](const auto& values) {
    std::vector<float> found(values.size() * width, NAN);
    for (Index voxel = 0; voxel < std::ssize(values); ++voxel) {
      const double row = values[voxel];
      if (row >= 0 && row * static_cast<double>(width) < static_cast<double>(table.size()) &&
          row == std::floor(row))
        std::copy_n(&table[width * static_cast<Index>(row)], width, &found[width * voxel]);
    }
    return found;
  };
  return std::visit(look_up, labels);
}

/// `part` has the image's values.
std::vector<float> read_h5_orientations(const H5Handle& file, const H5Array& array, const ImagePart& part,
                                        AxisOrder order, double memory) {
  const H5Handle dataset(H5Dopen2(file.id(), array.path.c_str(), H5P_DEFAULT));
  const Index width = array.shape.back();
  const Index3& own = part.image.size;
  const bool is_table = array.shape.size() == 2;
  const Index rows = is_table ? array.shape[0] : product(own);
  const auto row_bytes = static_cast<double>(width * sizeof(float));
  require_image_bytes(row_bytes * (static_cast<double>(rows) + static_cast<double>(product(own))), own,
                      memory);
  allow_time_for(row_bytes * static_cast<double>(product(part.whole_size)));
  std::vector<float> numbers(width * rows);
  const Index layer_axis = order == AxisOrder::xyz ? 2 : 0;
  read_h5_layers(dataset, H5T_NATIVE_FLOAT, is_table ? -1 : layer_axis, part.layers, numbers.data());
  if (is_table) return look_up_labels(part.image.values, numbers, width);
  if (order == AxisOrder::zyx) return numbers;
  Image stored{.size = {own[2], own[1], own[0]}};
  stored.directions[""] = std::move(numbers);
  return std::move(swap_x_and_z(std::move(stored)).directions[""]);
}

ImagePart read_hdf5(const MeshSource& source, const Portion& portion) {
  const H5Handle file = open_h5_file(source.file);
  const std::vector<H5Array> arrays = list_h5_arrays(file, source.dataset);
  const std::string path = choose_h5_image(arrays, source.dataset);
  const H5Handle dataset(H5Dopen2(file.id(), path.c_str(), H5P_DEFAULT));
  const AxisOrder order = source.order ? *source.order : recorded_order(dataset);

  const std::vector<Index> shape = h5_shape(H5Handle(H5Dget_space(dataset.id())));
  const VoxelLayout layout{
      .size = size_of_array(shape).value_or(Index3{}), .type = h5_voxel_type(dataset), .order = order};
  std::vector<std::string> warnings = check_h5_storage(dataset, source.file, layout.size);
  VoxelBuffer buffer(layout, portion);
  read_h5_layers(dataset, h5_native_type(layout.type), h5_layer_axis(shape, order), buffer.layers(),
                 buffer.bytes().data());
  ImagePart part = std::move(buffer).finish();
  for (const std::string& name : source.directions) {
    const H5Array& array = choose_h5_orientations(arrays, name, layout.size);
    part.image.directions[name] = read_h5_orientations(file, array, part, order, portion.memory);
  }
  part.warnings = std::move(warnings);
  place_h5_image(part, file, path);
  return part;
}

}  // namespace

extern const Format hdf5_format{.name = "an HDF5 file",
                                .extensions = ".h5 .hdf5 .hdf .he5 .nxs .dream3d ",
                                .read = read_hdf5,
                                .takes_order = true,
                                .takes_dataset = true,
                                .isolated = true};

}  // namespace feconv
