#include "app/report/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "app/report/html.hpp"
#include "app/report/sections.hpp"

namespace feconv::report {
namespace {

std::string analysis_name(const Analysis& analysis, const Survey& survey) {
  if (survey.physics == Physics::conduction)
    return survey.boundary ? fmt::format("Conduction, {}", name_of(*survey.boundary)) : "Conduction";
  if (survey.boundary) return fmt::format("Homogenization, {}", name_of(*survey.boundary));
  if (const auto* test = std::get_if<MechanicalTest>(&analysis)) {
    constexpr std::array kinds{"Axial", "Confined", "Shear", "Bending", "Torsion"};
    return fmt::format("{} test along {}", kinds[static_cast<std::size_t>(test->kind)], "xyz"[test->axis]);
  }
  return "Static analysis";
}

std::string badges(const Result& result, const std::optional<ResolutionVerdict>& resolution) {
  std::string html = result.converged ? badge("met", "Solver converged") : badge("missed", "Not converged");
  if (resolution) html += badge(concern_class(*resolution), "Resolution error: " + resolution->amount);
  if (!describe_missed_accuracy(result).empty()) html += badge("missed", "Accuracy not reached");
  if (const auto& check = result.validation) {
    html += badge(check->passed ? "met" : "missed",
                  fmt::format("Eigen check {}: {}", check->passed ? "passed" : "not passed",
                              number(check->relative_error, 2)));
  }
  return html;
}

std::string run_header(const Partition& partition, const Image& image, const Problem& problem,
                       const Result& result, const std::optional<ResolutionVerdict>& resolution,
                       std::string_view title) {
  const Vector3& h = image.spacing;
  const int ranks = partition.ranks.count();
  const std::string spacing = h[0] == h[1] && h[0] == h[2]
                                  ? number(h[0])
                                  : fmt::format("{} × {} × {}", number(h[0]), number(h[1]), number(h[2]));
  const std::string note = fmt::format(
      "{} · {} voxels of size {} · solved in {} s on {}{}", analysis_name(problem.analysis, result.survey),
      fmt::join(partition.size, " × "), image.unit.empty() ? spacing : spacing + " " + escaped(image.unit),
      number(result.setup_seconds + result.solve_seconds, 2), escaped(result.survey.device),
      ranks > 1 ? fmt::format(", on each of {} ranks", ranks) : "");
  return page_header(escaped(title), note, badges(result, resolution));
}

std::string warnings_section(const Result& result) {
  std::string items;
  for (const CaseResult& solved : result.cases) {
    if (solved.convergence.converged) continue;
    items +=
        fmt::format("<li><b>The load case {} did not {}.</b> {}</li>\n", escaped(solved.name),
                    solved.curve ? "finish" : "converge", escaped(capitalised(solved.convergence.reason)));
  }
  if (const std::string missed = describe_missed_accuracy(result); !missed.empty())
    items += fmt::format("<li><b>Error:</b> {}</li>\n", escaped(missed));
  for (const std::string& warning : result.warnings) items += fmt::format("<li>{}</li>\n", escaped(warning));
  return items.empty()
             ? ""
             : fmt::format("<section class=warnings><h2>Warnings</h2><ul>{}</ul></section>\n", items);
}

/// Shows the case "load" if there is one, since it says more than a unit strain, and otherwise the first
/// case.
std::string case_sections(const Image& image, const Partition& partition, const Problem& problem,
                          const Result& result) {
  if (result.cases.empty()) return "";
  const auto load = std::find_if(result.cases.begin(), result.cases.end(),
                                 [](const CaseResult& solved) { return solved.name == "load"; });
  const CaseResult& shown = load == result.cases.end() ? result.cases.front() : *load;
  const std::string slices = slices_section(image, partition, problem.physics(), shown);
  return slices +
         (problem.physics() == Physics::conduction
              ? flows_section(problem, result, shown)
              : failure_section(image, partition, result, shown) + materials_section(problem, result, shown) +
                    places_section(shown)) +
         convergence_section(result, problem.solver.tolerance);
}

}  // namespace
}  // namespace feconv::report

namespace feconv {

std::string render_report(const Image& image, const Partition& partition, const Problem& problem,
                          const Result& result, const Voxelization& voxelization, const ReportText& text) {
  using namespace report;
  const std::optional<ResolutionVerdict> resolution = judge_resolution(result, voxelization);
  // One at a time, since the ranks must reach the sections that they draw together in the same order.
  std::string body = run_header(partition, image, problem, result, resolution, text.title) +
                     headline_numbers(result, resolution) + warnings_section(result);
  body += curve_section(result) + yield_section(image, partition, result);
  body += body_section(image, partition, problem, result);
  body += levels_section(result) + stiffness_section(result) + conductivity_section(result) +
          bounds_section(problem, result) + directions_section(result) +
          case_sections(image, partition, problem, result);
  return page(text, body, "summary.json");
}

}  // namespace feconv
