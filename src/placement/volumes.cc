#include "placement/volumes.h"

#include <algorithm>
#include <array>
#include <set>

namespace nodesteward::placement {
namespace {

using Type = api::PodVolume::Type;

// Each with the label that may stand in for it on the node.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> zone_labels{
    {{"topology.kubernetes.io/zone", ""},
     {"topology.kubernetes.io/region", ""},
     {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
     {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"}}};

// The scheduler and the kubelet look only at the node's labels here, so matchFields always holds.
bool meets_volumes_affinity(const api::Volume& volume, const api::Node& node) {
  return !volume.node_affinity || std::ranges::any_of(volume.node_affinity->terms, [&](const auto& term) {
    const bool is_empty = term.labels.requirements.empty() && term.fields.requirements.empty();
    return !is_empty && term.labels.matches(node.meta.labels);
  });
}

bool in_volumes_zones(const api::Volume& volume, const api::Node& node) {
  const auto& labels = node.meta.labels;
  if (std::ranges::none_of(zone_labels, [&](auto label) { return labels.has(label.first); })) return true;
  return std::ranges::all_of(zone_labels, [&](auto label) {
    const auto* zones = volume.meta.labels.find(label.first);
    const auto* own = labels.find(labels.has(label.first) ? label.first : label.second);
    // A volume in several zones joins them with "__".
    return zones == nullptr || (own != nullptr && ("__" + *zones + "__").contains("__" + *own + "__"));
  });
}

const api::Pod* user_of(const Cluster& cluster, const api::VolumeClaim& claim) {
  for (const auto& pod : cluster.snapshot().pods) {
    const bool names_it = std::ranges::count(pod->volumes, claim.meta.name, &api::PodVolume::claim) > 0;
    if (names_it && pod->meta.in_namespace == claim.meta.in_namespace && cluster.location_of(*pod)) return pod.get();
  }
  return nullptr;
}

}  // namespace

VolumeRules::VolumeRules(const Cluster& cluster, const api::Pod& pod) : cluster_(cluster) {
  for (const auto& source : pod.volumes) {
    if (source.type == Type::disk) {
      doubts_.push_back(fmt::format("volume {} is attached by an in-tree plugin", source.name));
    } else if (source.type == Type::ephemeral_claim &&
               (!pod.node.empty() || cluster.find_claim(pod, source) == nullptr)) {
      doubts_.push_back(fmt::format("ephemeral volume {} would have to be provisioned", source.name));
    } else if (source.type != Type::node_data) {
      add_claim(pod, source);
    }
  }
}

void VolumeRules::add_claim(const api::Pod& pod, const api::PodVolume& source) {
  const auto* claim = cluster_.find_claim(pod, source);
  if (claim == nullptr && !cluster_.snapshot().has_all_claims) {
    doubts_.push_back(fmt::format("claim {} is not in the input", source.claim));
    return;
  }
  if (claim == nullptr || claim->meta.deleting) {
    refusals_.push_back(
        fmt::format("claim {} {}", source.claim, claim != nullptr ? "is being deleted" : "does not exist"));
    return;
  }
  if (const auto* user = claim->one_pod_only ? user_of(cluster_, *claim) : nullptr)
    refusals_.push_back(fmt::format("claim {} is ReadWriteOncePod, and {} has it", source.claim, user->meta.name));
  const auto* volume = cluster_.find_volume(*claim);
  if (volume == nullptr) {
    doubts_.push_back(fmt::format("claim {} has no volume that we know of", source.claim));
    return;
  }
  if (volume->in_tree_disk)
    doubts_.push_back(fmt::format("volume {} is attached by an in-tree plugin", volume->meta.name));
  volumes_.push_back(volume);
}

void VolumeRules::check(NodeIndex index, Verdict& verdict) const {
  for (const auto& reason : refusals_) verdict.refuse("{}", reason);
  for (const auto& reason : doubts_) verdict.doubt("{}", reason);
  const api::Node& node = cluster_.node(index);
  for (const auto* volume : volumes_) {
    if (!meets_volumes_affinity(*volume, node) || !in_volumes_zones(*volume, node))
      verdict.refuse("volume {} cannot be reached from it", volume->meta.name);
  }
  if (!volumes_.empty() && !verdict.is_settled()) check_attach_limits(index, verdict);
}

void VolumeRules::check_attach_limits(NodeIndex index, Verdict& verdict) const {
  const auto* csi_node = cluster_.find_csi_node(index);
  if (csi_node == nullptr) return;
  for (const auto& [driver, attach_limit, has_topology] : csi_node->drivers) {
    if (!attach_limit) continue;
    const auto limit = *attach_limit;
    // Several volumes may name one disk.
    std::set<std::string_view> attached;
    for (const auto* other : cluster_.pods_on(index)) {
      for (const auto& source : other->volumes) {
        const auto* claim = cluster_.find_claim(*other, source);
        const auto* volume = claim != nullptr ? cluster_.find_volume(*claim) : nullptr;
        if (volume != nullptr && volume->csi_driver == driver) attached.insert(volume->csi_handle);
      }
    }
    const auto before = attached.size();
    for (const auto* volume : volumes_) {
      if (volume->csi_driver == driver) attached.insert(volume->csi_handle);
    }
    if (attached.size() > before && std::ssize(attached) > limit)
      verdict.refuse("it can attach only {} volumes of {}", limit, driver);
  }
}

}  // namespace nodesteward::placement
