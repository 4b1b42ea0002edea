#include "cleanup/cleaner.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/k8s/json_encode.h"
#include "api/nodesteward/cache_worker_set.h"
#include "api/nodesteward/cleanup_protocol.h"
#include "base/text.h"
#include "cleanup/power_on.h"
#include "cleanup/preflight.h"
#include "kube/live_reads.h"
#include "snapshot/from_informers.h"
#include "snapshot/heartbeats.h"

namespace nodesteward::cleanup {
namespace {

using namespace std::chrono_literals;

constexpr Duration kubelet_quiet_for = 25s;
constexpr Duration kubelet_memory = 5min;

template <class T, class Get>
auto each(const std::vector<T>& items, const Get& get) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Get, const T&>>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(get, item));
  return results;
}

template <class... T>
void start_informers(kube::InformerFactory& informers) {
  (informers.of<T>(), ...);
}

// A tenant's Lease that cannot be read must not fail the whole list.
struct ListedLease {
  static ListedLease decode(const Value& object) {
    try {
      return {api::ControllerLease::decode(object)};
    } catch (const DecodeError&) {
      return {api::ControllerLease{api::decode_namespaced_meta(object["metadata"])}};
    }
  }
  api::ControllerLease lease;
};

}  // namespace

Cleaner::Cleaner(const kube::RestConfig& config, Options options, ProgressSink sink)
    : options_(std::move(options)),
      sink_(std::move(sink)),
      reader_(config, kube::WatchMode::changes),
      informers_(reader_.informers()),
      context_(reader_, sink_, options_.timeout),
      agents_(informers_, context_) {}

Result<> Cleaner::run() {
  if (auto seen = read_cluster(); !seen) return seen;
  const auto dependents = current_dependents();
  sink_.on_dependents(dependents);
  if (const auto sets = informers_.all_of<api::CacheWorkerSet>(); !sets.empty())
    context_.warn_once("caches keep running, but no worker is drained or updated without the controller: " +
                       name_some(each(sets, [](const auto& set) { return set->meta.key(); })));
  auto allowed = check_dependents(dependents, options_.evicts);
  if (options_.is_dry_run) {
    if (allowed && !dependents.empty()) context_.say("Evict " + name_pods(dependents));
    if (const auto down = powered_down_nodes(informers_.all_of<api::Node>()); !down.empty())
      context_.say("Power on " + name_some(down));
    say_daemon_steps(informers_.of<api::NodeReport>().size());
    say_steps(leftovers());
  }
  if (!allowed || options_.is_dry_run) return allowed;
  RunContext::catch_signals();
  return clean();
}

// These kinds are required, since a pod could depend on an object that cannot be listed.
Result<> Cleaner::read_cluster() {
  start_informers<api::Node, api::Pod, api::NodeReport, api::CordonPolicy, api::CacheWorkerSet, api::ResourceClaim,
                  AgentSlice, api::DeviceClass, api::PowerPolicy>(informers_);
  required_ = informers_.all();
  snapshot::follow_heartbeats(informers_);
  reader_.await_lists();
  for (const auto* informer : required_) {
    if (const auto& problem = informer->problem(); problem && !informer->synced())
      return failure(fmt::format("cannot list {}: {}", informer->kind().plural, problem->message));
  }
  // Not from an informer, since the hook may not watch them.
  const auto bindings = kube::decode_reply<kube::ListOf<api::DaemonBinding>>(
      call(reader_.client(), {.path = kube::list_query(api::DaemonBinding::kind, {})}));
  api::DaemonNamespaces own;
  if (bindings) {
    for (const auto& binding : bindings->items) own.add(binding);
  }
  if (auto found = find_leases(own); !found) return found;
  const auto& given = options_.lease_namespace;
  if (!given) return {};
  const auto pods = informers_.all_of<api::Pod>();
  auto own_pods = pods;
  std::erase_if(own_pods, [&](const auto& pod) {
    return pod->meta.in_namespace != *given && !own.contains(pod->meta.in_namespace);
  });
  if (auto alone = check_one_installation(own_pods, *given); !alone) return alone;
  if (own.has_binding() || check_one_installation(pods, *given)) return {};
  const auto why = bindings ? "no ClusterRoleBinding has those labels"
                            : "clusterrolebindings could not be listed: " + bindings.error().message;
  return failure(
      fmt::format("cannot tell whether the pods with nodesteward's labels outside {} are a tenant's, because {}. "
                  "To stop every controller, leave out -n",
                  *given, why));
}

