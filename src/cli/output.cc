#include "cli/output.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace nodesteward::cli {
namespace {

std::string paint(const std::string& text, Colour colour, bool coloured) {
  if (!coloured || colour == Colour::none) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", 30 + static_cast<int>(colour), text);
}

std::size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80; });
}

}  // namespace

bool wants_colour(std::FILE* stream) {
  const char* refusal = std::getenv("NO_COLOR");
  return ::isatty(::fileno(stream)) == 1 && (refusal == nullptr || *refusal == '\0');
}

std::string format_table(const std::vector<Row>& rows, bool coloured) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], count_characters(printable(row[i].text)));
  }
  std::string table;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const auto text = printable(row[i].text);
      table += paint(text, row[i].colour, coloured);
      if (i + 1 < row.size()) table.append(widths[i] - count_characters(text) + 2, ' ');
    }
    // An empty last cell would leave the line padded.
    while (table.ends_with(' ')) table.pop_back();
    table += '\n';
  }
  return table;
}

void print_diagnostics(const Diagnostics& diagnostics) {
  for (const auto& entry : diagnostics.entries()) {
    const bool is_error = entry.severity == Severity::error;
    const auto label =
        paint(is_error ? "error:" : "warning:", is_error ? Colour::red : Colour::yellow, wants_colour(stderr));
    fmt::print(stderr, "{} {}\n", label, entry.text());
  }
}

}  // namespace nodesteward::cli
