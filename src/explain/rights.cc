#include "explain/rights.h"

#include <fmt/core.h>
#include <rights_yaml.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace nodesteward::explain {
namespace {

api::Value rights_file() {
  static const YamlPointer document = [] {
    Diagnostics diagnostics;
    return parse_yaml(rights_yaml, "rights.yaml", diagnostics).at(0);
  }();
  return api::Value(document);
}

// Empty if the pod serves no webhook.
std::string webhook_name(const api::DaemonPod& pod) {
  constexpr std::string_view joined = "--webhook=";
  for (std::size_t i = 0; i < pod.arguments.size(); ++i) {
    if (pod.arguments[i].starts_with(joined)) return pod.arguments[i].substr(joined.size());
    if (pod.arguments[i] == "--webhook" && i + 1 < pod.arguments.size()) return pod.arguments[i + 1];
  }
  return "";
}

std::set<std::string> switches_of(const api::DaemonPod& pod, const api::DaemonAccount& account) {
  std::set<std::string> switches(account.switches.begin(), account.switches.end());
  for (const std::string name : {"cordon", "dra", "cache"}) {
    if (!pod.has_argument("--no-" + name)) switches.insert(name);
  }
  if (pod.has_argument("--reclaim") || pod.has_argument("--config=/etc/nodesteward/reclaim.yaml"))
    switches.insert("reclaim");
  if (!webhook_name(pod).empty()) switches.insert("webhook");
  return switches;
}

}  // namespace

JobsByRight rights_of(const api::DaemonPod& pod, const api::DaemonAccount& account) {
  if (!pod.runs("controller") && (!pod.runs("agent") || pod.has_argument("--no-report"))) return {};
  const auto daemon = rights_file()[pod.arguments.front()];
  const auto switches = switches_of(pod, account);
  JobsByRight rights;
  for (const auto& rule : daemon.list("rules")) {
    const auto name = rule["name"].view() == "$webhook" ? webhook_name(pod) : rule["name"].text();
    const auto in_namespace = rule["namespace"].view() == "$release" ? pod.meta.in_namespace : rule["namespace"].text();
    for (const auto& id : rule.texts("jobs")) {
      const auto job = daemon["jobs"][id];
      if (!std::ranges::all_of(job.texts("when"), [&](const auto& each) { return switches.contains(each); })) continue;
      for (const auto& resource : rule.texts("resources")) {
        for (const auto& verb : rule.texts("verbs"))
          rights[{rule["group"].text(), resource, verb, name, in_namespace}].push_back(job["does"].text());
      }
    }
  }
  return rights;
}

std::string describe_right(const Right& right) {
  const auto is_namesake = [&](const api::Value& rule) {
    // The built-in resource has the shorter group, and goes without it.
    return rule["group"].view().size() < right.group.size() &&
           std::ranges::count(rule.texts("resources"), right.resource) > 0;
  };
  const bool has_namesake = std::ranges::any_of(rights_file()["controller"].list("rules"), is_namesake);
  return fmt::format("{} {}{}", right.verb, right.resource, has_namesake ? "." + right.group : "");
}

}  // namespace nodesteward::explain
