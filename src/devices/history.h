// What the host cannot tell of a resource: under which IDs its devices were offered, and what pods were given.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "devices/config.h"
#include "kubelet/container_edits.h"

namespace nodesteward::devices {

using Paths = std::vector<std::string>;

// A device of a `paths` or `usb` group, as it was last offered.
struct KnownDevice {
  std::string name{};
  std::string hash_input{};  // Its paths when it was first seen, joined.
  Paths paths{};             // Its USB nodes, or one match for each path of its group: empty where it has none.
  bool operator==(const KnownDevice&) const = default;
};
using KnownDevices = std::vector<KnownDevice>;

// By the selectors of their group, so an edited group starts anew.
using IdRecord = std::map<std::string, KnownDevices>;

// What one container, or one request of a claim, was given of a resource.
struct Holding {
  std::vector<std::string> ids{};
  Paths paths{};  // On the host.
  std::string holder{};
  Paths mount_sources{};   // Those that the kubelet passes to the runtime at each start, which is not so with CDI.
  bool is_recent = false;  // It is known only from our answer to the kubelet, which names no pod.

  void add_paths(const std::vector<kubelet::DeviceNode>& nodes, const std::vector<kubelet::Mount>& mounts);
  // Whether it has this file, or a file in this folder.
  bool reaches(const std::string& path) const;
  bool operator==(const Holding&) const = default;
};
using Holdings = std::vector<Holding>;

// What a device's path led to while a pod held it. A container keeps the device number that it started with.
struct HeldNode {
  std::string holder{};
  std::string path{};
  std::string identity{};  // The device number, or for a stand-in the file that its link led to.
  auto operator<=>(const HeldNode&) const = default;
};
using HeldNodes = std::set<HeldNode>;

struct History {
  IdRecord record{};
  Holdings holdings{};
  bool has_all_holdings = true;
  HeldNodes nodes{};
  bool is_ours = false;       // An agent gave out what is held, and not another plugin.
  bool is_forgotten = false;  // Pods hold its devices, and the kubelet knows no plugin for it.
};
using Histories = std::map<std::string, History>;  // By resource, also those that the config lacks.

// The kubelet knows which devices are taken by these IDs alone, so how they are made must never change.
std::string make_id(IdStyle style, const std::string& name, const std::string& hash_input, std::uint32_t share);

// Whether the IDs of its devices would otherwise depend on what else is plugged in.
inline bool needs_record(const Group& group) { return group.paths.size() > 1 || !group.usb.empty(); }

// Whether a scan would find this path with that selector.
bool selects(const PathSelector& selector, const std::string& path);

}  // namespace nodesteward::devices
