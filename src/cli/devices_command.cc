#include <fmt/core.h>

#include <memory>

#include "cli/command.h"
#include "cli/devices_report.h"
#include "cli/host_flags.h"
#include "cli/output.h"

namespace nodesteward::cli {
namespace {

struct DevicesFlags {
  HostFlags host;
  std::optional<std::string> output;
};

Exit run_devices(const DevicesFlags& flags) {
  const auto inputs = flags.host.resolve();
  if (!inputs) return inputs.error();
  Diagnostics diagnostics;
  const auto config = agent::parse_config(inputs->files, inputs->overrides, diagnostics);
  print_diagnostics(diagnostics);
  if (!config) return Exit::failed;

  host::HostView host(inputs->host_root);
  const auto results = devices::discover(host, config->resources);
  for (const auto& problem : host.problems()) warn("cannot " + problem);
  if (flags.output == "json") {
    fmt::print("{}", devices_json(config->resources, results));
  } else if (config->resources.empty()) {
    fmt::print(stderr, "No resources are configured. See 'nodesteward devices --help' for examples.\n");
  } else {
    fmt::print("{}", devices_table(config->resources, results, flags.output == "wide", wants_colour(stdout)));
  }
  return Exit::done;
}

}  // namespace

Command devices_command() {
  const auto flags = std::make_shared<DevicesFlags>();
  auto described = flags->host.describe();
  described.push_back(
      {"-o,--output", "FORMAT", "table, wide (with IDs) or json", &flags->output, {"table", "wide", "json"}});
  return {.name = "devices",
          .summary = "Show what this host would offer; needs no cluster",
          .examples = R"(  nodesteward devices --config config.yaml
  nodesteward devices --vendor-domain huawei.com --resource-type npu -o json
  nodesteward devices --domain example.com \
    --device '{name: serial, groups: [{paths: [{path: /dev/ttyS*}]}]}')",
          .flags = std::move(described),
          .run = [flags] { return run_devices(*flags); }};
}

}  // namespace nodesteward::cli
