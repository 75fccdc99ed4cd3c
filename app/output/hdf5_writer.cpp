#include "app/output/hdf5_writer.hpp"

#include <hdf5.h>
#include <omp.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "app/output/result_folder.hpp"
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

template <typename T>
hid_t native_type() {
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  if constexpr (sizeof(T) == 1) return std::is_signed_v<T> ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
  if constexpr (sizeof(T) == 2) return std::is_signed_v<T> ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
  return std::is_signed_v<T> ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
}

/// A dense array, cut into chunks of whole planes.
struct ChunkedArray {
  const unsigned char* bytes = nullptr;
  std::size_t total_bytes = 0;
  std::size_t chunk_bytes = 0;
  std::size_t value_bytes = 0;
};

struct Chunk {
  std::vector<unsigned char> shuffled;
  std::vector<unsigned char> packed;
  uLongf packed_bytes = 0;
  int status = Z_OK;
};

/// What HDF5's shuffle and deflate filters do. The last chunk is padded with zeros.
void pack_chunk(const ChunkedArray& array, std::size_t index, Chunk& chunk) {
  const std::size_t first = index * array.chunk_bytes;
  const std::size_t present = std::min(array.chunk_bytes, array.total_bytes - first) / array.value_bytes;
  const std::size_t values = array.chunk_bytes / array.value_bytes;
  for (std::size_t byte = 0; byte < array.value_bytes; ++byte) {
    const unsigned char* from = array.bytes + first + byte;
    unsigned char* to = chunk.shuffled.data() + byte * values;
    for (std::size_t i = 0; i < present; ++i) to[i] = from[i * array.value_bytes];
    std::fill(to + present, to + values, 0);
  }
  chunk.packed_bytes = chunk.packed.size();
  chunk.status = compress2(chunk.packed.data(), &chunk.packed_bytes, chunk.shuffled.data(), array.chunk_bytes,
                           Z_BEST_SPEED);
}

/// HDF5 would compress on one thread, which takes far longer than the solve.
void write_chunks(hid_t dataset, const ChunkedArray& array, hsize_t planes_a_chunk) {
  const std::size_t count = (array.total_bytes + array.chunk_bytes - 1) / array.chunk_bytes;
  std::vector<Chunk> batch(std::min<std::size_t>(count, omp_get_max_threads()),
                           {.shuffled = std::vector<unsigned char>(array.chunk_bytes),
                            .packed = std::vector<unsigned char>(compressBound(array.chunk_bytes))});
  for (std::size_t first = 0; first < count; first += batch.size()) {
    const std::size_t size = std::min(batch.size(), count - first);
#pragma omp parallel for
    for (std::size_t i = 0; i < size; ++i) pack_chunk(array, first + i, batch[i]);
    for (std::size_t i = 0; i < size; ++i) {
      if (batch[i].status != Z_OK) throw std::bad_alloc();
      const std::array<hsize_t, 4> corner{(first + i) * planes_a_chunk};
      checked(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner.data(), batch[i].packed_bytes,
                             batch[i].packed.data()));
    }
  }
}

/// [z][y][x], and [component] if there are several.
void write_array(hid_t group, const std::string& name, const void* values, hid_t type, const Index3& size,
                 int components) {
  constexpr std::size_t wanted_chunk_bytes = std::size_t{1} << 20;
  const int rank = components == 1 ? 3 : 4;
  std::array<hsize_t, 4> extents{static_cast<hsize_t>(size[2]), static_cast<hsize_t>(size[1]),
                                 static_cast<hsize_t>(size[0]), static_cast<hsize_t>(components)};
  const Id space(H5Screate_simple(rank, extents.data(), nullptr));
  const std::size_t value_bytes = H5Tget_size(type);
  const std::size_t plane_bytes = extents[1] * extents[2] * extents[3] * value_bytes;
  const std::size_t total_bytes = extents[0] * plane_bytes;
  extents[0] = std::clamp<hsize_t>(wanted_chunk_bytes / plane_bytes, 1, extents[0]);

  const Id layout(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_chunk(layout.id(), rank, extents.data()));
  checked(H5Pset_shuffle(layout.id()));
  checked(H5Pset_deflate(layout.id(), Z_BEST_SPEED));
  Id dataset(H5Dcreate2(group, name.c_str(), type, space.id(), H5P_DEFAULT, layout.id(), H5P_DEFAULT));
  write_chunks(dataset.id(),
               {.bytes = static_cast<const unsigned char*>(values),
                .total_bytes = total_bytes,
                .chunk_bytes = extents[0] * plane_bytes,
                .value_bytes = value_bytes},
               extents[0]);
  dataset.close();
}

void write_attribute(hid_t file, const char* name, hid_t type, const Id& space, const void* value) {
  const Id attribute(H5Acreate2(file, name, type, space.id(), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute.id(), type, value));
}

void make_text_type(const Id& type) {
  checked(H5Tset_size(type.id(), H5T_VARIABLE));
  checked(H5Tset_cset(type.id(), H5T_CSET_UTF8));
}

}  // namespace

void create_hdf5_result(const std::filesystem::path& file, const Image& image) {
  with_file(file, true, [&](hid_t root) {
    const Id text(H5Tcopy(H5T_C_S1));
    make_text_type(text);
    write_attribute(root, "feconv", text.id(), Id(H5Screate(H5S_SCALAR)),
                    static_cast<const void*>(&generator_name));
    const hsize_t three = 3;
    const Id triple(H5Screate_simple(1, &three, nullptr));
    write_attribute(root, "spacing", H5T_NATIVE_DOUBLE, triple, image.spacing.data());
    write_attribute(root, "origin", H5T_NATIVE_DOUBLE, triple, image.origin.data());
    std::visit(
        [&]<typename T>(const std::vector<T>& values) {
          write_array(root, "label", values.data(), native_type<T>(), image.size, 1);
        },
        image.values);
  });
}

void add_hdf5_case(const std::filesystem::path& file, const Image& image, const CaseFields& fields) {
  with_file(file, false, [&](hid_t root) {
    if (checked(H5Lexists(root, "solid", H5P_DEFAULT)) == 0) {
      write_array(root, "solid", fields.solid->data(), H5T_NATIVE_UINT8, image.size, 1);
    }
    const Id group(H5Gcreate2(root, fields.name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    for (const Field& field : fields.fields) {
      const auto write = [&]<typename T>(const std::shared_ptr<T[]>& values) {
        write_array(group.id(), field.name, values.get(), native_type<T>(), field.size, field.components);
      };
      std::visit(write, field.values);
    }
  });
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
