// Decide: which devices a container should get, and what it is given with them. Pure.
#pragma once

#include <array>
#include <map>
#include <span>
#include <string>

#include "base/error.h"
#include "devices/config.h"
#include "devices/device.h"
#include "kubelet/cdi_file.h"
#include "kubelet/device_plugin_wire.h"

namespace nodesteward::devices {

// "VISIBLE_DEVICES/example.com/npu", and "VISIBLE_DEVICES_EXAMPLE_COM_NPU" for shells. Both list the container's IDs.
std::array<std::string, 2> id_variables(const std::string& resource);

// Those of sriov-network-device-plugin, for these devices of a container. None if they are not from its config.
std::map<std::string, std::string> sriov_variables(const std::string& resource, std::span<const Device> devices);

// Fails only on an unknown ID. A device that has just turned unhealthy is still given: an error would fail the pod
// for good, while a container that cannot start is tried again.
Result<kubelet::ContainerEdits> allocate(const ResourceConfig& resource, const Devices& devices,
                                         const kubelet::DeviceIds& ids);

// The part of a device that goes into our CDI file. Empty if it needs no entry there.
kubelet::ContainerEdits cdi_part(const Hardware& hardware);

// Stays within one NUMA node if any has enough, and within as few as it can otherwise. Shares of different hardware
// come before a second share of the same, and the least used hardware comes first.
kubelet::DeviceIds prefer(const Devices& devices, const kubelet::Preference& preference);

}  // namespace nodesteward::devices
