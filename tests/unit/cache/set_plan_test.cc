#include "cache/set_plan.h"

#include <gmock/gmock.h>

#include <map>

#include "base/json_tree.h"
#include "cache/retirement.h"
#include "cache/retirement_record.h"
#include "cache/set_status.h"
#include "support/property.h"

namespace nodesteward::cache {
namespace {

using api::WorkerType;
using State = api::WorkerStatus::State;
using testing::HasSubstr;

// A set, with stand-ins for Kubernetes' controllers. A DaemonSet's nodes are c-0, c-1 and c-2, like other kinds'
// workers.
class World {
 public:
  explicit World(WorkerType type) {
    set.meta = {.name = "c", .in_namespace = "shop"};
    set.type = type;
    set.retirements.replicas = 3;
    set.pod_template = R"({"spec":{"containers":[{"name":"a"}]}})";
    set.drain = R"({"template":{"spec":{"containers":[{"name":"d"}]}}})";
    settle(3);
  }

  void settle(int rounds = 40) {
    for (int round = 0; round < rounds; ++round) step();
  }

  void step() {
    plan = plan_set(view());
    set.retirements.record = plan.record;
    set.retirements = without_spent_orders(set, set.retirements);
    for (const auto& [kind, object] : plan.changes.removals) {
      if (kind == &api::Job::kind) jobs.erase(object.name);
      if (kind == &api::Pod::kind)
        std::erase_if(pods, [&](const auto& entry) { return entry.second.meta.uid == object.uid; });
      if (kind == &api::StatefulSet::kind) workloads.erase(object.name);
    }
    for (const auto& manifest : plan.changes.manifests) store(manifest);
    set.status = finish_status(set, plan, plan.problem, {});
    run_pods();
  }

  Result<> order(const Order& order) {
    const auto after = carry_out(order, set, plan.members, set.retirements);
    if (!after) return std::unexpected(after.error());
    set.retirements = *after;
    return {};
  }

  // Each worker with the number of its pod, counted over all pods there have been.
  std::string running() const {
    std::string text;
    for (const auto& [name, pod] : pods) text += (text.empty() ? "" : " ") + name + "#" + pod.meta.uid;
    return text;
  }

  api::CacheWorkerSet set;
  std::map<std::string, api::Workload> workloads;
  std::map<std::string, api::Pod> pods;
  std::map<std::string, api::Job> jobs;
  SetPlan plan;
  std::string drains_end = "Complete";
  bool pods_start = true;
  std::string drained;
  std::vector<std::string> gone_undrained;

 private:
  SetView view() const {
    SetView view{set};
    for (const auto& [name, workload] : workloads) view.workloads.push_back(&workload);
    for (const auto& [name, pod] : pods) view.pods.push_back(&pod);
    for (const auto& [name, job] : jobs) view.jobs.push_back(&job);
    return view;
  }

  void store(const Manifest& manifest) {
    const auto tree = parse_served_json(manifest.json);
    const api::Value object(tree);
    if (manifest.kind == &api::Job::kind) {
      auto& job = jobs[manifest.name];
      job.meta.name = manifest.name;
      job.end = {.type = drains_end};
      const auto worker = object["metadata"]["annotations"]["nodesteward.dev/drains"].text();
      drained += worker + " ";
      if (drains_end == "Complete") drained_pods_.insert(pods.at(worker).meta.uid);
    } else if (manifest.kind != &api::Service::kind) {
      auto& workload = workloads[manifest.name] = api::Workload::decode(object);
      workload.meta.name = workload.meta.uid = manifest.name;
      workload.desired_pods = 3 - std::ssize(workload.left_out);
    }
  }

  void run_pods() {
    Names members = WorkloadKind::of(set.type).members(view(), {});
    if (set.type == WorkerType::daemon_set) {
      members = {"c-0", "c-1", "c-2"};
      for (const auto& node : workloads.at("c").left_out) members.erase(node);
    }
    std::erase_if(pods, [&](const auto& entry) {
      const auto& [name, pod] = entry;
      if (!members.contains(name) && pod.endpoint->is_ready && !drained_pods_.contains(pod.meta.uid))
        gone_undrained.push_back(name);
      return !members.contains(name);
    });
    const bool is_per_worker = set.type == WorkerType::per_worker;
    for (const auto& name : members) {
      if (pods.contains(name)) continue;
      const auto& owner = workloads.at(is_per_worker ? name : "c").meta;
      pods[name] = {.meta = {.name = is_per_worker ? name + "-0" : name,
                             .uid = std::to_string(pods_made_++),
                             .annotations = owner.annotations},
                    .owner_uid = owner.uid,
                    .node = name,
                    .endpoint = std::make_shared<api::PodEndpoint>("10.0.0.1", "", pods_start)};
      if (set.type == WorkerType::daemon_set) pods[name].meta.name = "pod-on-" + name;
    }
  }

