#include "reclaim/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "reclaim/cells.h"

namespace nodesteward::reclaim {
namespace {

using Indexes = std::vector<std::size_t>;
using Words = std::initializer_list<std::string_view>;

std::span<const Table::Row> first_rows(const Table& table) {
  return std::span(table.rows).first(std::min<std::size_t>(table.rows.size(), 200));
}

bool mostly(const Table& table, std::size_t column, bool (*is_like)(std::string_view)) {
  std::ptrdiff_t balance = 0;
  for (const auto& row : first_rows(table))
    balance += is_like(row.at(column)) ? 1 : is_missing(row.at(column)) ? 0 : -1;
  return balance > 0;
}

bool is_named(const Table& table, std::size_t column, Words words) {
  const auto name = to_lower(table.header[column]);
  return std::ranges::any_of(words, [&](auto word) { return word.size() > 2 ? name.contains(word) : name == word; });
}

// Whether each number is larger than the last by at least `least`, and at most `most`.
bool climbs(const Table& table, std::size_t column, double least, double most) {
  std::vector<std::string> cells;
  for (const auto& row : first_rows(table)) cells.emplace_back(row.at(column));
  const auto values = read_numbers(cells).values;
  return std::ranges::adjacent_find(
             values, [&](auto a, auto b) { return a && b && (*b - *a < least || *b - *a > most); }) == values.end();
}

// Of the columns that name the resource, those that tell its use rather than its size or its requests.
Indexes columns_of(const Table& table, Indexes columns, Words resource) {
  std::erase_if(columns, [&](std::size_t column) {
    return !is_named(table, column, resource) ||
           is_named(table, column, {"assigned", "request", "limit", "capacity", "alloc", "idle", "free", "avail"});
  });
  Indexes in_use = columns;
  std::erase_if(in_use, [&](std::size_t column) {
    return !is_named(table, column, {"util", "usage", "used", "percent", "pct", "%"});
  });
  return in_use.empty() ? columns : in_use;
}

std::string list_names(const Table& table, const Indexes& columns) {
  std::vector<std::string> names;
  for (const auto column : std::span(columns).first(std::min<std::size_t>(columns.size(), 12)))
    names.push_back(quote(column_name(table, column)));
  return join(names, ", ");
}

Result<std::size_t> find_cpu(const Table& table, const Indexes& numeric, const std::string& wanted) {
  if (numeric.empty()) return failure("has no column of numbers");
  if (!wanted.empty()) {
    const auto named =
        std::ranges::find_if(table.header, [&](const auto& name) { return equal_ignoring_case(name, wanted); });
    if (named != table.header.end()) return static_cast<std::size_t>(named - table.header.begin());
    if (const auto number = parse_integer<std::size_t>(wanted);
        number && *number >= 1 && *number <= table.header.size())
      return *number - 1;
    return failure(
        fmt::format("has no column {}; those with numbers are {}", quote(wanted), list_names(table, numeric)));
  }
  auto candidates = columns_of(table, numeric, {"cpu", "processor"});
  if (candidates.empty()) {
    candidates = numeric;
    std::erase_if(candidates, [&](std::size_t column) {
      return is_named(table, column, {"mem", "idle", "free", "disk"});
    });
  }
  if (candidates.size() == 1) return candidates.front();
  return failure(fmt::format("does not tell which column is the CPU in use; pick one of {} with --column",
                             list_names(table, candidates.empty() ? numeric : candidates)));
}

}  // namespace

std::string column_name(const Table& table, std::size_t column) {
  return table.header[column].empty() ? fmt::format("column {}", column + 1) : table.header[column];
}

Result<Columns> find_columns(const Table& table, const std::string& wanted) {
  Columns columns;
  Indexes numeric;
  for (std::size_t column = 0; column < table.header.size(); ++column) {
    const bool has_others = table.header.size() > 1;
    if (mostly(table, column, looks_like_time)) {
      // A second one counts only as the time of day that the first lacks.
      const auto has_clock = [&](std::size_t index) { return table.rows.front().at(index).contains(':'); };
      if (columns.time.empty() || (columns.time.size() == 1 && !has_clock(columns.time.front()) && has_clock(column)))
        columns.time.push_back(column);
    } else if (!mostly(table, column, looks_like_number) ||
               (has_others && column == 0 && is_named(table, column, {"", "#", "id", "no", "index", "row"}) &&
                climbs(table, column, 1, 1))) {
      continue;
    } else if (has_others && !is_named(table, column, {"cpu", "processor"}) &&
               (is_named(table, column, {"time", "date", "epoch", "second", "t", "ts"}) ||
                (column == 0 && table.header[column].empty() && climbs(table, column, 1, 1e18)))) {
      if (columns.time.empty()) columns.time.push_back(column);
    } else {
      numeric.push_back(column);
    }
  }
  const auto cpu = find_cpu(table, numeric, wanted);
  if (!cpu) return std::unexpected(cpu.error());
  columns.cpu = *cpu;
  std::erase(numeric, columns.cpu);
  if (const auto memory = columns_of(table, numeric, {"mem"}); memory.size() == 1) columns.memory = memory.front();
  return columns;
}

}  // namespace nodesteward::reclaim
