#include "kubelet/device_plugin_wire.h"

#include <algorithm>

#include "device_plugin.pb.h"

namespace nodesteward::kubelet {
namespace {

namespace proto = wire::device_plugin;

proto::Options our_options() {
  proto::Options options;
  options.set_has_preferences(true);
  return options;
}

void encode_edits(const ContainerEdits& edits, proto::Allocation::Container& container) {
  for (const auto& [name, value] : edits.env) {
    auto& variable = *container.add_env();
    variable.set_name(name);
    variable.set_value(value);
  }
  for (const auto& mount : edits.mounts) {
    auto& encoded = *container.add_mounts();
    encoded.set_host_path(mount.host_path);
    encoded.set_container_path(mount.container_path);
    encoded.set_read_only(mount.read_only);
  }
  for (const auto& node : edits.nodes) {
    auto& encoded = *container.add_nodes();
    encoded.set_host_path(node.host_path);
    encoded.set_container_path(node.container_path);
    encoded.set_permissions(node.permissions);
  }
  for (const auto& name : edits.cdi_devices) container.add_cdi_devices()->set_name(name);
}

}  // namespace

std::string encode_registration(const std::string& resource, const std::string& socket_name) {
  proto::Registration registration;
  registration.set_version("v1beta1");
  registration.set_socket_name(socket_name);
  registration.set_resource(resource);
  *registration.mutable_options() = our_options();
  return registration.SerializeAsString();
}

std::string encode_options(bool wants_pre_start) {
  auto options = our_options();
  options.set_wants_pre_start(wants_pre_start);
  return options.SerializeAsString();
}

std::optional<DeviceIds> decode_pre_start(const std::string& request) {
  proto::DevicesByContainer::Container message;
  if (!message.ParseFromString(request)) return std::nullopt;
  return DeviceIds(message.ids().begin(), message.ids().end());
}

std::string encode_device_list(std::span<const ListedDevice> devices) {
  // Messages that are joined end to end read as one, so a long list never has to be in memory as objects.
  std::string bytes;
  proto::DeviceList one;
  for (const auto& device : devices) {
    one.Clear();
    auto& encoded = *one.add_devices();
    encoded.set_id(device.id.data(), device.id.size());
    encoded.set_health(device.healthy ? "Healthy" : "Unhealthy");
    if (device.numa_node) encoded.mutable_topology()->add_nodes()->set_id(*device.numa_node);
    one.AppendToString(&bytes);
  }
  return bytes;
}

std::optional<std::vector<Preference>> decode_preferences(const std::string& request) {
  proto::PreferenceRequest message;
  if (!message.ParseFromString(request)) return std::nullopt;
  std::vector<Preference> preferences;
  for (const auto& container : message.containers()) {
    preferences.push_back({.available = {container.available().begin(), container.available().end()},
                           .required = {container.required().begin(), container.required().end()},
                           .size = static_cast<std::size_t>(std::max(container.size(), 0))});
  }
  return preferences;
}

std::string encode_preferred(std::span<const DeviceIds> containers) {
  proto::DevicesByContainer message;
  for (const auto& ids : containers) message.add_containers()->mutable_ids()->Add(ids.begin(), ids.end());
  return message.SerializeAsString();
}

std::optional<std::vector<DeviceIds>> decode_allocate(const std::string& request) {
  proto::DevicesByContainer message;
  if (!message.ParseFromString(request)) return std::nullopt;
  std::vector<DeviceIds> containers;
  for (const auto& container : message.containers())
    containers.emplace_back(container.ids().begin(), container.ids().end());
  return containers;
}

std::string encode_allocation(std::span<const ContainerEdits> containers) {
  proto::Allocation message;
  for (const auto& edits : containers) encode_edits(edits, *message.add_containers());
  return message.SerializeAsString();
}

}  // namespace nodesteward::kubelet