  std::set<std::string> drained_pods_;
  int pods_made_ = 0;
};

constexpr std::array kinds_with_gaps{WorkerType::per_worker, WorkerType::advanced_stateful_set, WorkerType::daemon_set};

TEST(Retiring, DrainsAMiddleWorkerAndDisturbsNoOther) {
  for (const auto type : kinds_with_gaps) {
    World world(type);
    ASSERT_TRUE(world.order({"c-1"}));
    world.settle();
    EXPECT_EQ(world.running() + ", drained " + world.drained, "c-0#0 c-2#2, drained c-1 ");
    EXPECT_EQ(world.set.status.retired, std::vector<std::string>{"c-1"});
    ASSERT_TRUE(world.order({.worker = "c-1", .undoes = true}));
    world.settle();
    EXPECT_EQ(world.running(), "c-0#0 c-1#3 c-2#2");
  }
}

TEST(Retiring, APlainStatefulSetGivesUpOnlyItsEnds) {
  World world(WorkerType::stateful_set);
  EXPECT_THAT(world.order({"c-1"}).error().message, HasSubstr("per_worker"));
  EXPECT_THAT(world.order({.worker = "c-2", .keeps_count = true}).error().message, HasSubstr("cannot grow"));
  EXPECT_THAT(world.order({"c-7"}).error().message, HasSubstr("has no worker"));
  world.set.retirements.listed = {"c-1"};
  world.settle();
  EXPECT_EQ(world.plan.problem.reason + " " + world.running() + world.drained, "RetireRefused c-0#0 c-1#1 c-2#2");

  world.set.retirements.listed = {};
  ASSERT_TRUE(world.order({.worker = "c-0", .keeps_count = true}));
  world.settle();
  EXPECT_EQ(world.running(), "c-1#1 c-2#2 c-3#3");
}

TEST(Retiring, AFailedDrainKeepsTheWorkerUntilItIsSkipped) {
  World world(WorkerType::per_worker);
  world.drains_end = "Failed";
  ASSERT_TRUE(world.order({"c-1"}));
  world.settle();
  EXPECT_EQ(world.running() + " " + world.drained, "c-0#0 c-1#1 c-2#2 c-1 ");
  EXPECT_EQ(world.set.status.workers.at(1).state, State::drain_failed);
  ASSERT_TRUE(world.order({.worker = "c-1", .skips_drain = true}));
  world.settle();
  EXPECT_EQ(world.running(), "c-0#0 c-2#2");
  EXPECT_EQ(world.set.retirements.replicas, 2);
}

TEST(ScalingIn, DrainsNoWorkerThatAPlainStatefulSetCouldNotGiveUp) {
  World world(WorkerType::stateful_set);
  world.drains_end = "Failed";
  world.set.retirements.replicas = 1;
  world.settle();
  EXPECT_EQ(world.drained, "c-2 ");
}

TEST(ScalingIn, WaitsForAPeerAndSkipsWorkersThatNeverStarted) {
  World world(WorkerType::per_worker);
  world.pods_start = false;
  world.set.retirements = {.replicas = 1, .listed = {"c-0", "c-1", "c-2"}};
  world.settle();
  EXPECT_EQ(world.running() + world.drained, "c-0#0 c-1#1 c-2#2 c-3#3");
  world.set.retirements = {.replicas = 3};
  world.settle();
  EXPECT_EQ(world.running() + world.drained, "c-0#0 c-1#1 c-2#2");
}

TEST(Updating, StopsAtAWorkerThatDoesNotGetReady) {
  for (const auto type : kinds_with_gaps) {
    World world(type);
    world.pods_start = false;
    world.set.pod_template = R"({"spec":{"containers":[{"name":"broken"}]}})";
    world.settle();
    world.pods.at("c-0").endpoint = std::make_shared<api::PodEndpoint>("10.0.0.1", "", false);
    world.pods.at("c-0").running_since = WallTime();
    world.settle();
    EXPECT_EQ(world.running(), "c-0#0 c-1#1 c-2#3");
    world.pods_start = true;
    world.set.pod_template = R"({"spec":{"containers":[{"name":"mended"}]}})";
    world.settle();
    EXPECT_EQ(world.running(), "c-0#5 c-1#6 c-2#4");
  }
}

TEST(Planning, ATemplateOfTheWrongShapeChangesNothing) {
  World world(WorkerType::per_worker);
  world.set.pod_template = R"({"metadata":{"labels":7}})";
  world.step();
  EXPECT_EQ(world.plan.problem.reason, "InvalidSpec");
  EXPECT_TRUE(world.plan.changes.manifests.empty());
}

TEST(Planning, NoWorkerGoesUndrainedAndNoRetiredOneStarts) {
  check_property([] {
    World world(*rc::gen::element(WorkerType::per_worker, WorkerType::stateful_set, WorkerType::advanced_stateful_set,
                                  WorkerType::daemon_set));
    auto& retirements = world.set.retirements;
    for (int change = 0; change < 6; ++change) {
      const auto name = worker_name("c", *rc::gen::inRange(0, 4));
      const int what = *rc::gen::resize(100, rc::gen::inRange(0, 7));
      if (what == 0) retirements.replicas = *rc::gen::resize(100, rc::gen::inRange(0, 5));
      if (what == 1) retirements.listed.insert(name);
      if (what == 2) std::ignore = world.order({name, *rc::gen::arbitrary<bool>(), *rc::gen::arbitrary<bool>()});
      if (what == 3) retirements.listed.erase(name);
      if (what == 4) world.drains_end = *rc::gen::element("Complete", "Failed");
      if (what == 5) retirements.unretire = {name};
      if (what == 6) retirements = {.replicas = retirements.replicas, .record = retirements.record};
      for (int steps = *rc::gen::resize(100, rc::gen::inRange(1, 4)); steps > 0; --steps) {
        const auto before = world.pods;
        world.step();
        const auto record = ordered_record(WorkloadKind::of(world.set.type), "c", retirements);
        for (const auto& retired : record.retired) RC_ASSERT(before.contains(retired) || !world.pods.contains(retired));
      }
    }
    RC_ASSERT(world.gone_undrained.empty());
  });
}

TEST(Retirements, EndOnlyWhenTheWorkerIsNamed) {
  const auto retired = [](const std::string& spec, const std::string& annotation, const std::string& status) {
    const auto tree = parse_served_json(R"({"spec":{)" + spec + R"(},"metadata":{"annotations":{"nodesteward.dev/)" +
                                        annotation + R"(":"c-1"}},"status":{)" + status + "}}");
    return join_names(ordered_record(per_worker_kind(), "c", api::Retirements::decode(api::Value(tree), 1)).retired);
  };
  EXPECT_EQ(retired("", "retired-by-command", ""), "c-1");
  EXPECT_EQ(retired(R"("retire":["c-5-0"])", "kept-retired", ""), "c-1,c-5");
  EXPECT_EQ(retired(R"("retire":[])", "other", R"("retired":["c-1"],"retiring":["c-2"])"), "c-1,c-2");
  EXPECT_EQ(retired(R"("unretire":["c-1-0"])", "kept-retired", R"("retired":["c-1","c-2"])"), "c-2");
  EXPECT_EQ(retired("", "unretired-by-command", R"("retired":["c-1","c-2"])"), "c-2");
  EXPECT_EQ(retired(R"("retire":["c-1"])", "unretired-by-command", R"("retired":["c-1"])"), "c-1");
}

