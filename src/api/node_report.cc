#include "api/node_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/usage.h"

namespace nodesteward::api {

using Json = nlohmann::json;

std::string encode_new_report(const Meta& node) {
  const Json owner = {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", node.name}, {"uid", node.uid}};
  return Json{{"apiVersion", NodeReport::kind.api_version()},
              {"kind", NodeReport::kind.name},
              {"metadata", {{"name", node.name}, {"ownerReferences", Json::array({owner})}}}}
      .dump();
}

std::string encode_report_patch(const NodeStatusReport& report) {
  constexpr std::size_t longest_message = 1000;
  const bool is_ready = report.not_ready.empty();
  const Json ready = {
      {"type", "Ready"},
      {"status", is_ready ? "True" : "False"},
      {"reason", is_ready ? "Serving" : "NotServing"},
      {"message", is_ready ? "The kubelet watches every resource" : report.not_ready.substr(0, longest_message)},
      {"observedGeneration", 1},
      {"lastTransitionTime", format_time(report.ready_since)}};
  Json status = {{"observedAt", format_time(report.observed_at)},
                 {"agentVersion", report.agent_version},
                 {"conditions", Json::array({ready})},
                 {"usage", nullptr},
                 {"devices", Json::array()}};
  if (const auto& usage = report.usage) {
    status["usage"] = {{"cpu", fmt::format("{}m", usage->millicores)},
                       {"memory", fmt::format("{}Ki", usage->memory_bytes / 1024)},
                       {"window", format_duration(std::chrono::round<std::chrono::seconds>(usage->window))}};
  }
  for (const auto& resource : report.devices) {
    Json unhealthy = Json::array();
    for (const auto& [name, reason] : resource.unhealthy)
      unhealthy.push_back({{"name", name}, {"reason", reason.substr(0, longest_message)}});
    status["devices"].push_back({{"resource", resource.resource},
                                 {"total", resource.total},
                                 {"healthy", resource.healthy},
                                 {"unhealthy", std::move(unhealthy)}});
  }
  return Json{{"status", std::move(status)}}.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace nodesteward::api
