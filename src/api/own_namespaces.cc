#include "api/own_namespaces.h"

#include "api/cleanup.h"

namespace nodesteward::api {

OurBinding OurBinding::decode(const Value& object) {
  OurBinding binding{decode_meta(object["metadata"])};
  for (const auto& subject : object.list("subjects")) {
    if (subject["kind"].view() == "ServiceAccount") binding.namespaces.push_back(subject["namespace"].text());
  }
  return binding;
}

void OwnNamespaces::add(const OurBinding& binding) {
  if (binding.namespaces.empty()) return;
  names_.insert(binding.namespaces.begin(), binding.namespaces.end());
  has_binding_ = true;
  if (binding.meta.labels["app.kubernetes.io/component"] == "controller") has_controller_ = true;
}

bool has_leader(const ControllerLease& lease, WallTime now) {
  // Our clock may not be the controller's.
  constexpr std::chrono::seconds clock_skew{30};
  return !lease.holder.empty() && lease.holder != cleanup_holder &&
         now - lease.renewed_at < lease.duration + clock_skew;
}

}  // namespace nodesteward::api
