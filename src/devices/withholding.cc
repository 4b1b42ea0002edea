#include "devices/withholding.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"

namespace nodesteward::devices {
namespace {

// Whether the config gives this file to one device only. A PCI or CDI device needs no look: its ID never changes.
bool is_for_one_device(const ResourceConfig& resource, const std::string& path) {
  std::size_t uses = 0;
  for (const auto& group : resource.groups) {
    for (const auto& selector : group.paths) {
      if (selects(selector, path)) uses += group.paths.size() == 1 ? 1 : selector.limit;
    }
  }
  return uses == 1 || (uses == 0 && path.starts_with("/dev/bus/usb/"));
}

// The files that a holder has, and that none of its IDs stands for now.
struct StrayFiles {
  Holding holding;
  bool has_unlisted_id = false;
};

std::vector<StrayFiles> find_stray_files(const Holdings& holdings, const Devices& devices) {
  std::unordered_map<std::string_view, const Hardware*> listed;
  for (const auto& device : devices) listed.emplace(device.id, device.hardware.get());
  std::vector<StrayFiles> strays;
  for (const auto& holding : holdings) {
    StrayFiles stray{holding};
    Holding now;
    for (const auto& id : holding.ids) {
      const auto found = listed.find(id);
      stray.has_unlisted_id |= found == listed.end();
      if (found == listed.end()) continue;
      now.add_paths(found->second->edits.nodes, found->second->edits.mounts);
      now.add_paths(found->second->unresolved_nodes, {});
    }
    const std::set<std::string> explained(now.paths.begin(), now.paths.end());
    std::erase_if(stray.holding.paths, [&](const std::string& path) { return explained.contains(path); });
    if (!stray.holding.paths.empty()) strays.push_back(std::move(stray));
  }
  return strays;
}

}  // namespace

void withhold_files_in_use(const ResourceConfig& resource, const Holdings& holdings, const ResolvePath& resolve,
                           Discovery& discovery) {
  if (holdings.empty()) return;
  const auto strays = find_stray_files(holdings, discovery.devices);
  if (strays.empty()) return;
  std::set<std::string> held_ids;
  for (const auto& holding : holdings) held_ids.insert(holding.ids.begin(), holding.ids.end());
  std::map<std::string, std::vector<Device*>> shares_by_hardware;
  for (auto& device : discovery.devices) shares_by_hardware[device.hardware->id].push_back(&device);

  for (auto& [hardware_id, shares] : shares_by_hardware) {
    auto marked = std::make_shared<Hardware>(*shares.front()->hardware);
    if (!marked->healthy()) continue;
    std::set<std::string> other_ids;
    for (const auto& path : marked->configured_paths()) {
      const auto target = resolve(path);
      for (const auto& [holding, has_unlisted_id] : strays) {
        const bool has_it = std::ranges::count(holding.paths, path) > 0 || (has_unlisted_id && holding.reaches(target));
        if (!has_it || !is_for_one_device(resource, path)) continue;
        other_ids.insert(holding.ids.begin(), holding.ids.end());
        marked->problem = fmt::format("{} still holds {} under another ID", holding.holder, path);
      }
    }
    if (other_ids.empty()) continue;
    discovery.waits_for_pods = true;
    // A restarted kubelet may reject a pod whose own share is unhealthy, so the free shares go first.
    std::ranges::reverse(shares);
    std::ranges::stable_partition(shares, [&](const Device* share) { return !held_ids.contains(share->id); });
    if (other_ids.size() < shares.size()) {
      shares.resize(other_ids.size());
      discovery.notes.push_back(
          fmt::format("{} has {} fewer on offer: {}", marked->name, plural(shares.size(), "share"), marked->problem));
    }
    for (auto* share : shares) share->hardware = marked;
  }
}

}  // namespace nodesteward::devices
