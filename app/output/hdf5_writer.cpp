#include "app/output/hdf5_writer.hpp"

#include <hdf5.h>

#include <array>
#include <cerrno>
#include <vector>

#include "app/output/chunks.hpp"
#include "app/output/result_files.hpp"
#include "app/version.hpp"
#include "meshes/readers/hdf5_handle.hpp"

namespace feconv {
namespace {

/// Carries errno from a failed call to where the file's name is known.
struct Hdf5Failure : std::exception {
  int error = errno;
};

hid_t checked(hid_t status) {
  if (status < 0) throw Hdf5Failure();
  return status;
}

using Id = Hdf5Handle<checked>;

template <typename Work>
void with_file(const std::filesystem::path& path, bool create, const Work& work) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  errno = 0;
  try {
    Id file(create ? H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT)
                   : H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
    work(file.id());
    file.close();
  } catch (const Hdf5Failure& failure) {
    fail_to_write(path, failure.error);
  }
}

hid_t native_type(const SlabArray& array) {
  const std::size_t bytes = array.value_bytes;
  if (array.kind == NumberKind::floating) return bytes == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  const bool is_signed = array.kind == NumberKind::signed_integer;
  if (bytes == 1) return is_signed ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
  if (bytes == 2) return is_signed ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
  return is_signed ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
}

/// [z][y][x], and [component] if there are several. The array's name is its path.
void write_dataset(hid_t root, const SlabArray& array, const Partition& partition) {
  const Index3 size = array.size(partition.size);
  const int axes = array.components == 1 ? 3 : 4;
  std::array<hsize_t, 4> extents{static_cast<hsize_t>(size[2]), static_cast<hsize_t>(size[1]),
                                 static_cast<hsize_t>(size[0]), static_cast<hsize_t>(array.components)};
  const Id space(H5Screate_simple(axes, extents.data(), nullptr));
  extents[0] = planes_a_chunk(array, partition);
  const Id layout(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_chunk(layout.id(), axes, extents.data()));
  checked(H5Pset_shuffle(layout.id()));
  checked(H5Pset_deflate(layout.id(), 1));
  const Id link(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(link.id(), 1));
  Id stored(H5Dcreate2(root, array.name.c_str(), native_type(array), space.id(), link.id(), layout.id(),
                       H5P_DEFAULT));
  funnel_chunks(array, partition, [&](Index plane, std::span<const unsigned char> chunk) {
    const std::array<hsize_t, 4> corner{static_cast<hsize_t>(plane)};
    checked(H5Dwrite_chunk(stored.id(), H5P_DEFAULT, 0, corner.data(), chunk.size(), chunk.data()));
  });
  stored.close();
}

void add_datasets(const std::filesystem::path& file, const std::vector<SlabArray>& datasets,
                  const Partition& partition) {
  if (!partition.ranks.first()) {
    for (const SlabArray& dataset : datasets) funnel_chunks(dataset, partition, {});
    return;
  }
  with_file(file, false, [&](hid_t root) {
    for (const SlabArray& dataset : datasets) write_dataset(root, dataset, partition);
  });
}

void write_attribute(hid_t file, const char* name, hid_t type, const Id& space, const void* value) {
  const Id attribute(H5Acreate2(file, name, type, space.id(), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute.id(), type, value));
}

void make_text_type(const Id& type) {
  checked(H5Tset_size(type.id(), H5T_VARIABLE));
  checked(H5Tset_cset(type.id(), H5T_CSET_UTF8));
}

void write_root_attributes(hid_t root, const Image& image) {
  const Id text(H5Tcopy(H5T_C_S1));
  make_text_type(text);
  write_attribute(root, "feconv", text.id(), Id(H5Screate(H5S_SCALAR)),
                  static_cast<const void*>(&generator_name));
  const hsize_t three = 3;
  const Id triple(H5Screate_simple(1, &three, nullptr));
  write_attribute(root, "spacing", H5T_NATIVE_DOUBLE, triple, image.spacing.data());
  write_attribute(root, "origin", H5T_NATIVE_DOUBLE, triple, image.origin.data());
  const std::array<hsize_t, 2> square{3, 3};
  write_attribute(root, "direction", H5T_NATIVE_DOUBLE, Id(H5Screate_simple(2, square.data(), nullptr)),
                  image.direction.data());
  const char* const unit = image.unit.c_str();
  write_attribute(root, "unit", text.id(), Id(H5Screate(H5S_SCALAR)), static_cast<const void*>(&unit));
}

}  // namespace

void create_hdf5_result(const std::filesystem::path& file, const Image& image, const Partition& partition) {
  if (partition.ranks.first()) with_file(file, true, [&](hid_t root) { write_root_attributes(root, image); });
  add_datasets(file, image_arrays(image), partition);
}

void add_hdf5_case(const std::filesystem::path& file, const Partition& partition, const FieldStream& fields,
                   bool with_solid) {
  std::vector<SlabArray> datasets = field_arrays(fields);
  for (SlabArray& dataset : datasets) dataset.name = fields.outline.name + "/" + dataset.name;
  if (with_solid) datasets.push_back(slab_array("solid", *fields.outline.solid));
  add_datasets(file, datasets, partition);
}

void add_hdf5_summary(const std::filesystem::path& file, const std::string& summary) {
  with_file(file, false, [&](hid_t root) {
    const Id text(H5Tcopy(H5T_C_S1));
    make_text_type(text);
    const Id scalar(H5Screate(H5S_SCALAR));
    Id dataset(H5Dcreate2(root, "summary", text.id(), scalar.id(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    const char* characters = summary.c_str();
    checked(H5Dwrite(dataset.id(), text.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                     static_cast<const void*>(&characters)));
    dataset.close();
  });
}

bool is_hdf5_result(const std::filesystem::path& file) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  try {
    const Id root(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    return H5Aexists(root.id(), "feconv") > 0;
  } catch (const Hdf5Failure&) {
    return false;
  }
}

}  // namespace feconv
