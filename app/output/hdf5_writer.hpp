// results.h5: every field and the summary in one file, chunked and compressed.
#pragma once

#include <filesystem>
#include <string>

#include "meshes/image.hpp"
#include "meshes/voxels/partition.hpp"
#include "solver/fields.hpp"

namespace feconv {

/// Each function opens and closes the file, and throws ResourceError if it cannot be written. Only the first
/// rank touches the file, but these two are collective: every rank passes its slab.
void create_hdf5_result(const std::filesystem::path& file, const Image& image, const Partition& partition);
void add_hdf5_case(const std::filesystem::path& file, const Partition& partition, const FieldStream& fields,
                   bool with_solid);

void add_hdf5_summary(const std::filesystem::path& file, const std::string& summary);

/// Whether create_hdf5_result made this file.
bool is_hdf5_result(const std::filesystem::path& file);

}  // namespace feconv
