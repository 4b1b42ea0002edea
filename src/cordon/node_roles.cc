#include "cordon/node_roles.h"

#include <algorithm>
#include <array>
#include <span>

namespace nodesteward::cordon {
namespace {

// A label or a taint. An empty value stands for any.
struct RoleMark {
  std::string_view key;
  std::string_view value{};
};

constexpr auto control_plane_marks = std::to_array<RoleMark>({
    {"node-role.kubernetes.io/control-plane"},
    {"node-role.kubernetes.io/master"},
    {"node-role.kubernetes.io/controlplane"},      // RKE
    {"node-role.kubernetes.io/etcd"},              // RKE, RKE2, k3s and kOps
    {"node-role.kubernetes.io/api-server"},        // kOps
    {"node-role.kubernetes.io/arbiter"},           // OpenShift
    {"node-role.kubernetes.io/controller"},        // Typhoon
    {"node.kubernetes.io/controller"},             // Typhoon
    {"node.kubernetes.io/master"},                 // bootkube
    {"node.kubernetes.io/microk8s-controlplane"},  // MicroK8s
    {"node.k0sproject.io/role", "control-plane"},
    {"kubernetes.io/role", "master"},
    {"kubernetes.io/role", "control-plane"},
    {"kubernetes.io/role", "etcd"},
    {"node.kubernetes.io/role", "master"},
    {"node.kubernetes.io/role", "control-plane"},
});

constexpr auto virtual_marks = std::to_array<RoleMark>({
    {"type", "virtual-kubelet"},
    {"virtual-kubelet.io/provider"},
    {"eks.amazonaws.com/compute-type", "fargate"},
    {"virtualization", "virtualnode2"},                    // AKS
    {"node-role.kubernetes.io/virtual-node"},              // OKE
    {"node.kubernetes.io/instance-type", "eklet"},         // Tencent
    {"eks.tke.cloud.tencent.com/eklet"},                   // Tencent
    {"node.kubernetes.io/instance-type", "virtual-node"},  // Volcengine
    {"bursting.cci.io/node-type", "virtual-kubelet"},      // Huawei
    {"liqo.io/type", "virtual-node"},
    {"virtual-node.liqo.io/not-allowed"},
    {"virtual-node.interlink/type"},
    {"virtual-node.interlink/no-schedule"},
    {"vcluster.loft.sh/fake-node", "true"},
});

bool has_any(const api::Node& node, std::span<const RoleMark> marks) {
  const auto is_mark = [&](std::string_view key, std::string_view value) {
    return std::ranges::any_of(
        marks, [&](const RoleMark& mark) { return mark.key == key && (mark.value.empty() || mark.value == value); });
  };
  return std::ranges::any_of(node.meta.labels.entries(),
                             [&](const auto& label) { return is_mark(label.first, label.second); }) ||
         std::ranges::any_of(node.taints, [&](const auto& taint) { return is_mark(taint.key, taint.value); });
}

}  // namespace

bool is_control_plane(const api::Node& node) { return has_any(node, control_plane_marks); }

bool is_virtual(const api::Node& node) { return has_any(node, virtual_marks); }

bool is_out_of_service(const api::Node& node) { return node.has_taint("node.kubernetes.io/out-of-service"); }

}  // namespace nodesteward::cordon
