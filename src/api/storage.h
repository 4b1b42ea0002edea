// What placement needs to know of volumes.
#pragma once

#include <optional>
#include <string>

#include "api/meta.h"

namespace nodesteward::api {

struct VolumeClaim {
  static constexpr Kind kind{"PersistentVolumeClaim", "/api/v1", "persistentvolumeclaims", true};
  static VolumeClaim decode(const Value& object);

  Meta meta{};
  std::string volume{};  // Empty until it is bound.
  bool one_pod_only = false;
};

struct Volume {
  static constexpr Kind kind{"PersistentVolume", "/api/v1", "persistentvolumes", true};
  static Volume decode(const Value& object);

  Meta meta{};
  std::optional<NodeSelector> node_affinity{};
  std::string csi_driver{};
  std::string csi_handle{};
  bool in_tree_disk = false;  // Attached under rules that we do not model.
};

struct CsiNode {
  static constexpr Kind kind{"CSINode", "/apis/storage.k8s.io/v1", "csinodes", true};
  static CsiNode decode(const Value& object);

  Meta meta{};
  std::vector<std::pair<std::string, std::int64_t>> attach_limits{};  // By driver, for those that have one.
};

}  // namespace nodesteward::api
