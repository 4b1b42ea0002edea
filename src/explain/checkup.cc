#include "explain/checkup.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/cache_worker_set.h"
#include "api/own_namespaces.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/version.h"
#include "explain/attention.h"

namespace nodesteward::explain {
namespace {

using Version = std::array<int, 3>;

constexpr Version oldest_kubernetes{1, 21, 0};
constexpr Version oldest_for_evictions{1, 22, 0};
constexpr Version oldest_for_cdi{1, 29, 0};
constexpr Version oldest_for_dra{1, 34, 2};
constexpr Version oldest_containerd_for_cdi{1, 7, 2};

// From "v1.34.3+k3s1" or "containerd://1.7.24".
std::optional<Version> parse_version(std::string_view text) {
  const auto start = text.find_first_of("0123456789");
  if (start == std::string_view::npos) return std::nullopt;
  text = text.substr(start);
  const auto parts = split(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  Version numbers{};
  for (std::size_t i = 0; i < std::min(parts.size(), numbers.size()); ++i)
    numbers.at(i) = parse_integer<int>(parts[i]).value_or(0);
  return numbers;
}

bool is_older(std::string_view text, const Version& least) { return parse_version(text).value_or(least) < least; }

std::string without_var(const std::string& path) {
  const auto clean = clean_path("/" + path);
  return clean.starts_with("/var/run/") ? clean.substr(4) : clean;
}

// Distributions write the file anew at each start.
std::string how_to_turn_cdi_on(const api::HostFacts& host) {
  const auto& config = host.runtime_config;
  const auto place = config.contains("/rancher/")    ? config + ".tmpl"
                     : config.contains("/k0s/")      ? "a file in /etc/k0s/containerd.d"
                     : config.contains("/microk8s/") ? "/var/snap/microk8s/current/args/containerd-template.toml"
                     : config.empty()                ? "containerd's config"
                                                     : config;
  if (host.cdi == "off") return fmt::format("Change enable_cdi to true in {}, and restart containerd.", place);
  return fmt::format(
      R"(Set enable_cdi = true under [plugins."io.containerd.grpc.v1.cri"] in {}, and restart containerd.)", place);
}

void check_cdi(const NodeSetup& node, Findings& findings) {
  if (node.needs_cdi == false) return;
  const auto& host = node.host;
  const auto report = node.needs_cdi ? &Findings::problem : &Findings::warning;
  const bool is_containerd = node.runtime_version.starts_with("containerd://");
  const bool is_off_by_default = is_containerd && is_older(node.runtime_version, {2, 0, 0});
  const auto fix = how_to_turn_cdi_on(host);
  if (is_containerd && is_older(node.runtime_version, oldest_containerd_for_cdi)) {
    (findings.*report)("cdi", node.runtime_version + " is too old for CDI devices and DRA",
                       "Upgrade to containerd 2, or 1.7.2 or newer.", node.name);
  } else if (host.cdi == "off" || (host.cdi.empty() && is_off_by_default && !host.runtime_config.empty())) {
    (findings.*report)("cdi", "CDI is off in containerd, so CDI devices and claims reach no container", fix, node.name);
  } else if (host.cdi.empty() && (is_off_by_default || node.runtime_version.empty())) {
    findings.warning("cdi", "No config is found to turn CDI on; containerd 2 has it on by default, and 1.7 off", fix,
                     node.name);
  }
  const auto is_ours = [&](const auto& path) { return without_var(path) == without_var(node.agents_cdi_directory); };
  if (!node.agents_cdi_directory.empty() && !host.cdi_directories.empty() &&
      std::ranges::none_of(host.cdi_directories, is_ours))
    (findings.*report)("cdi", fmt::format("The runtime does not read CDI files from {}", node.agents_cdi_directory),
                       fmt::format("Set the chart's agent.cdiDir, or --cdi-dir, to {}.", host.cdi_directories.back()),
                       node.name);
}

void check_setup(const NodeSetup& node, Findings& findings) {
  check_cdi(node, findings);
  const auto& real = node.host.kubelet_directory;
  const auto& ours = node.agents_kubelet_directory;
  if (!real.empty() && !ours.empty() && real != ours)
    findings.problem("kubelet-dir", fmt::format("The kubelet's directory is {}, and the agent looks in {}", real, ours),
                     fmt::format("Set the chart's agent.kubeletDir (--kubelet-dir) to {}, and agent.devicePluginDir "
                                 "(--plugin-directory) to /var/lib/kubelet/device-plugins.",
                                 real),
                     node.name);
}

bool uses_dra(const api::NodeReport& report) {
  return !report.facts.libraries.empty() ||
         std::ranges::count(report.facts.devices, true, &api::ResourceReport::is_dra) > 0;
}

// Keeps the check from passing if one of these kinds could not be listed. The gap's own warning says why.
template <class... T>
void skip_if_unread(const char* check, const api::Snapshot& snapshot, Findings& findings) {
  std::vector<std::string_view> unread;
  ((snapshot.could_not_read<T>() ? unread.push_back(T::kind.plural) : void()), ...);
  if (!unread.empty())
    findings.otherwise_skipped(check, fmt::format("Not checked, because {} could not be listed", join(unread, ", ")));
}

void check_crds(const Examination& cluster, const std::set<std::string>& agent_versions, Findings& findings) {
  const auto* apply = "Install or upgrade the chart, or `kubectl apply --server-side -f deploy/chart/files/crds`.";
  if (!cluster.missing_crds) findings.could_not_check("crds", cluster.missing_crds.error());
  if (!cluster.crd_version) findings.could_not_check("crds", cluster.crd_version.error());
  for (const auto& name : cluster.missing_crds.value_or(std::vector<std::string>()))
    findings.problem("crds", "A CRD is not installed", apply, name);
  const auto release = cluster.crd_version.value_or("");
  if (!release.empty() &&
      std::ranges::any_of(agent_versions, [&](const auto& one) { return parse_version(release) < parse_version(one); }))
    findings.problem("crds", fmt::format("The CRDs are those of {}, and drop what newer agents report", release),
                     apply);
  if (!release.empty()) skip_if_unread<api::NodeReport>("crds", cluster.snapshot, findings);
  findings.otherwise_ok("crds", "All are installed");
}

void check_versions(const Examination& cluster, bool needs_dra, Findings& findings) {
  if (!cluster.server_version) findings.could_not_check("versions", cluster.server_version.error());
  if (!cluster.serves_dra) findings.could_not_check("feature-gates", cluster.serves_dra.error());
  const auto server = cluster.server_version.value_or("");
  const bool serves_dra = cluster.serves_dra.value_or(false);
  const auto* upgrade = "Upgrade Kubernetes.";
  if (is_older(server, oldest_kubernetes)) {
    findings.problem("versions", fmt::format("Kubernetes {} is older than 1.{}", server, oldest_kubernetes[1]),
                     upgrade);
  } else if (is_older(server, oldest_for_dra)) {
    (findings.*(needs_dra ? &Findings::problem : &Findings::warning))(
        "versions", fmt::format("DRA and profiles need Kubernetes 1.34.2, and this is {}", server),
        "Upgrade Kubernetes, or do without them: the other jobs work.", "");
  } else if (cluster.serves_dra.has_value() && !serves_dra) {
    (findings.*(needs_dra ? &Findings::problem : &Findings::warning))(
        "feature-gates", "The API server does not serve resource.k8s.io/v1, so there is no DRA",
        "Take DynamicResourceAllocation=false out of its --feature-gates, and that group out of its --runtime-config.",
        "");
  }
  for (const auto& node : cluster.snapshot.nodes) {
    if (needs_dra && is_older(node->kubelet_version, oldest_for_dra))
      findings.problem("versions", "The kubelet is older than 1.34.2, which DRA needs", upgrade, node->meta.name);
  }
  std::set<std::string> versions;
  for (const auto& report : cluster.snapshot.reports) {
    if (report->is_silent(cluster.now)) continue;
    const auto* node = find_by_key(cluster.snapshot.nodes, report->meta.name);
    if (node != nullptr && is_older(node->kubelet_version, oldest_for_cdi) &&
        std::ranges::count(report->facts.devices, true, &api::ResourceReport::uses_cdi) > 0)
      findings.problem("versions", "The kubelet is older than 1.29, and ignores a device plugin's CDI devices",
                       "Upgrade it, or set cdi: false.", node->meta.name);
    if (report->reclaim && is_older(server, oldest_for_evictions))
      findings.problem("versions", "Before Kubernetes 1.22 no batch pod can be evicted",
                       "Upgrade Kubernetes, or turn reclaim off.");
    if (!report->agent_version.empty()) versions.insert(report->agent_version);
    if (const auto& reason = report->facts.dra_problem_reason;
        !reason.empty() && reason != api::dra_reason::disabled && serves_dra)
      findings.problem("feature-gates", "The node serves no claims: " + report->facts.dra_problem,
                       reason == api::dra_reason::not_registered
                           ? "See that its kubelet has DynamicResourceAllocation on, and read its agent's log."
                           : "See that its agent has the rights that it needs, and read the agent's log.",
                       report->meta.name);
  }
  if (versions.size() > 1) {
    findings.warning("versions", "The agents run the versions " + join(versions, " and "),
                     "Let the rollout finish; `kubectl get nodereports -o wide` shows who is behind.");
  } else if (!versions.empty() && *versions.begin() != version()) {
    findings.warning("versions", fmt::format("The agents run {}, and this command is {}", *versions.begin(), version()),
                     "Use the same release.");
  }
  if (!parse_version(server))
    findings.otherwise_skipped("versions", "The server gives its version as " + quote(server));
  skip_if_unread<api::NodeReport>("versions", cluster.snapshot, findings);
  findings.otherwise_ok("versions", fmt::format("Kubernetes {}, nodesteward {}", server, version()));
  if (!serves_dra) findings.otherwise_skipped("feature-gates", "None is needed without DRA");
  skip_if_unread<api::NodeReport>("feature-gates", cluster.snapshot, findings);
  findings.otherwise_ok("feature-gates", "DRA is served");
  check_crds(cluster, versions, findings);
}

void check_rights(const Examination& cluster, Findings& findings) {
  const auto* restore = "Upgrade the chart, which brings its accounts and roles back.";
  for (const auto& [name, account] : cluster.accounts) {
    if (account.is_absent) findings.problem("rights", "The service account does not exist", restore, name);
    std::map<std::vector<std::string>, std::vector<std::string>> rights_by_jobs;
    for (const auto& [right, jobs] : account.missing) rights_by_jobs[jobs].push_back(describe_right(right));
    for (const auto& [jobs, rights] : rights_by_jobs)
      findings.problem(
          "rights", fmt::format("The service account may not {}, which stops {}", join(rights, ", "), join(jobs, "; ")),
          restore, name);
    if (account.gap) findings.could_not_check("rights", *account.gap, name);
  }
  for (const auto& name : cluster.unbound_daemons)
    findings.warning("rights",
                     "Pods with our labels are not checked: they may be a tenant's, and no ClusterRoleBinding of ours "
                     "names their namespace",
                     "If they are yours, upgrade the chart, or give their ClusterRoleBinding the label "
                     "app.kubernetes.io/name=nodesteward.",
                     name);
  skip_if_unread<api::DaemonPod, api::OurBinding>("rights", cluster.snapshot, findings);
  if (cluster.accounts.empty()) findings.otherwise_skipped("rights", "No pod of the chart's uses a service account");
  findings.otherwise_ok("rights", "The daemons have those that they need");
}

void check_leader(const Examination& cluster, Findings& findings) {
  const auto& snapshot = cluster.snapshot;
  check_controller(snapshot, cluster.now, findings);
  skip_if_unread<api::ControllerLease>("controller", snapshot, findings);
  if (!snapshot.leases) findings.otherwise_skipped("controller", "Not checked, because no Lease is known to be ours");
  if (const auto& leases = snapshot.leases; leases && !leases->empty()) {
    const auto newest = std::ranges::max(*leases, {}, [](const auto& lease) { return lease->renewed_at; });
    findings.otherwise_ok("controller", "The leader is " + newest->holder);
  }
  skip_if_unread<api::CordonPolicy, api::ClaimProfile, api::CacheWorkerSet>("controller", snapshot, findings);
  findings.otherwise_skipped("controller", "No controller has taken the Lease, and no object needs one");
}

NodeSetup setup_of(const api::Node& node, const api::NodeReport* report, const api::DaemonPod* agent) {
  NodeSetup setup{.name = node.meta.name, .runtime_version = node.runtime_version, .needs_cdi = false};
  if (report != nullptr) {
    setup.host = report->host;
    setup.needs_cdi =
        uses_dra(*report) || std::ranges::count(report->facts.devices, true, &api::ResourceReport::uses_cdi) > 0;
  }
  // With the wrong directory the agent's pod does not start, so it cannot tell us.
  if (setup.host.kubelet_directory.empty() && node.kubelet_version.contains("+k0s"))
    setup.host.kubelet_directory = "/var/lib/k0s/kubelet";
  if (agent == nullptr) return setup;
  const auto* registry = agent->host_paths.find("plugins-registry");
  setup.agents_kubelet_directory =
      registry != nullptr ? parent_path(*registry) : std::string(agent->host_paths["kubelet"]);
  // It is MicroK8s's own, to which the usual one is a link.
  if (setup.agents_kubelet_directory.starts_with("/var/snap/microk8s/") && node.meta.labels.has("microk8s.io/cluster"))
    setup.agents_kubelet_directory.clear();
  setup.agents_cdi_directory = agent->host_paths["cdi"];
  return setup;
}

// The kubelet has one list for each name, from whichever plugin registered last.
void check_other_plugins(const api::Node& node, const api::NodeReport& report, Findings& findings) {
  for (const auto& resource : report.facts.devices) {
    const auto listed = node.capacity.get(resource.resource);
    const auto* fix =
        "Remove the other plugin from those nodes, or rename one resource. If devices have just changed, look again in "
        "10 s.";
    if (resource.is_dra && node.allocatable.get(resource.resource) > 0) {
      findings.problem("other-plugins",
                       fmt::format("A device plugin offers {}, which the agent offers through DRA", resource.resource),
                       fix, node.meta.name);
    } else if (!resource.is_dra && listed > 0 && listed != static_cast<std::int64_t>(resource.total)) {
      findings.problem("other-plugins",
                       fmt::format("The kubelet's count of {} is not the agent's, as if another plugin offered it too",
                                   resource.resource),
                       fix, node.meta.name);
    }
  }
}

// How many nodes each check could look at.
struct Coverage {
  std::size_t needing_cdi = 0;
  std::size_t with_known_cdi = 0;
  std::size_t with_known_kubelet_directory = 0;
  std::size_t with_devices = 0;

  void count(const NodeSetup& node, const api::NodeReport* report) {
    if (node.needs_cdi == true) {
      ++needing_cdi;
      if (!node.host.cdi.empty() || !node.host.runtime_config.empty()) ++with_known_cdi;
    }
    if (!node.host.kubelet_directory.empty() && !node.agents_kubelet_directory.empty()) ++with_known_kubelet_directory;
    if (report != nullptr && !report->facts.devices.empty()) ++with_devices;
  }
};

void conclude_node_checks(const Coverage& nodes, Findings& findings) {
  if (nodes.needing_cdi == 0) findings.otherwise_skipped("cdi", "No agent reports a device or library that needs CDI");
  if (nodes.with_known_cdi < nodes.needing_cdi)
    findings.otherwise_skipped("cdi", fmt::format("The runtime's config was not found on {} where CDI is needed",
                                                  plural(nodes.needing_cdi - nodes.with_known_cdi, "node")));
  findings.otherwise_ok("cdi", fmt::format("CDI is on where it is needed, on {}", plural(nodes.needing_cdi, "node")));
  if (nodes.with_known_kubelet_directory == 0)
    findings.otherwise_skipped("kubelet-dir", "On no node are both the kubelet's directory and the agent's known");
  findings.otherwise_ok("kubelet-dir", fmt::format("The agent uses the kubelet's directory on {}",
                                                   plural(nodes.with_known_kubelet_directory, "node")));
  if (nodes.with_devices == 0) findings.otherwise_skipped("other-plugins", "No agent reports a device");
  findings.otherwise_ok("other-plugins",
                        fmt::format("No conflicting device plugin is seen on {}", plural(nodes.with_devices, "node")));
}

void check_nodes(const Examination& cluster, Findings& findings) {
  std::map<std::string_view, const api::DaemonPod*> agents;
  for (const auto& pod : cluster.daemons) {
    if (pod->runs("agent") && !pod->meta.deleting) agents[pod->node] = pod.get();
  }
  check_agents(cluster.snapshot, cluster.now, findings);
  const bool knows_reports = !cluster.snapshot.could_not_read<api::NodeReport>();
  std::map<std::string, std::size_t> cgroups;
  Coverage coverage;
  for (const auto& node : cluster.snapshot.nodes) {
    const auto* report = find_by_key(cluster.snapshot.reports, node->meta.name);
    const auto* agent = agents[node->meta.name];
    if (report == nullptr && agent != nullptr && !agent->has_argument("--no-report") && knows_reports) {
      if (cluster.now - agent->meta.created < std::chrono::minutes(1)) {
        findings.warning("agents", "The agent is starting", "Look again in a minute.", node->meta.name);
      } else {
        findings.problem("agents", "The agent's pod has never reported", "See that pod's events and log.",
                         node->meta.name);
      }
    }
    if (report != nullptr && report->is_silent(cluster.now)) continue;
    const auto setup = setup_of(*node, report, agent);
    check_setup(setup, findings);
    coverage.count(setup, report);
    if (report == nullptr) continue;
    check_other_plugins(*node, *report, findings);
    if (!report->host.cgroups.empty()) ++cgroups[report->host.cgroups];
    if (const auto& reclaim = report->reclaim) {
      for (const auto& problem : reclaim->problems_with_reason(api::reclaim_reason::cgroups_unusable)) {
        findings.problem("cgroups", "Reclaim " + problem,
                         "See reclaim.cgroupRoot, and that /sys/fs/cgroup is mounted writable.", node->meta.name);
      }
    }
  }
  const auto reports = cluster.snapshot.reports.size();
  const bool knows_daemons =
      !cluster.snapshot.could_not_read<api::DaemonPod>() && !cluster.snapshot.could_not_read<api::OurBinding>();
  if (reports == 0 && cluster.daemons.empty() && knows_reports && knows_daemons)
    findings.warning("agents", "No agent has reported",
                     "Install the chart, or start the packaged agent with a kubeconfig.");
  for (const auto* check : {"agents", "cgroups", "cdi", "kubelet-dir", "other-plugins"})
    skip_if_unread<api::NodeReport>(check, cluster.snapshot, findings);
  for (const auto* check : {"agents", "cdi", "kubelet-dir"})
    skip_if_unread<api::DaemonPod, api::OurBinding>(check, cluster.snapshot, findings);
  if (reports == 0) findings.otherwise_skipped("agents", "No agent has reported");
  findings.otherwise_ok(
      "agents", fmt::format("Reports come from {} of {}", reports, plural(cluster.snapshot.nodes.size(), "node")));
  std::vector<std::string> modes;
  modes.reserve(cgroups.size());
  for (const auto& [mode, count] : cgroups) modes.push_back(fmt::format("{} on {}", mode, plural(count, "node")));
  if (modes.empty()) findings.otherwise_skipped("cgroups", "No agent reports its cgroup version");
  findings.otherwise_ok("cgroups", join(modes, ", "));
  conclude_node_checks(coverage, findings);
}

}  // namespace

std::vector<Finding> diagnose(const Examination& cluster) {
  const auto& snapshot = cluster.snapshot;
  const bool needs_dra = !snapshot.profiles.empty() ||
                         std::ranges::any_of(snapshot.reports, [](const auto& report) { return uses_dra(*report); });
  Findings findings;
  check_versions(cluster, needs_dra, findings);
  check_rights(cluster, findings);
  check_leader(cluster, findings);
  check_nodes(cluster, findings);
  check_webhook(snapshot, findings);
  skip_if_unread<api::WebhookConfig, api::ClaimProfile>("webhook", snapshot, findings);
  if (snapshot.webhooks.empty()) findings.otherwise_skipped("webhook", "It is off, and no pod asks for it");
  findings.otherwise_ok("webhook", "It has missed no pod");
  auto list = findings.take();
  std::ranges::transform(cluster.gaps, std::back_inserter(list), gap_finding);
  return list;
}

std::vector<Finding> diagnose_host(const NodeSetup& node, const Checked<std::vector<std::string>>& other_sockets) {
  const auto& host = node.host;
  Findings findings;
  check_setup(node, findings);
  findings.otherwise_ok("cdi", "It is on, by " + host.runtime_config);
  if (host.kubelet_directory.empty())
    findings.problem("kubelet-dir", "No kubelet is found on this host",
                     "Run this as root on a node, or name its root with --host-root.");
  findings.otherwise_ok("kubelet-dir", host.kubelet_directory);
  if (host.cgroups.empty())
    findings.warning("cgroups", "None are mounted at /sys/fs/cgroup, so there can be no reclaim", "Mount them there.");
  findings.otherwise_ok("cgroups", host.cgroups);
  if (!other_sockets) findings.could_not_check("other-plugins", other_sockets.error());
  for (const auto& name : other_sockets.value_or(std::vector<std::string>()))
    findings.warning("other-plugins", "Another device plugin has its socket here",
                     "See that it offers none of the agent's resources.", name);
  findings.otherwise_ok("other-plugins", "There is none");
  return findings.take();
}

}  // namespace nodesteward::explain
