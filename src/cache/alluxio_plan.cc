#include "cache/alluxio_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/sha1.h"
#include "cache/alluxio_parts.h"
#include "cache/rendering.h"
#include "cache/retirement_record.h"

namespace nodesteward::cache::alluxio {
namespace {

Json parse_or_null(const std::string& json) { return json.empty() ? Json() : Json::parse(json); }

Json head(const api::Meta& runtime) { return {{"labels", {{"app", "alluxio"}, {"release", runtime.name}}}}; }

Manifest render_configuration(const api::Meta& runtime, const Settings& settings) {
  Json data = {{"ALLUXIO_JAVA_OPTS", settings.common_options}};
  for (const auto* pod : {&settings.master, &settings.worker}) {
    for (const auto& process : *pod) data[process.variable] = process.options;
  }
  return {&api::ConfigMap::kind,
          runtime.name + "-config",
          json_text(Json{{"metadata", head(runtime)}, {"data", data}}),
          {"/data"}};
}

void add_services(const View& view, const Settings& settings, Plan& plan) {
  auto& changes = plan.changes;
  const auto& runtime = view.runtime.meta;
  Json ports = Json::array();
  for (const auto& process : settings.master) {
    for (const auto& [name, number] : process.ports) ports.push_back({{"name", name}, {"port", number}});
  }
  std::set<std::string> wanted;
  for (std::int64_t i = 0; i < plan.masters; ++i) {
    const auto name = master_name(runtime, i);
    Json selector = role_labels(runtime, "master");
    selector["statefulset.kubernetes.io/pod-name"] = name;
    // A master is ready only once it has mounted, for which it must be found.
    changes.manifests.push_back(headless_service(name, role_labels(runtime, "master"), selector, ports, true));
    wanted.insert(name);
  }
  for (const auto* service : view.services) {
    if (!wanted.contains(service->meta.name)) changes.removals.push_back({&api::Service::kind, service->meta});
  }
}

void add_master(const View& view, Json pod, Plan& plan) {
  const auto name = view.runtime.meta.name + "-master";
  const auto hash = short_hash(json_text(pod));
  pod["metadata"]["annotations"][template_hash_annotation] = hash;
  const bool makes_current_pods = view.master != nullptr && view.master->is_observed &&
                                  view.master->meta.annotations[template_hash_annotation] == hash;
  for (const auto* master : view.master_pods) {
    if (master->meta.deleting || master->meta.annotations[template_hash_annotation] == hash) continue;
    plan.outdated_masters.push_back(master->meta.name);
    // More or fewer masters beside it could outvote its journal.
    if (!master->node.empty() && view.master != nullptr) plan.masters = view.master->replicas;
    // The journal goes with the pod, so we replace only one that has no node yet.
    if (makes_current_pods && master->node.empty()) plan.changes.removals.push_back({&api::Pod::kind, master->meta});
  }

  const Json workload = {
      {"metadata",
       {{"labels", role_labels(view.runtime.meta, "master")}, {"annotations", {{template_hash_annotation, hash}}}}},
      {"spec",
       {{"replicas", plan.masters},
        {"serviceName", name},
        {"podManagementPolicy", "Parallel"},
        {"updateStrategy", {{"type", "OnDelete"}}},
        {"selector", {{"matchLabels", {{"app", "alluxio"}, {"role", "alluxio-master"}, {"name", name}}}}},
        {"template", std::move(pod)}}}};
  plan.changes.manifests.push_back(workload_manifest(api::StatefulSet::kind, name, workload));
}

// The set keeps a record of its own, so a worker that was brought back is named to it until that record has let go.
void pass_on_retirements(const View& view, api::WorkerType type, Json& set) {
  const auto& stored = view.runtime.retirements;
  auto record = ordered_record(WorkloadKind::of(type), view.runtime.meta.name + "-worker", stored);
  Names unretire = stored.unretire;
  for (const auto& name : record.unretired) {
    if (view.workers != nullptr && view.workers->retirements.record.retired.contains(name)) unretire.insert(name);
  }
  // With the list's mistakes, which the set reports.
  record.retired.insert(stored.listed.begin(), stored.listed.end());
  api::put(set, "retire", record.retired);
  api::put(set, "unretire", unretire);
  api::put(set, "skipDrain", stored.skip_drain);
}

Manifest render_worker_set(const View& view, const Spec& spec, const Json& pod) {
  const auto& retirements = view.runtime.retirements;
  const auto type = spec.own["workerType"].choice(
      {"per_worker", "statefulset", "STS", "advanced_statefulset", "ASTS", "daemonset", "DaemonSet"});
  // `retirements` holds these. A DaemonSet has no count.
  spec.own["retire"].take();
  spec.own["unretire"].take();
  spec.own["skipDrain"].take();
  if (api::parse_worker_type(type) != api::WorkerType::daemon_set || retirements.replicas == 0)
    spec.own["replicas"].integer(5000);
  Json set = {{"workerType", type}, {"replicas", retirements.replicas}, {"template", pod}};
  pass_on_retirements(view, api::parse_worker_type(type).value_or(api::WorkerType::per_worker), set);
  api::put(set, "drain", spec.own["drain"].take());
  return {&api::CacheWorkerSet::kind,
          spec.meta.name + "-worker",
          json_text(Json{{"metadata", head(spec.meta)}, {"spec", set}}),
          {"/spec"}};
}

Plan render(const View& view, const Spec& spec) {
  Storage storage;
  add_tiered_store(spec, storage);
  add_mounts(spec, storage);
  const auto settings = read_settings(spec, storage);
  Plan plan{.masters = settings.masters,
            .master_address = settings.master_address,
            .mounts_dataset = view.dataset != nullptr && !view.runtime.has_mounts};
  plan.configuration.manifests.push_back(render_configuration(spec.meta, settings));
  add_master(view, render_master_pod(spec, settings, storage), plan);
  add_services(view, settings, plan);
  for (const auto* key : {"tolerations", "nodeAffinity", "placement", "sharedOptions", "sharedEncryptOptions"}) {
    if (!spec.own[key] && spec.dataset[key]) plan.from_dataset.emplace_back(key);
  }
  plan.changes.manifests.push_back(render_worker_set(view, spec, render_worker_pod(spec, settings, storage)));
  spec.own.name_ignored(plan.ignored_fields);
  spec.dataset.name_ignored(plan.ignored_fields);
  return plan;
}

}  // namespace

Plan plan_runtime(const View& view) {
  const Json own = parse_or_null(view.runtime.spec);
  const Json dataset = parse_or_null(view.dataset != nullptr ? view.dataset->spec : "");
  // Going on without it would restart every worker, and cut it off from its data.
  if (view.runtime.mounts_dataset && view.dataset == nullptr && !view.runtime.has_mounts)
    return {
        .problem = {"DatasetGone", "the Dataset that gave the mounts has gone; bring it back, or write spec.mounts"}};
  for (const auto& key : view.runtime.from_dataset) {
    if (view.dataset == nullptr && !own.contains(key))
      return {
          .problem = {"DatasetGone",
                      fmt::format("the Dataset that gave the {0} has gone; bring it back, or write spec.{0}", key)}};
  }
  SpecField::Marks marks;
  try {
    return render(view, {view.runtime.meta, SpecField(own, "spec", marks), SpecField(dataset, "dataset.spec", marks)});
  } catch (const Refusal& refusal) {
    return {.problem = {"InvalidSpec", refusal.what()}};
  } catch (const Json::exception& error) {
    return {.problem = {"InvalidSpec", wrong_type_message("affinity or volumes", error)}};
  }
}

}  // namespace nodesteward::cache::alluxio
