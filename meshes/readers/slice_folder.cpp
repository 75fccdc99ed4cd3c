#include "meshes/readers/slice_folder.hpp"

#include <algorithm>
#include <map>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/first_failure.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

/// Up to so many files beside a longer series are previews, not a series of their own.
constexpr std::size_t most_previews = 3;

struct SliceFile {
  std::filesystem::path path;
  /// Each run of digits in the name.
  std::vector<double> numbers{};

  [[nodiscard]] std::string name() const { return path.filename().string(); }
};

/// Files of one format whose names differ only in their numbers.
struct SliceSeries {
  const Format* format = nullptr;
  std::vector<SliceFile> files{};
  /// From the number of one file to that of the next.
  double step = 1;
  /// Images beside it, such as a scanner's previews.
  std::vector<std::string> strays{};
};

/// The name with # for each number, which goes into `file.numbers`.
std::string name_pattern(SliceFile& file) {
  std::string pattern;
  bool in_number = false;
  for (const char letter : lower_case(file.path.stem().string())) {
    const bool digit = letter >= '0' && letter <= '9';
    if (digit && !in_number) file.numbers.push_back(0);
    if (digit) file.numbers.back() = 10 * file.numbers.back() + (letter - '0');
    if (!digit || !in_number) pattern += digit ? '#' : letter;
    in_number = digit;
  }
  return fmt::format("{}/{}", pattern, file.numbers.size());
}

struct Numbering {
  /// The least difference between two numbers.
  double step = 1;
  /// What keeps them from counting up in such steps.
  std::string fault{};
};

/// Sorts by one of the numbers in the names.
Numbering sort_by_counter(std::vector<SliceFile>& files, std::size_t counter) {
  const auto step_to = [&](std::size_t i) {
    return files[i].numbers[counter] - files[i - 1].numbers[counter];
  };
  std::ranges::sort(files, {},
                    [&](const SliceFile& file) { return std::tie(file.numbers[counter], file.path); });
  double step = step_to(1);
  for (std::size_t i = 1; i < files.size(); ++i) step = std::min(step, step_to(i));
  for (std::size_t i = 1; i < files.size(); ++i) {
    const SliceFile& before = files[i - 1];
    if (step_to(i) == 0)
      return {step,
              fmt::format("{} and {} have the same number. Remove one.", before.name(), files[i].name())};
    if (step == 0 || step_to(i) == step) continue;
    return {step,
            fmt::format("there is a gap in the numbering: after {} comes {}, where slice {} should. Restore "
                        "the missing slices, or move those of other scans away.",
                        before.name(), files[i].name(), before.numbers[counter] + step)};
  }
  return {step};
}

/// A name may hold other numbers than the slice's, such as a sample's or the time of day. The slice's is the
/// one that counts up evenly, in the smallest steps. Returns that step.
double sort_by_number(std::vector<SliceFile>& files) {
  if (files.size() == 1) return 1;
  std::optional<std::size_t> best;
  Numbering numbering{
      0, fmt::format("{} and {} have the same number. Remove one.", files[0].name(), files[1].name())};
  const auto rank = [](const Numbering& of) { return std::tuple(of.step == 0, of.step, !of.fault.empty()); };
  for (std::size_t counter = files[0].numbers.size(); counter-- > 0;) {
    const auto differs = [&](const SliceFile& file) {
      return file.numbers[counter] != files[0].numbers[counter];
    };
    if (std::ranges::none_of(files, differs)) continue;
    Numbering found = sort_by_counter(files, counter);
    if (best && rank(found) >= rank(numbering)) continue;
    best = counter;
    numbering = std::move(found);
  }
  if (!best || !numbering.fault.empty()) throw InputError(numbering.fault);
  return sort_by_counter(files, *best).step;
}

/// Empty unless the name is that of a picture in a format that this build does not read.
std::string_view unread_picture_format(const std::filesystem::path& file) {
  if (format_by_extension(file) != nullptr) return {};
  const std::string ending = lower_case(file.extension().string());
  for (const auto& [name, endings] :
       {std::pair{"JPEG 2000", ".jp2 .j2k .jpx"}, {"JPEG", ".jpg .jpeg"}, {"GIF", ".gif"}, {"BMP", ".bmp"}}) {
    if (std::ranges::count(split(endings, " "), ending) > 0) return name;
  }
  return {};
}

/// The previews of a scan that cannot be read must not pass for the scan.
void refuse_unread_series(const std::vector<std::string>& names, const std::string& prefix) {
  std::size_t count = 0;
  for (const std::string& name : names) {
    if (name.starts_with(prefix) && !unread_picture_format(name).empty() && ++count > most_previews)
      refuse_unread_pictures(name);
  }
}

SliceSeries find_slice_series(const MeshSource& source) {
  std::map<std::string, SliceSeries> groups;
  std::vector<std::string> names;
  std::size_t longest = 0;
  for (const std::filesystem::path& path : visible_files(source.file)) {
    SliceFile file{path};
    names.push_back(file.name());
    const Format* const format = format_by_extension(path);
    if (format == nullptr || !format->slices || !file.name().starts_with(source.dataset)) continue;
    SliceSeries& group = groups[name_pattern(file).append(format->name)];
    group.format = format;
    group.files.push_back(std::move(file));
    longest = std::max(longest, group.files.size());
  }
  if (longest <= most_previews) refuse_unread_series(names, source.dataset);
  SliceSeries chosen;
  std::vector<std::string> series;
  std::vector<std::string> strays;
  for (auto& [pattern, group] : groups) {
    if (groups.size() > 1 && group.files.size() <= (longest > most_previews ? most_previews : 1)) {
      for (const SliceFile& file : group.files) strays.push_back(file.name());
    } else {
      series.push_back(fmt::format("{} files like {}", group.files.size(), group.files[0].name()));
      chosen = std::move(group);
    }
  }
  if (series.empty()) {
    for (const std::string& name : names) refuse_unread_pictures(name);
    refuse(
        "the folder has no numbered slices{}, only: {}. Name the folder that holds the slices themselves, or "
        "one file.",
        source.dataset.empty() ? "" : " whose names start as mesh.dataset says", listing(names));
  }
  if (series.size() > 1)
    refuse("the folder holds several series: {}. Give mesh.dataset the start of one's names.",
           listing(series));
  chosen.step = sort_by_number(chosen.files);
  chosen.strays = std::move(strays);
  return chosen;
}

