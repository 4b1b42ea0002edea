#include "api/nodesteward/power_policy.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "api/k8s/json_encode.h"
#include "api/nodesteward/spec_fields.h"
#include "base/text.h"
#include "document/tree_to_json.h"
#include "http/tls.h"
#include "http/url.h"

namespace nodesteward::api {
namespace {

constexpr std::uint32_t max_idle_watts = 65535;

// The same for all spellings of one address, and empty for an invalid one. An error never quotes the address.
std::string check_bmc_address(const Field& field, const std::string& address, PowerDriver driver) {
  if (driver == PowerDriver::job) return address;
  if (driver == PowerDriver::metal3) {
    const auto parts = split(address, '/');
    if (parts.size() == 2 && std::ranges::all_of(parts, is_dns_name)) return address;
    field.error("must name a BareMetalHost as NAMESPACE/NAME");
    return "";
  }
  const auto url = parse_url(address, "https");
  if (url && url->scheme == "https" && !address.contains('@')) return url->text();
  field.error("must be an https URL without a login, such as https://10.0.0.5; the login belongs in the Secret");
  return "";
}

std::vector<Machine> read_machines(const Field& spec, PowerDriver driver) {
  std::vector<Machine> machines;
  std::set<std::string> names;
  std::map<std::string, std::string> names_by_address;
  const auto usual_secret = spec["credentialsSecret"].trimmed();
  const auto usual_watts = spec["idleWatts"].integer(0, max_idle_watts).value_or(0);
  for (const auto& item : spec.require("nodes").items()) {
    if (!item.expect_mapping({"name", "address", "fingerprint", "credentialsSecret", "idleWatts"})) continue;
    Machine machine{item.require("name").trimmed(), item.require("address").trimmed(), item["fingerprint"].trimmed(),
                    item["credentialsSecret"].text_or(usual_secret),
                    item["idleWatts"].integer(0, max_idle_watts).value_or(usual_watts)};
    if (!names.insert(machine.name).second) item["name"].error(quote(machine.name) + " is listed twice");
    if (!machine.fingerprint.empty() && !parse_fingerprint(machine.fingerprint))
      item["fingerprint"].error("must be the 64 hexadecimal digits of a SHA-256 fingerprint, with or without colons");
    if (driver == PowerDriver::redfish && machine.credentials_secret.empty())
      item.error("needs a credentialsSecret, here or in the spec");
    const auto address = item["address"] ? check_bmc_address(item["address"], machine.address, driver) : "";
    if (address.empty()) continue;
    if (const auto [other, is_new] = names_by_address.emplace(address, machine.name); !is_new)
      item["address"].error(fmt::format("is also the address of {}", quote(other->second)));
    machines.push_back(std::move(machine));
  }
  return machines;
}

std::string read_job_template(const Field& field) {
  if (!field.expect_mapping({"metadata", "spec"})) return "";
  const Field containers = field.require("spec").require("containers");
  if (containers && containers.items().size() != 1) containers.error("must have exactly one container");
  return to_json(*field.node());
}

PowerStatus decode_power_status(const Value& status) {
  const auto decode_node = [](const Value& node) {
    return PowerStatus::NodeEntry{{node["name"].text(), node["address"].text(), node["fingerprint"].text(),
                                   node["credentialsSecret"].text(), node["idleWatts"].count()},
                                  node["state"].text(),
                                  node["reason"].text(),
                                  node["message"].text(),
                                  node["emptySince"].time()};
  };
  // So that no sum of them can overflow.
  const auto total = [&](std::string_view key) {
    return std::clamp<std::int64_t>(status["savings"][key].integer(), 0, std::int64_t{1} << 50);
  };
  PowerStatus decoded{.observed_generation = status["observedGeneration"].integer(),
                      .conditions = decode_conditions(status),
                      .on = status["poweredOn"].count(),
                      .off = status["poweredOff"].count(),
                      .changing = status["changing"].count(),
                      .savings = {total("offSeconds"), total("measuredJoules"), total("configuredJoules")},
                      .last_check = status["lastCheckTime"].time().value_or(WallTime()),
                      .nodes = decode_list(status, "nodes", decode_node)};
  std::ranges::stable_sort(decoded.nodes, {}, [](const auto& entry) { return std::string_view(entry.machine.name); });
  return decoded;
}

}  // namespace

void PowerSavings::add(const PowerSavings& more) {
  off_seconds += more.off_seconds;
  measured_joules += more.measured_joules;
  configured_joules += more.configured_joules;
}

const PowerStatus::NodeEntry* PowerStatus::find(const std::string& node) const {
  const auto found = std::ranges::partition_point(nodes, [&](const auto& entry) { return entry.machine.name < node; });
  return found != nodes.end() && found->machine.name == node ? &*found : nullptr;
}

PowerSpec read_power_spec(const Field& manifest) {
  constexpr std::chrono::seconds second{1};
  PowerSpec spec;
  manifest.expect_mapping({"apiVersion", "kind", "metadata", "spec", "status"});
  const Field field = manifest.require("spec");
  if (!field.expect_mapping({"dryRun", "driver", "nodes", "credentialsSecret", "caBundle", "jobTemplate", "idleWatts",
                             "emptyFor", "warmSpares", "shutdownTimeout", "allowForceOff", "bootTimeout",
                             "powerOnInterval", "maxCyclesPerDay", "maxOffTime", "stayOnFor", "maxUnreadyPercent"}))
    return spec;
  spec.dry_run = field["dryRun"].boolean().value_or(spec.dry_run);
  spec.driver = static_cast<PowerDriver>(field.require("driver").choice({"Redfish", "Metal3", "Job"}).value_or(0));
  spec.machines = read_machines(field, spec.driver);
  spec.ca_bundle = field["caBundle"].text().value_or("");
  if (spec.driver == PowerDriver::job) spec.job_template = read_job_template(field.require("jobTemplate"));
  spec.empty_for = read_duration(field["emptyFor"], spec.empty_for);
  spec.warm_spares = field["warmSpares"].integer(0, max_count).value_or(spec.warm_spares);
  spec.shutdown_timeout = read_duration(field["shutdownTimeout"], spec.shutdown_timeout, second);
  spec.allow_force_off = field["allowForceOff"].boolean().value_or(spec.allow_force_off);
  if (spec.driver == PowerDriver::metal3 && !spec.allow_force_off)
    field["allowForceOff"].error("must be true with Metal3, which itself cuts the power if a graceful shutdown fails");
  spec.boot_timeout = read_duration(field["bootTimeout"], spec.boot_timeout, second);
  spec.power_on_interval = read_duration(field["powerOnInterval"], spec.power_on_interval);
  spec.max_cycles_per_day = field["maxCyclesPerDay"].integer(1, 48).value_or(spec.max_cycles_per_day);
  spec.max_off_time = read_duration(field["maxOffTime"], spec.max_off_time, second);
  spec.stay_on_for = read_duration(field["stayOnFor"], spec.stay_on_for);
  spec.max_unready_percent = field["maxUnreadyPercent"].integer(1, 100).value_or(spec.max_unready_percent);
  return spec;
}

PowerPolicy PowerPolicy::decode(const Value& object) {
  Diagnostics diagnostics;
  PowerPolicy policy{.meta = decode_meta(object["metadata"]),
                     .finalizers = object["metadata"].texts("finalizers"),
                     .spec = read_power_spec(Field::document(object.tree(), "", diagnostics)),
                     .status = decode_power_status(object["status"])};
  policy.problem = diagnostics.first_error();
  return policy;
}

std::string encode_finalizer(const PowerPolicy& policy, bool adds) {
  auto finalizers = policy.finalizers;
  std::erase(finalizers, power_finalizer);
  if (adds) finalizers.emplace_back(power_finalizer);
  Json patch = merge_patch_for(policy.meta);
  patch["metadata"]["finalizers"] = finalizers;
  return json_text(patch);
}

std::string encode_status(const PowerStatus& status) {
  const auto encode_node = [](const PowerStatus::NodeEntry& node) {
    Json entry = {{"name", node.machine.name}, {"state", node.state}, {"reason", node.reason}};
    put(entry, "address", node.machine.address);
    put(entry, "fingerprint", node.machine.fingerprint);
    put(entry, "credentialsSecret", node.machine.credentials_secret);
    put(entry, "idleWatts", node.machine.idle_watts);
    put(entry, "message", node.message);
    if (node.empty_since) entry["emptySince"] = format_time(*node.empty_since);
    return entry;
  };
  return json_text(Json{{"observedGeneration", status.observed_generation},
                        {"conditions", encode_conditions(status.conditions, status.observed_generation)},
                        {"poweredOn", status.on},
                        {"poweredOff", status.off},
                        {"changing", status.changing},
                        {"savings",
                         {{"offSeconds", status.savings.off_seconds},
                          {"measuredJoules", status.savings.measured_joules},
                          {"configuredJoules", status.savings.configured_joules}}},
                        {"lastCheckTime", format_time(status.last_check)},
                        {"nodes", encode_list(status.nodes, encode_node)}});
}

}  // namespace nodesteward::api
