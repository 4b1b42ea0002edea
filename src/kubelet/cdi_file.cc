#include "kubelet/cdi_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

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

}  // namespace

CdiFile::CdiFile(const std::string& directory, const std::string& resource)
    : path_(join_path(directory, file_stem(resource) + ".json")), kind_(cdi_kind(resource)) {}

Result<> CdiFile::sync(const CdiDevices& devices) {
  if (devices.empty() || (devices == written_ && identify_file(path_) == identity_)) return {};

  const std::string old_text = read_file(path_, max_file_bytes).value_or("");
  const auto old_devices = parse_devices(old_text);
  written_ = CdiDevices(old_devices.begin(), old_devices.end());

  // Former devices follow the present ones, the most recent first, so the limit drops the oldest.
  Json list = Json::array();
  for (const auto& [name, edits] : devices) list.push_back(to_json(name, edits));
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
  const Json spec = {{"cdiVersion", cdi_version}, {"kind", kind_}, {"devices", std::move(list)}};
  const std::string text = spec.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";

  if (text != old_text) {
    if (auto made = make_directories(parent_path(path_)); !made) return made;
    if (auto replaced = replace_file(path_, text, 0644); !replaced) return replaced;
  }
  written_ = devices;
  identity_ = identify_file(path_);
  return {};
}

bool CdiFile::holds(const std::string& name, const ContainerEdits& edits) const {
  const auto found = written_.find(name);
  return found != written_.end() && found->second == edits;
}

}  // namespace nodesteward::kubelet
