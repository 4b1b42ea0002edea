#include "api/nodesteward/node_report_writer.h"

#include <fmt/core.h>

#include "api/k8s/json_encode.h"
#include "api/nodesteward/node_report.h"

namespace nodesteward::api {
namespace {

constexpr std::size_t longest_message = 1000;

Json encode_interface(const Interface& link) {
  Json json = {{"name", link.name},
               {"up", link.up},
               {"defaultRoute", link.default_route},
               {"addresses", encode_list(link.addresses, &IpPrefix::text)}};
  put(json, "adminDown", link.admin_down);
  put(json, "otherDefaultRoute", link.other_default_route);
  put(json, "kind", link.kind);
  put(json, "mtu", link.mtu);
  put(json, "mac", link.mac);
  put(json, "altNames", link.alt_names);
  put(json, "parent", link.parent);
  put(json, "vlan", link.vlan);
  put(json, "memberOf", link.member_of);
  put(json, "pciAddress", link.pci_address);
  put(json, "vfs", link.vfs);
  put(json, "maxVfs", link.max_vfs);
  put(json, "rdma", link.rdma);
  return json;
}

Json encode_resource(const ResourceReport& resource) {
  Json json = {{"resource", resource.resource},
               {"total", resource.total},
               {"healthy", resource.healthy},
               {"unhealthy", Json::array()},
               {"api", api_name(resource.is_dra)}};
  for (const auto& [name, reason] : resource.unhealthy)
    json["unhealthy"].push_back({{"name", name}, {"reason", reason.substr(0, longest_message)}});
  put(json, "parents", resource.parents);
  put(json, "cdi", resource.uses_cdi);
  put(json, "withheld", resource.withheld);
  return json;
}

Json encode_inventory(const NodeInventory& inventory) {
  Json json = {{"interfaces", inventory.interfaces ? encode_list(*inventory.interfaces, encode_interface) : Json()},
               {"declaredLinks", nullptr},
               {"libraries", inventory.libraries},
               {"missingLibraries", nullptr},
               {"draProblem", or_null(inventory.dra_problem.substr(0, longest_message))},
               {"draProblemReason", or_null(inventory.dra_problem_reason)},
               {"devices", encode_list(inventory.devices, encode_resource)}};
  for (const auto& [name, subnets] : inventory.declared)
    json["declaredLinks"].push_back({{"name", name}, {"subnets", encode_list(subnets, &IpPrefix::text)}});
  for (const auto& [name, reason] : inventory.missing_libraries)
    json["missingLibraries"].push_back({{"name", name}, {"reason", reason.substr(0, longest_message)}});
  return json;
}

Json encode_host(const HostInfo& host) {
  return {{"cgroups", or_null(host.cgroups)},
          {"kubeletDir", or_null(host.kubelet_directory)},
          {"runtimeConfig", or_null(host.runtime_config)},
          {"cdi", or_null(host.cdi)},
          {"cdiDirs", or_null(host.cdi_directories)}};
}

// kubectl prints a column's value as it is, and the exact amounts are hard to read.
Json encode_summary(const NodeStatusReport& report) {
  Json summary = {{"cpu", nullptr}, {"memory", nullptr}, {"reclaimableCpu", nullptr}, {"reclaimableMemory", nullptr}};
  const auto cores = [](std::int64_t millicores) {
    return fmt::format("{:.2f}", static_cast<double>(millicores) / 1000);
  };
  if (const auto& usage = report.usage)
    summary.update({{"cpu", cores(usage->millicores)}, {"memory", format_bytes(usage->memory_bytes)}});
  if (report.reclaim && report.reclaim->ledgers) {
    const auto& [cpu, memory] = *report.reclaim->ledgers;
    summary.update({{"reclaimableCpu", cores(cpu.offer)}, {"reclaimableMemory", format_bytes(memory.offer)}});
  }
  return summary;
}

Json encode_usage(const Amounts& usage) {
  return {{"cpu", fmt::format("{}m", usage.cpu)}, {"memory", fmt::format("{}Ki", usage.memory / 1024)}};
}

std::optional<Amounts> machine_usage(const NodeStatusReport& report) {
  return report.usage ? std::optional(Amounts{report.usage->millicores, report.usage->memory_bytes}) : std::nullopt;
}

std::optional<Amounts> online_usage(const NodeStatusReport& report) {
  return report.reclaim ? report.reclaim->online_usage : std::nullopt;
}

std::optional<Amounts> reclaimable(const NodeStatusReport& report) {
  if (!report.reclaim || !report.reclaim->ledgers) return std::nullopt;
  return Amounts{report.reclaim->ledgers->cpu.offer, report.reclaim->ledgers->memory.offer};
}

Json encode_heartbeat_status(WallTime reported_at, const NodeStatusReport& current) {
  const auto machine = machine_usage(current);
  const auto online = online_usage(current);
  return {{"observedAt", format_time(current.observed_at)},
          {"reportObservedAt", format_time(reported_at)},
          {"usage", machine ? encode_usage(*machine) : Json()},
          {"onlineUsage", online ? encode_usage(*online) : Json()}};
}

// It has its owner's name.
Json encode_owned(const Kind& kind, const Kind& owner_kind, const Meta& owner) {
  const Json reference = {
      {"apiVersion", owner_kind.api_version()}, {"kind", owner_kind.name}, {"name", owner.name}, {"uid", owner.uid}};
  Json object = encode_head(kind, {.name = owner.name});
  object["metadata"]["ownerReferences"] = Json::array({reference});
  return object;
}

}  // namespace

bool has_changed(const NodeStatusReport& before, const NodeStatusReport& after) {
  const auto state = [](const NodeStatusReport& of) {
    return std::tie(of.inventory, of.not_ready, of.cleanup, of.host, of.report_interval);
  };
  return state(before) != state(after) || has_changed(before.reclaim, after.reclaim);
}

bool has_usage_moved(const NodeStatusReport& before, const NodeStatusReport& after, const Amounts& capacity) {
  constexpr std::int64_t most_percent = 5;
  return std::ranges::any_of(std::array{machine_usage, online_usage, reclaimable}, [&](const auto& amounts_of) {
    const auto was = amounts_of(before);
    const auto is = amounts_of(after);
    if (!was || !is) return was != is;
    return std::ranges::any_of(all_reclaimed, [&](ReclaimedResource resource) {
      return std::abs((*is)[resource] - (*was)[resource]) > capacity[resource] * most_percent / 100;
    });
  });
}

std::string encode_new_report(const Meta& node) { return encode_owned(NodeReport::kind, Node::kind, node).dump(); }

std::string encode_new_heartbeat(const Meta& owner, const NodeStatusReport& report) {
  Json heartbeat = encode_owned(NodeHeartbeat::kind, NodeReport::kind, owner);
  heartbeat["status"] = encode_heartbeat_status(report.observed_at, report);
  return heartbeat.dump();
}

std::string encode_heartbeat_patch(WallTime reported_at, const NodeStatusReport& current) {
  // One empty entry makes the API server stop tracking managedFields, which saves it work on each write.
  const Json metadata = {{"managedFields", Json::array({Json::object()})}};
  return Json{{"metadata", metadata}, {"status", encode_heartbeat_status(reported_at, current)}}.dump();
}

std::string encode_report_patch(const NodeStatusReport& report) {
  const bool is_ready = report.not_ready.empty();
  const Condition ready{"Ready", is_ready, is_ready ? "Serving" : "NotServing",
                        is_ready ? "The kubelet watches every resource" : report.not_ready.substr(0, longest_message),
                        report.ready_since};
  Json status = {{"observedAt", format_time(report.observed_at)},
                 {"fullReportInterval", nullptr},
                 {"agentVersion", report.agent_version},
                 {"conditions", encode_conditions(std::span(&ready, 1), 1)},
                 {"usage", nullptr},
                 {"reclaim", nullptr},
                 {"summary", encode_summary(report)},
                 {"host", encode_host(report.host)},
                 {"cleanup", or_null(report.cleanup)},
                 {"cleanupProblem", nullptr}};
  if (report.report_interval != Duration()) status["fullReportInterval"] = format_duration(report.report_interval);
  if (report.reclaim) status["reclaim"] = Json::parse(encode_reclaim_report(*report.reclaim, true));
  status.update(encode_inventory(report.inventory));
  if (const auto& usage = report.usage) {
    status["usage"] = encode_usage({usage->millicores, usage->memory_bytes});
    status["usage"]["window"] = format_duration(std::chrono::round<std::chrono::seconds>(usage->window));
  }
  return json_text(Json{{"status", std::move(status)}});
}

}  // namespace nodesteward::api
