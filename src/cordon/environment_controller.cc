#include "cordon/environment_controller.h"

#include <nlohmann/json.hpp>

#include "cordon/environment.h"

namespace nodesteward::cordon {
namespace {

constexpr const char* managed_by = "app.kubernetes.io/managed-by";
// No event tells of a CRD that is installed and has no objects yet.
constexpr std::chrono::seconds look_for_crd_after{5};

std::string manifest(const api::CordonPolicy& policy) {
  constexpr auto& kind = api::CordonPolicy::kind;
  return nlohmann::json{
      {"apiVersion", kind.api_version()},
      {"kind", kind.name},
      {"metadata", {{"name", policy.meta.name}, {"labels", {{managed_by, api::field_manager}}}}},
      {"spec", {{"cpuThreshold", policy.spec.cpu_threshold}, {"memoryThreshold", policy.spec.memory_threshold}}}}
      .dump();
}

}  // namespace

EnvironmentController::EnvironmentController(kube::Runtime& runtime, std::optional<api::CordonPolicy> wanted)
    : Controller(runtime, "the environment's policy"),
      wanted_(std::move(wanted)),
      policies_(runtime.caches().of<api::CordonPolicy>()) {
  policies_.observe([this](const auto* before, const auto* after) {
    const auto& name = (after != nullptr ? after : before)->meta.name;
    if (name == environment_policy_name) queue().add(name);
  });
}

void EnvironmentController::on_activated() { queue().add(std::string(environment_policy_name)); }

void EnvironmentController::reconcile(const std::string& key, kube::WorkQueue::Done done) {
  const auto stored = policies_.find(key);
  const auto path = api::CordonPolicy::kind.path(key);
  const auto finish = [done](const kube::Reply& reply) {
    reply ? done(std::nullopt) : done(failure(reply.error().message));
  };
  if (wanted_ && !policies_.served()) {
    done(look_for_crd_after);
  } else if (wanted_ && (!stored || stored->spec.cpu_threshold != wanted_->spec.cpu_threshold ||
                         stored->spec.memory_threshold != wanted_->spec.memory_threshold)) {
    caller().send(kube::apply(path, manifest(*wanted_)), finish);
  } else if (!wanted_ && stored && !stored->meta.deleting && stored->meta.labels[managed_by] == api::field_manager) {
    caller().send(kube::remove(path, stored->meta.uid), finish);
  } else {
    done(std::nullopt);
  }
}

}  // namespace nodesteward::cordon
