#include "kubelet/cdi_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_text.h"
#include "base/paths.h"
#include "kubelet/resource_names.h"

namespace nodesteward::kubelet {
namespace {

using Json = nlohmann::json;

// The lowest version that has hostPath. A runtime ignores a file whose version it does not know.
constexpr std::string_view cdi_version = "0.5.0";
constexpr std::size_t max_file_bytes = std::size_t{64} * 1024 * 1024;

Json to_json(const std::string& name, const ContainerEdits& edits) {
  Json json;
  for (const auto& node : edits.nodes) {
    json["deviceNodes"].push_back(
        {{"path", node.container_path}, {"hostPath", node.host_path}, {"permissions", node.permissions}});
  }
  for (const auto& mount : edits.mounts) {
    json["mounts"].push_back({{"hostPath", mount.host_path},
                              {"containerPath", mount.container_path},
                              {"options", {"rbind", "rprivate", mount.read_only ? "ro" : "rw"}}});
  }
  for (const auto& [variable, value] : edits.env)
    json["env"].push_back(std::string(variable).append("=").append(value));
  return {{"name", name}, {"containerEdits", std::move(json)}};
}

std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

const Json& list_at(const Json& object, const char* key) {
  static const Json none = Json::array();
  const auto found = object.find(key);
  return found != object.end() && found->is_array() ? *found : none;
}

// Takes back only what to_json writes, so that damage to the file is not carried into the next one.
ContainerEdits from_json(const Json& json) {
  ContainerEdits edits;
  for (const auto& node : list_at(json, "deviceNodes")) {
    DeviceNode read{text_at(node, "hostPath"), text_at(node, "path"), text_at(node, "permissions")};
    if (!read.container_path.empty() && read.permissions.find_first_not_of("rwm") == std::string::npos)
      edits.nodes.push_back(std::move(read));
  }
  for (const auto& mount : list_at(json, "mounts")) {
    const auto& options = list_at(mount, "options");
    Mount read{text_at(mount, "hostPath"), text_at(mount, "containerPath"), options.empty() || options.back() != "rw"};
    if (!read.host_path.empty() && !read.container_path.empty()) edits.mounts.push_back(std::move(read));
  }
  for (const auto& entry : list_at(json, "env")) {
    const auto text = entry.is_string() ? entry.get<std::string>() : "";
    const auto equals = text.find('=');
    if (equals != std::string::npos && equals > 0) edits.env[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return edits;
}

std::vector<std::pair<std::string, ContainerEdits>> parse_devices(const std::string& text) {
  std::vector<std::pair<std::string, ContainerEdits>> devices;
  const Json spec = Json::parse(text, nullptr, false);
  for (const auto& device : list_at(spec, "devices")) {
    const auto name = text_at(device, "name");
    if (!is_cdi_device_name(name) || !device.contains("containerEdits")) continue;
    auto edits = from_json(device["containerEdits"]);
    if (edits != ContainerEdits()) devices.emplace_back(name, std::move(edits));
  }
  return devices;
}

// A former entry may hold the target of a link that is gone, and that file may now belong to a present device.
bool reaches_another_device(const ContainerEdits& former, const std::multimap<std::string, std::string>& present) {
  return std::ranges::any_of(former.nodes, [&](const DeviceNode& node) {
    const auto [first, last] = present.equal_range(node.host_path);
    return first != last &&
           std::none_of(first, last, [&](const auto& use) { return use.second == node.container_path; });
  });
}

std::string spec_text(std::string_view kind, Json devices) {
  return json_text(Json{{"cdiVersion", cdi_version}, {"kind", kind}, {"devices", std::move(devices)}}, 2) + "\n";
}

Json to_json(const CdiDevices& devices) {
  Json list = Json::array();
  for (const auto& [name, edits] : devices) list.push_back(to_json(name, edits));
  return list;
}

}  // namespace

std::string encode_cdi_spec(std::string_view kind, const CdiDevices& devices) {
  return spec_text(kind, to_json(devices));
}

CdiDevices decode_cdi_spec(const std::string& text) {
  const auto devices = parse_devices(text);
  return {devices.begin(), devices.end()};
}

CdiFile::CdiFile(const std::string& directory, const std::string& resource)
    : path_(join_path(directory, file_stem(resource) + ".json")), kind_(cdi_kind(resource)) {}

Result<> CdiFile::sync(const CdiDevices& devices) {
  if (devices.empty() || (devices == written_ && identify_file(path_) == identity_)) return {};

  const auto old_devices = parse_devices(read_file(path_, max_file_bytes).value_or(""));
  written_ = CdiDevices(old_devices.begin(), old_devices.end());

  // Former devices follow the present ones, the most recent first, so the limit drops the oldest.
  Json list = to_json(devices);
  std::multimap<std::string, std::string> nodes;
  for (const auto& [name, edits] : devices) {
    for (const auto& node : edits.nodes) nodes.emplace(node.host_path, node.container_path);
  }
  CdiDevices former;
  for (const auto& [name, edits] : old_devices) {
    if (!devices.contains(name) && !reaches_another_device(edits, nodes) && former.size() < max_former_devices &&
        former.emplace(name, edits).second)
      list.push_back(to_json(name, edits));
  }
  if (auto stored = ensure_file(path_, spec_text(kind_, std::move(list)), 0644); !stored) return stored;
  written_ = devices;
  identity_ = identify_file(path_);
  return {};
}

bool CdiFile::holds(const std::string& name, const ContainerEdits& edits) const {
  const auto found = written_.find(name);
  return found != written_.end() && found->second == edits;
}

}  // namespace nodesteward::kubelet
