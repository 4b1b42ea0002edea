// Small clusters for the tests of placement, written in YAML's flow style.
#pragma once

#include <string>
#include <string_view>

#include "placement/fitter.h"

namespace nodesteward::placement {

class Scene {
 public:
  // A Ready node with 4 CPUs, 8Gi, 2 of example.com/gpu, room for 4 pods, and its name as the label `host`.
  Scene& node(std::string_view name, std::string_view labels = "", std::string_view spec = "");
  // `metadata` must name the pod.
  Scene& pod(std::string_view metadata, std::string_view spec, std::string_view status = "");
  Scene& add(std::string_view document);

  api::Snapshot snapshot() const;
  // What `marks` gives for one more pod.
  std::string fits(std::string_view spec, std::string_view labels = "", NodeState state = NodeState::as_is) const;

 private:
  std::string documents_;
};

const api::Pod& pod_named(const api::Snapshot& snapshot, std::string_view name);

// A mark for each node, in the order of their names: y for yes, n for no, and ? for unknown.
std::string marks(const Cluster& cluster, const api::Pod& pod, NodeState state = NodeState::as_is);

}  // namespace nodesteward::placement