Result<> Cleaner::find_leases(const api::DaemonNamespaces& own) {
  constexpr const auto& kind = api::ControllerLease::kind;
  const kube::Selection selection{options_.lease_namespace.value_or(""), std::string(kind.field_selector)};
  const auto list = kube::decode_reply<kube::ListOf<ListedLease>>(
      call(reader_.client(), {.path = kube::list_query(kind, selection)}));
  if (!list) return failure("cannot list the controller's Leases: " + list.error().message);
  std::vector<std::string> elsewhere;
  for (const auto& [lease] : list->items) {
    const bool is_own = options_.lease_namespace.has_value() || own.contains(lease.meta.in_namespace);
    if (!is_own) elsewhere.push_back(lease.meta.in_namespace);
    // A controller that was missed would revert the cleanup, so a Lease of unknown origin is taken too.
    if (is_own || !own.has_controller()) leases_.push_back(lease);
  }
  if (elsewhere.empty()) return {};
  context_.warn_once("the Lease in " + name_some(elsewhere) +
                     (own.has_controller()
                          ? " belongs to no release, and is kept; stop any controller of yours that holds it"
                          : " may not be nodesteward's, but is deleted too; name the controller's namespace with -n"));
  return {};
}

void Cleaner::say_daemon_steps(std::size_t agents) {
  if (!leases_.empty()) context_.say("Stop the controller from reconciling");
  if (agents > 0) context_.say("Have " + plural(agents, "agent") + " remove resources, files and cgroup settings");
}

Result<> Cleaner::clean() {
  if (auto powered = power_on_nodes(informers_, context_); !powered) return powered;
  std::set<std::string> resources;
  for (const auto& report : informers_.all_of<api::NodeReport>()) {
    for (const auto& resource : report->inventory.devices) {
      if (!resource.is_dra) resources.insert(resource.resource);
    }
  }
  const bool had_slices = informers_.of<AgentSlice>().size() > 0;
  if (auto cleared = remove_dependents(); !cleared) {
    agents_.cancel();
    return failure(cleared.error().message + "; the agents continue as before");
  }
  auto done = stop_daemons();
  if (done) done = remove_leftovers();
  if (done)
    done = context_.send_with_retry(each(leases_, [](const auto& lease) {
      return kube::remove(api::ControllerLease::kind.path_of(lease.meta), lease.meta.uid);
    }));
  if (!done)
    return failure(done.error().message +
                   "; run cleanup again to finish, or restart the agents and the controller to resume");
  if (had_slices)
    context_.warn_once(
        "if Cluster Autoscaler 1.35 or newer runs here, restart it: until then it treats the nodes that "
        "have lost their ResourceSlices as unready, and may add no node");
  if (options_.waits_for_kubelets) return wait_for_kubelets(resources);
  if (!resources.empty())
    context_.warn_once(
        fmt::format("Nodes still list {} with a capacity of 0, which is harmless; --wait-for-kubelets removes that too",
                    name_some(std::vector(resources.begin(), resources.end()))));
  return {};
}

// The agents stop advertising first, or an evicted pod's replacement would take the same device.
Result<> Cleaner::remove_dependents() {
  Time evict_at;
  Time clear_since = Clock::now();
  for (;;) {
    auto advertising = agents_.send(api::close_request, api::closed_status);
    if (const auto& error = context_.last_error(); error && error->status == 403) return failure(error->message);
    auto dependents = current_dependents();
    if (auto allowed = check_dependents(dependents, options_.evicts); !allowed) return allowed;
    std::ranges::move(agents_.nodes_still_advertising(), std::back_inserter(advertising));
    // An informer whose watch is broken could miss a pod.
    for (const auto* informer : required_) {
      if (const auto& problem = informer->problem()) {
        context_.note(*problem);
        advertising.push_back(fmt::format("the watch of {}", informer->kind().plural));
      }
    }
    if (!dependents.empty() || !advertising.empty()) clear_since = Clock::now();
    // A pod may have been on its way to a node as that node stopped advertising.
    if (!RunContext::is_interrupted() && Clock::now() - clear_since >= 1s) return {};
    const auto waiting_for = !advertising.empty() ? "nodes to stop advertising: " + name_some(advertising)
                                                  : "pods to terminate: " + name_pods(dependents);
    std::erase_if(dependents, [](const DependentPod& dependent) { return dependent.pod.deleting; });
    std::vector<kube::Request> evictions;
    if (advertising.empty() && !dependents.empty() && Clock::now() >= evict_at) {
      evict_at = Clock::now() + 2s;
      if (context_.is_new("evict")) context_.say("Evict " + name_pods(dependents));
      evictions = each(dependents, [](const DependentPod& dependent) { return kube::evict(dependent.pod, "cleanup"); });
    }
    if (auto step = context_.send_and_wait(std::move(evictions), waiting_for); !step) return step;
  }
}

