#include <fmt/core.h>

#include <memory>

#include "agent/config.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"

namespace nodesteward::cli {
namespace {

// Each file stands alone, because the configs of different node pools may well name the same resource.
Exit run_check(const std::vector<std::string>& paths) {
  Exit status = Exit::done;
  for (const auto& path : paths) {
    Diagnostics diagnostics;
    const auto config = agent::parse_config({agent::read_config_file(path)}, {}, diagnostics);
    print_diagnostics(diagnostics);
    const bool passed = config && !diagnostics.has(Severity::warning);
    fmt::print("{}: {}\n", printable(path), passed ? "ok, " + plural(config->resources.size(), "resource") : "failed");
    if (!passed) status = Exit::failed;
  }
  return status;
}

}  // namespace

Command check_command() {
  const auto paths = std::make_shared<std::vector<std::string>>();
  return {.name = "check",
          .summary = "Validate config files; an unknown key fails too",
          .examples = R"(  nodesteward check config.yaml
  nodesteward check pools/*.yaml)",
          .flags = {{"FILE", "", "Config files; - is standard input", paths.get()}},
          .run = [paths] { return run_check(*paths); }};
}

}  // namespace nodesteward::cli
