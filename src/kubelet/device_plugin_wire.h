// The device plugin protocol's messages as plain values, so that protobuf stays out of every other file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kubelet/container_edits.h"

namespace nodesteward::kubelet {

namespace method {
inline constexpr std::string_view register_plugin = "/v1beta1.Registration/Register";
inline constexpr std::string_view get_options = "/v1beta1.DevicePlugin/GetDevicePluginOptions";
inline constexpr std::string_view list_and_watch = "/v1beta1.DevicePlugin/ListAndWatch";
inline constexpr std::string_view get_preferred = "/v1beta1.DevicePlugin/GetPreferredAllocation";
inline constexpr std::string_view allocate = "/v1beta1.DevicePlugin/Allocate";
inline constexpr std::string_view pre_start = "/v1beta1.DevicePlugin/PreStartContainer";
}  // namespace method

using DeviceIds = std::vector<std::string>;

struct ListedDevice {
  std::string_view id;
  bool healthy = true;
  std::optional<int> numa_node;
};

struct Preference {
  DeviceIds available;
  DeviceIds required;
  std::size_t size = 0;
};

// A larger list ends the kubelet's stream, and a list cannot be split.
inline constexpr std::size_t max_list_bytes = std::size_t{4} * 1024 * 1024;
// At most what a device adds to a list beside its ID.
inline constexpr std::size_t list_bytes_per_device = 32;

std::string encode_registration(const std::string& resource, const std::string& socket_name);
std::string encode_options(bool wants_pre_start);
std::optional<DeviceIds> decode_pre_start(const std::string& request);
std::string encode_device_list(std::span<const ListedDevice> devices);

// Each of these has one entry for each container.
std::optional<std::vector<Preference>> decode_preferences(const std::string& request);
std::string encode_preferred(std::span<const DeviceIds> containers);
std::optional<std::vector<DeviceIds>> decode_allocate(const std::string& request);
std::string encode_allocation(std::span<const ContainerEdits> containers);

}  // namespace nodesteward::kubelet