std::string describe_slice(const Image& slice) {
  return fmt::format("{} x {} pixels of {}", slice.size[0], slice.size[1], name_of(type_of(slice.values)));
}

/// In millimetres, from the log that Bruker's SkyScan software writes beside the slices that it reconstructs.
/// The log's name is theirs without the number; that of the projections is shorter.
std::optional<double> logged_pixel_size(const SliceFile& slice) {
  std::filesystem::path log;
  for (const std::filesystem::path& file : visible_files(slice.path.parent_path())) {
    if (lower_case(file.extension().string()) == ".log" && slice.name().starts_with(file.stem().string()) &&
        file.native().size() > log.native().size())
      log = file;
  }
  if (log.empty()) return {};
  const std::string text = file_head(log, 1 << 20);
  const auto section = text_after(text, "[Reconstruction]", "");
  std::string number(text_after(section.value_or(""), "\nPixel Size (um)=", "\r\n").value_or(""));
  std::ranges::replace(number, ',', '.');
  const std::optional<double> micrometres = parse_number(trimmed_text(number));
  return micrometres ? std::optional(to_digits(*micrometres / 1000, 13)) : std::nullopt;
}

ImagePart read_slice_folder(const MeshSource& source, const Portion& portion) {
  const SliceSeries series = find_slice_series(source);
  std::vector<std::string> names;
  for (const SliceFile& file : series.files) names.push_back(file.name());
  ImagePart part = stack_slices(names, portion, [&](Index z) {
    if (std::filesystem::is_empty(series.files[z].path))
      refuse("the file is empty. Copy or export it again.");
    return series.format->read({.file = series.files[z].path, .spacing = source.spacing}, {});
  });
  if (const std::optional<double> pixel = logged_pixel_size(series.files[0])) {
    set_spacing(part, {*pixel, *pixel, series.step * *pixel}, "mm");
  } else if (series.step > 1 && !source.spacing) {
    part.warnings.push_back(
        fmt::format("the slices' numbers go up in steps of {}, so they may lie further apart "
                    "than the spacing says. Give mesh.spacing to be sure.",
                    series.step));
  }
  if (!series.strays.empty()) {
    part.warnings.push_back(
        fmt::format("left out, as not part of the numbered series: {}.", listing(series.strays)));
  }
  return part;
}

}  // namespace

const Format& slice_folder_format(const MeshSource& source) {
  static constexpr Format direct{
      .name = "a folder of slices", .read = read_slice_folder, .takes_dataset = true};
  static constexpr Format isolated{
      .name = direct.name, .read = direct.read, .takes_dataset = true, .isolated = true};
  return find_slice_series(source).format->isolated ? isolated : direct;
}

void refuse_unread_pictures(const std::filesystem::path& file) {
  const std::string_view name = unread_picture_format(file);
  if (name.empty()) return;
  refuse("{} does not read the {} format ({}). Convert the slices to TIFF or PNG.",
         name == "BMP" ? "this build of feconv" : "feconv", name, lower_case(file.extension().string()));
}

ImagePart stack_slices(const std::vector<std::string>& names, const Portion& portion,
                       const std::function<ImagePart(Index)>& read) {
  const auto read_slice = [&](Index z) {
    // Opening a file costs as much as decoding a few kilobytes.
    allow_time_for(1e4);
    ImagePart slice = naming_the_file(names[z], [&] { return read(z); });
    if (slice.image.size[2] == 1) return slice;
    refuse("{} is a stack of {} slices itself. Name that file, not its folder.", names[z],
           slice.image.size[2]);
  };
  ImagePart part = read_slice(0);
  Image& stack = part.image;
  part.whole_size[2] = std::ssize(names);
  part.layers = portion.layers_of(part.whole_size);
  stack.size[2] = part.layers.layers();
  stack.values = allocate_values(type_of(stack.values), stack.size, portion.memory);
  part.scalings.assign(stack.size[2], {});
  FirstFailure failure;
#pragma omp parallel for schedule(dynamic)
  for (Index z = part.layers.begin; z < part.layers.end; ++z) {
    failure.attempt(z, [&] {
      ImagePart single = read_slice(z);
      Image& slice = single.image;
      if (!single.scalings.empty()) part.scalings[z - part.layers.begin] = single.scalings[0];
      if (describe_slice(slice) != describe_slice(stack)) {
        refuse("{} has {}, but {} has {}. All slices must be alike.", names[z], describe_slice(slice),
               names[0], describe_slice(stack));
      }
      const auto bytes = bytes_of(slice.values);
      std::ranges::copy(bytes, bytes_of(stack.values).begin() + (z - part.layers.begin) * std::ssize(bytes));
    });
  }
  failure.rethrow();
  return part;
}

}  // namespace feconv
