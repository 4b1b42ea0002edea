#include "agent/agent.h"
#include "cli/commands/daemon_flags.h"
#include "cli/commands/host_flags.h"

namespace nodesteward::cli {
namespace {

struct AgentFlags : DaemonFlags {
  HostFlags host;
  FlagValue node_name, host_kubelet_dir, device_info_dir;
  FlagValue health_interval, rescan_interval, report_interval, full_report_interval;
  FlagValue reclaim_policy, reclaim_reserve, reclaim_floor;
  bool reclaim = false;
  bool reclaim_dry_run = false;
  bool no_report = false;
  bool no_dra = false;
  bool no_devices = false;
};

Exit run_agent(const AgentFlags& flags) {
  if (flags.no_report && (flags.reclaim || flags.reclaim_dry_run))
    return bad_usage("reclaim needs the API server, so leave out --no-report");
  if (flags.host_kubelet_dir && !flags.host_kubelet_dir->starts_with('/'))
    return bad_usage("--host-kubelet-dir must be an absolute path");
  const auto health = parse_interval("--health-interval", flags.health_interval.value_or("5s"));
  if (!health) return health.error();
  const auto rescan = parse_interval("--rescan-interval", flags.rescan_interval.value_or("1m"));
  if (!rescan) return rescan.error();
  const auto report =
      parse_interval("--report-interval", flags.report_interval.value_or("1m"), std::chrono::seconds(1));
  if (!report) return report.error();
  // Whoever shortens the interval wants a fresh NodeReport more than a light load on the API server.
  const auto* usual_full_report = *report < std::chrono::minutes(1) ? "1s" : "10m";
  const auto full_report = parse_interval(
      "--full-report-interval", flags.full_report_interval.value_or(usual_full_report), std::chrono::seconds(1));
  if (!full_report) return full_report.error();
  auto options = flags.host.resolve();
  if (!options) return options.error();

  auto& overrides = options->overrides;
  overrides.listen = flag_or_variable("--listen", flags.listen, "LISTEN");
  overrides.log_level = flag_or_variable("--log-level", flags.log_level, "LOG_LEVEL");
  overrides.reclaim = flags.reclaim;
  overrides.reclaim_dry_run = flags.reclaim_dry_run;
  if (flags.reclaim_policy) overrides.reclaim_policy = reclaim::policy_named(*flags.reclaim_policy);
  if (flags.reclaim_reserve) overrides.reclaim_reserve = {"--reserved-resource-for-allocate", *flags.reclaim_reserve};
  if (flags.reclaim_floor) overrides.reclaim_floor = {"--min-reclaimed-resource-for-report", *flags.reclaim_floor};
  const auto node_name = flag_or_variable("--node-name", flags.node_name, "NODE_NAME");
  options->node_name = node_name ? node_name->value : host_name();
  options->device_info_directory = flags.device_info_dir;
  options->host_kubelet_directory = flags.host_kubelet_dir;
  options->health_interval = *health;
  options->rescan_interval = *rescan;
  options->report_interval = std::max(*full_report, *report);
  options->heartbeat_interval = *report;
  if (!flags.no_report) options->access = flags.access;
  options->serves_claims = !flags.no_dra;
  options->offers_devices = !flags.no_devices;
  if (flags.log_format == "json") log::use_json();
  return agent::run(*options) ? Exit::done : Exit::failed;
}

}  // namespace

Command agent_command() {
  const auto flags = std::make_shared<AgentFlags>();
  const Flags own{
      {"--host-kubelet-dir", "DIR", "--kubelet-dir as the host sees it, if different", &flags->host_kubelet_dir},
      {"--device-info-dir", "DIR", "Default: Multus's directory in the host root", &flags->device_info_dir},
      {"--node-name", "NAME", "This node (default $NODE_NAME or host name)", &flags->node_name},
      {"--health-interval", "TIME", "Between health checks (default 5s)", &flags->health_interval},
      {"--rescan-interval", "TIME", "Between periodic device scans (default 1m)", &flags->rescan_interval},
      {"--report-interval", "TIME", "Between NodeReports or heartbeats (default 1m)", &flags->report_interval},
      {"--full-report-interval", "TIME", "Between unchanged NodeReports (usually 10m)", &flags->full_report_interval},
      {"--no-report", "", "Use no API server: no NodeReport, no DRA", &flags->no_report},
      {"--no-dra", "", "Disable the DRA driver", &flags->no_dra},
      {"--no-devices", "", "Advertise no devices, whatever the config says", &flags->no_devices},
      {"--reclaim,--enable-reclaim", "", "Advertise idle CPU and memory for batch pods", &flags->reclaim},
      {"--reclaim-dry-run", "", "Only report what would be reclaimed", &flags->reclaim_dry_run},
      {"--reclaim-policy",
       "NAME",
       "measured (default) or canonical",
       &flags->reclaim_policy,
       {"measured", "canonical"}},
      {"--reserved-resource-for-allocate", "LIST", "The canonical policy's reserve (cpu=4,memory=5Gi)",
       &flags->reclaim_reserve},
      {"--min-reclaimed-resource-for-report", "LIST", "The canonical policy's minimum (cpu=4,memory=5Gi)",
       &flags->reclaim_floor}};
  return {.name = "agent",
          .summary = "Advertise this node's devices and idle capacity",
          .examples = R"(  nodesteward agent --config /etc/nodesteward/config.yaml
  nodesteward agent --reclaim
  nodesteward agent --vendor-domain huawei.com --resource-type gpu --cdi
  nodesteward agent --vendor-domain huawei.com --resource-type npu --count 10
  nodesteward agent --domain example.com \
    --device '{name: fuse, groups: [{count: 10, paths: [{path: /dev/fuse}]}]}')",
          .flags = flags->host.describe() + own + flags->describe(),
          .run = [flags] { return run_agent(*flags); }};
}

}  // namespace nodesteward::cli
