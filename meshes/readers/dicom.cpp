// A DICOM series: the frames of one file or of a folder's files, stacked in the order of their positions.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "kernels/runtime/portable.hpp"
#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/dicom_file.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/slice_folder.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// DICOM files often have no extension.
bool is_dicom_file(const std::filesystem::path& path) {
  std::array<char, 132> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return std::string_view(&start[128], 4) == "DICM" || lower_case(path.extension().string()) == ".dcm";
}

/// A folder is a series if DICOM files outnumber the slices of other formats.
bool recognises_dicom(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return is_dicom_file(path);
  Index surplus = 0;
  for (const std::filesystem::path& file : visible_files(path)) {
    const Format* const format = format_by_extension(file);
    surplus += format != nullptr && format->slices ? -1 : static_cast<Index>(is_dicom_file(file));
  }
  return surplus > 0;
}

/// `mesh.dataset` is a series' number, or its UID where numbers repeat.
std::vector<DicomFrame> choose_dicom_series(const MeshSource& source) {
  std::vector<std::filesystem::path> files{source.file};
  if (std::filesystem::is_directory(source.file)) files = visible_files(source.file);
  std::map<std::string, std::vector<DicomHeader>> series;
  for (const std::filesystem::path& file : files) {
    if (file != source.file && !is_dicom_file(file)) continue;
    const auto read = [&] { return read_dicom_header(file); };
    DicomHeader header = file == source.file ? read() : naming_the_file(file.filename(), read);
    if (!header.frames.empty()) series[header.series_id].push_back(std::move(header));
  }
  if (series.empty()) refuse("it holds no DICOM image. Name the folder that holds the slices themselves.");
  std::vector<std::string> found;
  std::vector<DicomFrame> frames;
  int matches = 0;
  for (const auto& [id, headers] : series) {
    const std::string& number = headers[0].series_number;
    found.push_back(fmt::format("{} ({} files, UID {})", number, headers.size(), id));
    if (!source.dataset.empty() && source.dataset != number && source.dataset != id) continue;
    ++matches;
    for (const DicomHeader& header : headers)
      frames.insert(frames.end(), header.frames.begin(), header.frames.end());
  }
  if (matches == 1) return frames;
  refuse("it holds the series {}. Name one with mesh.dataset, by its number or UID.", listing(found));
}

void require_frames_alike(const std::vector<DicomFrame>& frames) {
  const auto nearly_equal = [](const std::vector<double>& a, const std::vector<double>& b) {
    return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) <= 1e-4; });
  };
  for (const DicomFrame& frame : frames) {
    if (nearly_equal(frame.orientation, frames[0].orientation) &&
        nearly_equal(frame.pixel_spacing, frames[0].pixel_spacing))
      continue;
    refuse("{} and {} differ in orientation or pixel spacing. Remove what is not a slice of the volume.",
           frames[0].name(), frame.name());
  }
}

/// Along a row, along a column, and the normal.
AxisVectors frame_axes(const DicomFrame& frame) {
  const std::vector<double>& o = frame.orientation;
  if (o.empty()) return upright;
  const Vector3 row{o[0], o[1], o[2]};
  const Vector3 column{o[3], o[4], o[5]};
  return {row, column, cross(row, column)};
}

double position_along(const DicomFrame& frame, const Vector3& axis) {
  return std::inner_product(axis.begin(), axis.end(), frame.position.begin(), 0.0) /
         std::hypot(axis[0], axis[1], axis[2]);
}

/// Heights are rounded text, so their `steps` differ by a unit of the last place. The step that was meant is
/// the roundest one near their least-squares line that fits them to within that unit.
double fitted_step(const std::vector<double>& heights, const std::vector<double>& steps) {
  const auto count = static_cast<double>(heights.size());
  double slope = 0;
  for (std::size_t i = 0; i < heights.size(); ++i)
    slope += (static_cast<double>(i) - (count - 1) / 2) * (heights[i] - heights[0]) * 12 /
             (count * (count * count - 1));
  const auto spread = [&](double step) {
    std::vector<double> misfits = heights;
    for (std::size_t i = 0; i < misfits.size(); ++i) misfits[i] -= static_cast<double>(i) * step;
    return std::ranges::max(misfits) - std::ranges::min(misfits);
  };
  const double unit = std::ranges::max(steps) - std::ranges::min(steps);
  const double allowed = std::max(unit, spread(slope)) + 1e-6 * slope;
  // The grids are 1, 0.5, 0.1, 0.05 and so on.
  double grid = std::pow(10, std::floor(std::log10(slope)));
  for (int turn = 0; turn < 20 && slope > 0; grid /= ++turn % 2 == 1 ? 2 : 5) {
    const double round = to_digits(std::round(slope / grid) * grid, 12);
    if (spread(round) <= allowed) return round;
  }
  return slope;
}

