#include "base/metrics.h"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>

#include "base/files.h"
#include "base/text.h"

namespace nodesteward {
namespace {

std::string escape_label(std::string_view value) {
  std::string escaped;
  for (const char c : printable(value)) {
    if (c == '\\' || c == '"') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace

void Metrics::gauge(std::string_view name, std::string_view help, Labels labels, double value) {
  add("gauge", name, help, labels, value);
}

void Metrics::counter(std::string_view name, std::string_view help, Labels labels, double value) {
  add("counter", name, help, labels, value);
}

void Metrics::add(std::string_view type, std::string_view name, std::string_view help, Labels labels, double value) {
  std::string& family = families_[std::string(name)];
  if (family.empty()) family = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  std::vector<std::string> pairs;
  for (const auto& [key, text] : labels) pairs.push_back(fmt::format("{}=\"{}\"", key, escape_label(text)));
  family += fmt::format("{}{} {}\n", name, pairs.empty() ? "" : "{" + join(pairs, ",") + "}", value);
}

void Metrics::add_process_usage() {
  counter("process_cpu_seconds_total", "CPU time used, in seconds.", {},
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  const auto statm = read_file("/proc/self/statm", 4096).value_or("");
  const auto fields = split(statm, ' ');
  if (const auto pages = fields.size() > 1 ? parse_integer<long>(fields[1]) : std::nullopt) {
    gauge("process_resident_memory_bytes", "Resident memory, in bytes.", {},
          static_cast<double>(*pages * ::sysconf(_SC_PAGESIZE)));
  }
}

std::string Metrics::text() const {
  std::string text;
  for (const auto& [name, family] : families_) text += family;
  return text;
}

}  // namespace nodesteward
