#include "devices/history_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/durable_files.h"
#include "base/files.h"
#include "base/json_text.h"
#include "base/paths.h"
#include "devices/allocation.h"
#include "kubelet/cdi_spec.h"
#include "kubelet/checkpoint.h"
#include "kubelet/resource_names.h"

namespace nodesteward::devices {
namespace {

constexpr int id_record_version = 1;
constexpr int held_nodes_version = 1;
constexpr std::size_t max_history_file_bytes = std::size_t{64} * 1024 * 1024;

// Beside the sockets, because that is the one lasting folder that every install of a device plugin can write.
std::string id_record_path(const std::string& plugin_directory, const std::string& resource) {
  return join_path(plugin_directory, kubelet::file_stem(resource) + ".ids.json");
}

Result<IdRecord> read_id_record(const std::string& path) {
  const auto text = read_file(path, max_history_file_bytes);
  if (!text) return text.error().system_code == ENOENT ? Result<IdRecord>() : std::unexpected(text.error());
  auto record = decode_id_record(*text);
  if (!record) return failure(fmt::format("read {}: {}", path, record.error().message));
  return record;
}

// In a folder that a reboot empties, as it ends the containers. Runtimes read only the JSON and YAML files there.
std::string held_nodes_path(const std::string& cdi_directory, const std::string& resource) {
  return join_path(cdi_directory, kubelet::file_stem(resource) + ".held");
}

Result<> add_held_nodes(const std::string& path, HeldNodes& nodes) {
  const auto text = read_file(path, max_history_file_bytes);
  if (!text) return text.error().system_code == ENOENT ? Result<>() : std::unexpected(text.error());
  try {
    const auto json = nlohmann::json::parse(*text);
    if (json.at("version") != held_nodes_version) return failure("read " + path + ": a newer release wrote it");
    for (const auto& entry : json.at("nodes")) {
      HeldNode node;
      entry.at("holder").get_to(node.holder);
      entry.at("path").get_to(node.path);
      entry.at("identity").get_to(node.identity);
      nodes.insert(std::move(node));
    }
    return {};
  } catch (const nlohmann::json::exception&) {
    return failure("read " + path + ": it is damaged");
  }
}

// With `cdi: true` the kubelet has only the names of the entries in our CDI file.
void add_allocations(const std::vector<kubelet::Allocation>& allocations, const std::string& cdi_directory,
                     Histories& histories) {
  std::map<std::string, kubelet::CdiDevices> cdi_files;
  for (const auto& allocation : allocations) {
    const auto& resource = allocation.resource;
    Holding holding{allocation.ids, allocation.host_paths, allocation.holder, allocation.mount_sources};
    for (const auto& name : allocation.cdi_devices) {
      if (!cdi_files.contains(resource)) {
        const auto path = join_path(cdi_directory, kubelet::file_stem(resource) + ".json");
        cdi_files[resource] = kubelet::decode_cdi_spec(read_file(path, max_history_file_bytes).value_or(""));
      }
      const auto& entries = cdi_files[resource];
      if (const auto entry = entries.find(name.substr(name.find('=') + 1)); entry != entries.end())
        holding.add_paths(entry->second.nodes, entry->second.mounts);
    }
    History& history = histories[resource];
    history.holdings.push_back(std::move(holding));
    // No other plugin sets that variable.
    history.is_ours |= std::ranges::count(allocation.variables, id_variables(resource).back()) > 0;
    history.is_forgotten = !allocation.is_registered;
  }
}

}  // namespace

std::string encode_id_record(const IdRecord& record) {
  nlohmann::json json{{"version", id_record_version}, {"groups", nlohmann::json::object()}};
  for (const auto& [group, devices] : record) {
    auto& list = json["groups"][group] = nlohmann::json::array();
    for (const auto& device : devices)
      list.push_back({{"name", device.name}, {"hashInput", device.hash_input}, {"paths", device.paths}});
  }
  return json_text(json) + "\n";
}

Result<IdRecord> decode_id_record(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("version") != id_record_version) return failure("a newer release wrote it");
    IdRecord record;
    for (const auto& [group, devices] : json.at("groups").get_ref<const nlohmann::json::object_t&>()) {
      for (const auto& device : devices.get_ref<const nlohmann::json::array_t&>()) {
        KnownDevice known;
        device.at("name").get_to(known.name);
        device.at("hashInput").get_to(known.hash_input);
        device.at("paths").get_to(known.paths);
        if (known.name.empty() || known.hash_input.empty()) return failure("it is damaged");
        record[group].push_back(std::move(known));
      }
    }
    return record;
  } catch (const nlohmann::json::exception&) {
    return failure("it is damaged");
  }
}

std::vector<std::string> read_histories(const Config& config, const std::string& plugin_directory,
                                        const std::string& cdi_directory, Histories& histories) {
  std::vector<std::string> warnings;
  for (auto& [resource, history] : histories) history.is_ours = true;
  const auto allocations = kubelet::read_allocations(plugin_directory);
  if (allocations) {
    add_allocations(*allocations, cdi_directory, histories);
  } else if (std::ranges::any_of(config, [](const auto& resource) { return !resource.groups.empty(); })) {
    warnings.push_back("cannot tell which devices pods hold: cannot " + allocations.error().message);
  }
  for (const auto& resource : config) {
    if (resource.groups.empty()) continue;
    History& history = histories[resource.name];
    history.has_all_holdings = allocations.has_value();
    if (!history.record.empty() || std::ranges::none_of(resource.groups, needs_record)) continue;
    if (auto record = read_id_record(id_record_path(plugin_directory, resource.name))) {
      history.record = std::move(*record);
    } else {
      warnings.push_back(
          fmt::format("{}: its IDs are worked out anew: cannot {}", resource.name, record.error().message));
    }
  }
  for (auto& [resource, history] : histories) {
    if (history.holdings.empty() && history.has_all_holdings) continue;
    if (const auto added = add_held_nodes(held_nodes_path(cdi_directory, resource), history.nodes); !added)
      warnings.push_back(fmt::format("{}: only the present numbers of its held devices are known: cannot {}", resource,
                                     added.error().message));
  }
  return warnings;
}

Result<> save_id_record(const std::string& plugin_directory, const std::string& resource, const IdRecord& record) {
  if (record.empty() || !is_directory(plugin_directory)) return {};
  const auto path = id_record_path(plugin_directory, resource);
  const auto text = encode_id_record(record);
  if (const auto stored = read_file(path, text.size()); stored && *stored == text) return {};
  return replace_file_durably(path, text, 0644);
}

Result<> save_held_nodes(const std::string& cdi_directory, const std::string& resource, const HeldNodes& nodes) {
  const auto path = held_nodes_path(cdi_directory, resource);
  if (nodes.empty()) return identify_file(path) ? remove_file(path) : Result<>();
  nlohmann::json json{{"version", held_nodes_version}};
  for (const auto& node : nodes)
    json["nodes"].push_back({{"holder", node.holder}, {"path", node.path}, {"identity", node.identity}});
  return ensure_file(path, json_text(json) + "\n", 0644);
}

}  // namespace nodesteward::devices