TEST(Unretiring, TheWorkerThatCameBackLastIsTheFirstToGo) {
  World world(WorkerType::per_worker);
  world.set.retirements.listed = {"c-0", "c-1"};
  world.settle();
  for (const auto* name : {"c-1", "c-0"}) {
    ASSERT_TRUE(world.order({.worker = name, .undoes = true}));
    world.settle();
  }
  world.drained.clear();
  for (const int replicas : {4, 3, 2}) {
    world.set.retirements.replicas = replicas;
    world.settle();
  }
  EXPECT_EQ(world.drained, "c-0 c-1 c-4 ");
}

TEST(Unretiring, AWorkloadThatIsMadeAgainKeepsItsPlace) {
  World world(WorkerType::per_worker);
  world.set.retirements.listed = {"c-1"};
  world.settle();
  ASSERT_TRUE(world.order({.worker = "c-1", .undoes = true, .keeps_count = true}));
  world.settle();
  world.workloads.erase("c-2");
  world.pods.erase("c-2");
  world.settle();
  EXPECT_EQ(world.running(), "c-0#0 c-2#4 c-3#3");
}

TEST(Unretiring, NeverCostsAnotherWorkerItsPlace) {
  check_property([] {
    World world(*rc::gen::element(WorkerType::per_worker, WorkerType::stateful_set, WorkerType::advanced_stateful_set,
                                  WorkerType::daemon_set));
    const auto any_below = [](int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); };
    auto& retirements = world.set.retirements;
    for (int change = 0; change < 5; ++change) {
      // A failed drain keeps a retired worker there, beside the one that replaces it.
      world.drains_end = any_below(3) == 0 ? "Failed" : "Complete";
      if (any_below(4) == 0) retirements.replicas = any_below(5);
      std::ignore = world.order({.worker = worker_name("c", any_below(4)), .keeps_count = any_below(2) == 0});
      world.settle(3);
      const auto before = world.set.status.workers;
      retirements.unretire = {worker_name("c", any_below(4))};
      const bool was_refused = world.plan.problem.reason == Wish::refused;
      world.step();
      retirements.unretire = {};
      for (const auto& worker : before) {
        if (was_refused || worker.state != State::ready) continue;
        const auto* now = world.set.status.find(worker.name);
        RC_ASSERT((now != nullptr && now->state == State::ready));
      }
    }
  });
}

TEST(SetPlan, EveryPlanThatLetsAWorkerGoAsksForAFreshView) {
  for (const auto type :
       {WorkerType::per_worker, WorkerType::stateful_set, WorkerType::advanced_stateful_set, WorkerType::daemon_set}) {
    World world(type);
    EXPECT_FALSE(world.plan.is_irreversible);
    // As a cache that has not heard of it yet.
    world.pods.erase("c-2");
    world.set.status = {};
    world.set.retirements.listed = {"c-2"};
    world.set.retirements.replicas = 2;
    world.step();
    EXPECT_TRUE(world.plan.is_irreversible);
  }
}

}  // namespace
}  // namespace nodesteward::cache