/// Sorts the frames by their heights, which must go up evenly. Returns the step. One file's frames keep their
/// order if it is the opposite one, and the step is then negative.
double sort_by_height(std::vector<DicomFrame>& frames,
                      const std::function<double(const DicomFrame&)>& height) {
  std::ranges::stable_sort(frames, {}, height);
  std::vector<double> heights(frames.size());
  std::ranges::transform(frames, heights.begin(), height);
  std::vector<double> steps;
  for (std::size_t i = 1; i < frames.size(); ++i) steps.push_back(heights[i] - heights[i - 1]);
  std::vector<double> sorted = steps;
  std::ranges::sort(sorted);
  const double usual = sorted[(sorted.size() - 1) / 2];
  const auto worst = std::ranges::max_element(steps, {}, [&](double one) { return std::abs(one - usual); });
  // A missing slice doubles a step and a repeated one leaves none, which rounding comes nowhere near.
  if (!(std::abs(*worst - usual) < 0.1 * usual)) {
    const auto i = worst - steps.begin();
    refuse(
        "there is a gap or a repeat in the series: {} and {} are {:.4g} apart, and the usual step is {:.4g}. "
        "Restore the missing slices, keep one time or segment alone, or resample the series.",
        frames[i].name(), frames[i + 1].name(), *worst, usual);
  }
  const double step = fitted_step(heights, steps);
  if (frames.front().file != frames.back().file || frames.front().number < frames.back().number) return step;
  std::ranges::reverse(frames);
  return -step;
}

void require_straight_stack(const std::vector<DicomFrame>& frames, double step) {
  const AxisVectors axes = frame_axes(frames[0]);
  const double pixel = frames[0].pixel_spacing.empty() ? 0 : frames[0].pixel_spacing[0];
  const double most_shift = std::max(0.2 * pixel, 1e-3 * std::abs(step) * static_cast<double>(frames.size()));
  for (const DicomFrame& frame : frames) {
    const auto shift = [&](int k) {
      return position_along(frame, axes[k]) - position_along(frames[0], axes[k]);
    };
    if (std::hypot(shift(0), shift(1)) <= most_shift) continue;
    refuse(
        "its grid is sheared: its slices are shifted against each other, as by a tilted gantry. Resample the "
        "series.");
  }
}

/// Orders the frames by the best that they all give, and returns the distance from each to the next.
double stack_frames(std::vector<DicomFrame>& frames) {
  const double stated = frames[0].distance.value_or(0) != 0 ? frames[0].distance.value_or(0) : no_spacing;
  if (frames.size() == 1) return std::abs(stated);
  const auto all_have = [&](auto has) { return std::ranges::all_of(frames, has); };
  if (all_have([](const DicomFrame& frame) { return !frame.position.empty(); })) {
    const Vector3 normal = frame_axes(frames[0])[2];
    const double step =
        sort_by_height(frames, [&](const DicomFrame& frame) { return position_along(frame, normal); });
    require_straight_stack(frames, step);
    return step;
  }
  if (all_have([](const DicomFrame& frame) { return frame.location.has_value(); }))
    return sort_by_height(frames, [](const DicomFrame& frame) { return frame.location.value_or(0); });
  if (frames[0].count == std::ssize(frames)) return stated;
  if (!all_have([](const DicomFrame& frame) { return frame.instance.has_value(); })) {
    refuse(
        "its slices give neither their positions nor their numbers, so they cannot be ordered. Convert the "
        "series to another format.");
  }
  return std::abs(stated) *
         sort_by_height(frames, [](const DicomFrame& frame) { return frame.instance.value_or(0); });
}

ImagePart read_frames(const std::vector<DicomFrame>& frames, const Portion& portion) {
  if (frames[0].count == std::ssize(frames) && std::ranges::is_sorted(frames, {}, &DicomFrame::number)) {
    ImagePart part = read_dicom_pixels(frames[0].file, portion);
    if (part.whole_size[2] != frames[0].count) refuse_damaged("it does not hold the frames that it counts");
    return part;
  }
  std::vector<std::string> names(frames.size());
  std::ranges::transform(frames, names.begin(), &DicomFrame::name);
  // The reader process has one thread, so a file's frames can wait here for their turn.
  std::filesystem::path decoded_file;
  Image decoded;
  return stack_slices(names, portion, [&](Index z) {
    const DicomFrame& frame = frames[z];
    if (frame.file != decoded_file) decoded = read_dicom_pixels(frame.file, {.memory = portion.memory}).image;
    decoded_file = frame.file;
    if (decoded.size[2] != frame.count) refuse_damaged("it does not hold the frames that it counts");
    const VoxelLayout layout{{decoded.size[0], decoded.size[1], 1}, type_of(decoded.values)};
    return copy_layers(bytes_of(decoded.values).data() + frame.number * layout.bytes(), layout, {});
  });
}

ImagePart read_dicom(const MeshSource& source, const Portion& portion) {
  std::vector<DicomFrame> frames = choose_dicom_series(source);
  require_frames_alike(frames);
  const double step = stack_frames(frames);
  ImagePart part = read_frames(frames, portion);
  part.scalings.clear();
  for (Index z = part.layers.begin; z < part.layers.end; ++z) part.scalings.push_back(frames[z].scaling);

  const DicomFrame& first = frames[0];
  const auto pixel = first.pixel_spacing.empty() ? std::vector<double>(2, no_spacing) : first.pixel_spacing;
  set_spacing(part, {pixel[1], pixel[0], step}, "mm");
  set_direction(part, frame_axes(first));
  part.placement = {.anchor = Anchor::centre, .anatomy = Anatomy::lps};
  if (!first.position.empty())
    set_origin(part, {first.position[0], first.position[1], first.position[2]}, Anchor::centre);
  return part;
}

}  // namespace

extern const Format dicom_format{.name = "a DICOM series",
                                 .extensions = ".dcm .ima ",
                                 .read = read_dicom,
                                 .recognises = recognises_dicom,
                                 .takes_dataset = true,
                                 .isolated = true};

}  // namespace feconv