// A leader that is cut off may write for as long as its Lease lasts, and each replica must see it taken.
Result<> Cleaner::stop_daemons() {
  Duration hold{};
  for (const auto& lease : leases_) hold = std::clamp<Duration>(lease.duration, hold, 2min);
  say_daemon_steps(agents_.size());
  auto held_until = Clock::now() + hold;
  for (Time renew_at;;) {
    if (Clock::now() >= renew_at) {
      renew_at = Clock::now() + 500ms;
      const api::Json spec{{"holderIdentity", api::ControllerLease::cleanup_holder},
                           {"renewTime", format_micro_time(wall_now())}};
      const auto take = [&](const auto& lease) {
        return kube::merge_patch(api::ControllerLease::kind.path_of(lease.meta), api::Json{{"spec", spec}}.dump());
      };
      if (auto sent = context_.send_all(each(leases_, take)); !sent) return sent;
      if (context_.last_error() && !leases_.empty()) held_until = Clock::now() + hold;
    }
    const auto busy = agents_.send(api::remove_request, api::removed_status);
    if (busy.empty() && Clock::now() >= held_until) return {};
    const auto waiting_for =
        busy.empty() ? "the controller's Lease to expire" : "agents to remove their files: " + name_some(busy);
    if (auto step = context_.send_and_wait({}, waiting_for); !step) return step;
  }
}

Result<> Cleaner::remove_leftovers() {
  // A watch that is behind would hide the daemons' last writes.
  informers_.list_again();
  const auto knows_all = [&] { return std::ranges::all_of(required_, &kube::Reflector::live); };
  for (auto left = leftovers(); !left.empty() || !knows_all(); left = leftovers()) {
    say_steps(left);
    const auto waiting_for =
        left.empty() ? "the API server's lists" : plural(left.size(), "object") + " to be cleaned up";
    if (auto step = context_.send_and_wait(each(left, &Leftover::request), waiting_for); !step) return step;
  }
  return {};
}

// A kubelet restores the resource name of a removed device plugin, until it forgets the plugin.
Result<> Cleaner::wait_for_kubelets(const std::set<std::string>& resources) {
  context_.renew(kubelet_memory + options_.timeout);
  for (Time quiet_since = Clock::now(); !resources.empty() && Clock::now() - quiet_since < kubelet_quiet_for;) {
    const auto left = find_empty_resources(informers_.all_of<api::Node>(), resources);
    if (!left.empty()) quiet_since = Clock::now();
    say_steps(left);
    constexpr auto waiting_for = "the kubelets to forget the removed resources, which takes five minutes";
    if (auto step = context_.send_and_wait(each(left, &Leftover::request), waiting_for); !step) return step;
  }
  return {};
}

std::vector<DependentPod> Cleaner::current_dependents() {
  auto snapshot = snapshot::take(informers_);
  snapshot.worker_sets = informers_.all_of<api::CacheWorkerSet>();
  return find_dependents(snapshot);
}

std::vector<Leftover> Cleaner::leftovers() {
  return find_leftovers(snapshot::take(informers_), informers_.all_of<AgentSlice>(),
                        informers_.all_of<api::DeviceClass>());
}

void Cleaner::say_steps(const std::vector<Leftover>& found) {
  std::map<std::string, std::vector<std::string>, std::greater<>> steps;
  for (const auto& [step, name, request] : found) {
    if (context_.is_new(step + name)) steps[step].push_back(name);
  }
  for (const auto& [step, names] : steps) context_.say(step + " " + name_some(names));
}

}  // namespace nodesteward::cleanup
