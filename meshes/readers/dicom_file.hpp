// One DICOM file, through GDCM. A classic file is one frame, and an enhanced one has many.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "meshes/readers/image_part.hpp"

namespace feconv {

/// A list of numbers is empty where the file lacks it.
struct DicomFrame {
  std::filesystem::path file;
  /// Its place in the file, from 0, and the file's count of frames.
  Index number = 0;
  Index count = 1;
  /// The first pixel's centre.
  std::vector<double> position{};
  /// The directions of a row and of a column.
  std::vector<double> orientation{};
  /// Between rows, then between columns.
  std::vector<double> pixel_spacing{};
  /// For frames without a position: how far along the stack it lies, its number in the series, and the
  /// distance to the next.
  std::optional<double> location{};
  std::optional<double> instance{};
  std::optional<double> distance{};
  Scaling scaling{};

  [[nodiscard]] std::string name() const;
};

struct DicomHeader {
  std::string series_id{};
  std::string series_number{};
  /// None if the file is no image.
  std::vector<DicomFrame> frames{};
};

DicomHeader read_dicom_header(const std::filesystem::path& file);

/// Those layers of the file's frames. A modality's lookup table is applied, but no scaling.
ImagePart read_dicom_pixels(const std::filesystem::path& file, const Portion& portion);

}  // namespace feconv
