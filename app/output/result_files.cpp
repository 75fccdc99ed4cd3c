#include "app/output/result_files.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <map>

#include "app/output/hdf5_writer.hpp"
#include "app/output/volume_writer.hpp"
#include "kernels/errors.hpp"

namespace feconv {
namespace {

namespace fs = std::filesystem;

/// What follows the case in the name of a field's NIfTI or NRRD file.
bool is_volume_ending(const std::string& ending) {
  return std::ranges::any_of(field_kinds, [&](const FieldKind& kind) {
    const auto is_in = [&](VolumeFormat format) {
      return ending == fmt::format(".{}{}", kind.name, extension_of(format));
    };
    return is_in(VolumeFormat::nifti) || is_in(VolumeFormat::nrrd);
  });
}

bool lists_pieces(const std::string& name) {
  return name.ends_with(".pvti") || name.ends_with(".vtm") || name.ends_with(".pvd");
}

/// A load step's file under the name of its case.
std::string without_step(const std::string& name) {
  const std::size_t dot = name.find('.');
  return is_step_file(name) ? name.substr(0, dot) + name.substr(name.find('.', dot + 1)) : name;
}

/// What stands in double quotes, as the pieces of a .pvti do.
std::vector<std::string> quoted_words(const fs::path& file) {
  std::vector<std::string> words;
  std::ifstream stream(file);
  for (std::string between, word; std::getline(stream, between, '"') && std::getline(stream, word, '"');) {
    words.push_back(word);
  }
  return words;
}

}  // namespace

bool is_result_name(const std::string& name) {
  constexpr std::array cases{"solution", "load", "xx", "yy", "zz", "yz", "xz", "xy", "x", "y", "z"};
  constexpr std::array own{summary_file, report_file, hdf5_file, slices_file, curve_file, table_file};
  if (std::ranges::count(own, name) > 0) return true;
  const std::string stem = name.substr(0, name.find('.'));
  const std::string ending = without_step(name).substr(stem.size());
  const bool is_grid = ending == ".vti" || ending == ".pvti" || ending == ".vtm" || is_piece_file(name);
  return std::ranges::count(cases, stem) > 0 &&
         (is_grid || (!is_step_file(name) && (ending == ".pvd" || is_volume_ending(ending))));
}

bool written_by_feconv(const fs::path& file) {
  if (!fs::is_regular_file(fs::symlink_status(file))) return false;
  if (file.filename() == hdf5_file) return is_hdf5_result(file);
  std::string head(file.filename() == table_file ? 1 << 16 : 1024, '\0');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  // CSV has no place for a mark, so its columns tell.
  if (file.filename() == slices_file) return head.starts_with("layer,position,");
  if (file.filename() == curve_file) return head.starts_with("step,factor,iterations,");
  if (file.filename() == table_file) return head.find(",folder,status") < head.find('\n');
  // As JSON, HTML and XML spell it. ParaView drops the attribute when a user saves the data again.
  constexpr std::array marks{R"("generator": "feconv )", R"(name="generator" content="feconv )",
                             R"( generator="feconv )"};
  return std::ranges::any_of(marks, [&](const char* mark) { return head.find(mark) != std::string::npos; });
}

std::string piece_file(const std::string& case_name, int rank, int ranks) {
  return fmt::format("{}.piece-{}-of-{}.vti", case_name, rank, ranks);
}

bool is_piece_file(const std::string& name) {
  const std::size_t dot = name.find('.');
  return dot != std::string::npos &&
         fnmatch(".piece-+([0-9])-of-+([0-9]).vti", without_step(name).c_str() + dot, FNM_EXTMATCH) == 0;
}

bool is_step_file(const std::string& name) {
  const std::size_t dot = name.find('.');
  return dot != std::string::npos && fnmatch(".step-[0-9][0-9][0-9][0-9].*", name.c_str() + dot, 0) == 0;
}

std::vector<EarlierFile> earlier_files(const fs::path& folder) {
  std::vector<EarlierFile> files;
  // A .pvti that was renamed to keep it still needs its pieces.
  std::map<std::string, std::string> needed_by;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (is_result_name(name)) {
      files.push_back({entry, written_by_feconv(entry) ? "" : "feconv did not write it"});
    } else if (lists_pieces(name) && entry.is_regular_file()) {
      for (const std::string& word : quoted_words(entry)) {
        needed_by[word] = name;
        // The steps of a series may list pieces in turn.
        if (!is_result_name(word) || !lists_pieces(word) || !fs::is_regular_file(folder / word)) continue;
        for (const std::string& piece : quoted_words(folder / word)) needed_by[piece] = name;
      }
    }
  }
  for (EarlierFile& file : files) {
    const auto user = needed_by.find(file.path.filename());
    if (user != needed_by.end())
      file.protection =
          fmt::format("it is a piece of {}, which must stay beside all its pieces", user->second);
  }
  std::ranges::sort(files, {}, [](const EarlierFile& file) {
    return std::pair(file.path.filename() != summary_file, file.path);
  });
  return files;
}

std::vector<std::string> movable_results(const fs::path& folder) {
  std::vector<std::string> names;
  for (const EarlierFile& file : earlier_files(folder)) {
    if (file.protection.empty()) names.push_back(file.path.filename());
  }
  return names;
}

std::vector<std::string> shared_pieces(const fs::path& folder) {
  const std::vector<std::string> movable = movable_results(folder);
  std::vector<std::string> pieces;
  for (const std::string& name : movable) {
    if (!lists_pieces(name)) continue;
    for (const std::string& word : quoted_words(folder / name)) {
      if (is_result_name(word) && std::ranges::count(movable, word) == 0 && written_by_feconv(folder / word))
        pieces.push_back(word);
    }
  }
  return pieces;
}

void fail_to_write(const fs::path& file, int error) {
  throw ResourceError(fmt::format("cannot write {}: {}. Make room, or choose another folder with --output",
                                  file.string(), std::generic_category().message(error == 0 ? EIO : error)));
}

void write_text_file(const fs::path& file, const std::string& text) {
  std::ofstream stream(file, std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) fail_to_write(file, errno);
}

void sync_to_disk(const fs::path& path) {
  const OpenFile opened(std::fopen(path.c_str(), "re"));
  // Some network file systems cannot sync a folder, and say so with EINVAL or ENOTSUP.
  if (!opened || (fsync(fileno(opened.get())) != 0 && errno != EINVAL && errno != ENOTSUP))
    fail_to_write(path, errno);
}

}  // namespace feconv
