#include "reclaim/policy/reclaimable_calculator.h"

#include <gtest/gtest.h>

#include <numeric>

#include "reclaim/controller/stale_capacity.h"
#include "reclaim/node/margin_checkpoint.h"
#include "reclaim/policy/update_threshold.h"
#include "support/property.h"

namespace nodesteward::reclaim {
namespace {

using namespace std::chrono_literals;
using api::Amounts;
using api::CapacityBreakdown;
using api::QosLevel;

constexpr std::int64_t gibibyte = std::int64_t{1} << 30U;

struct TestNode {
  explicit TestNode(Policy policy, std::int64_t cores = 48) {
    config.policy = policy;
    node.capacity = node.allocatable = {1000 * cores, 4 * cores * gibibyte};
    node.threads_per_core = 2;
  }
  api::PerResource<CapacityBreakdown> run(int samples = samples_per_step) {
    std::optional<api::PerResource<CapacityBreakdown>> breakdowns;
    for (int i = 0; i < samples; ++i) breakdowns = calculator.advance(config, node, pod_list, sample);
    return breakdowns.value_or(api::PerResource<CapacityBreakdown>());
  }

  Config config;
  NodeState node;
  PodList pod_list;
  UsageSample sample;
  ReclaimableCalculator calculator;
};

std::string arithmetic(const CapacityBreakdown& breakdown) {
  std::string text = std::to_string(breakdown.capacity);
  for (const auto& term : breakdown.terms) text += " " + term.name + ":" + std::to_string(term.amount);
  return text + " = " + std::to_string(breakdown.offer);
}

std::int64_t term(const CapacityBreakdown& breakdown, const std::string& name) {
  const auto found = std::ranges::find(breakdown.terms, name, &CapacityBreakdown::Term::name);
  return found == breakdown.terms.end() ? 0 : found->amount;
}

TEST(Reclaimable, CanonicalShowsWhy48CoresBecome42) {
  TestNode tested(Policy::canonical);
  EXPECT_EQ(tested.run(samples_per_step - 1).cpu.capacity, 0);
  EXPECT_EQ(arithmetic(tested.run().cpu), "48000 reserve:0 = 48000");

  tested.pod_list["web"] = {};
  tested.sample.of(QosLevel::shared).cpu = 1000;
  tested.sample.of(QosLevel::reclaimed).cpu = tested.sample.host().cpu = 20'000;
  EXPECT_EQ(arithmetic(tested.run().cpu), "48000 shared:1000 reserve:4000 rounding:1000 = 42000");
  tested.sample.load5 = 46'000;
  EXPECT_EQ(arithmetic(tested.run().cpu), "48000 shared:46000 reserve:4000 floor:-6000 = 4000");
  tested.config.canonical.cpu.floor = 0;
  EXPECT_EQ(arithmetic(tested.run().cpu), "48000 shared:46000 reserve:4000 clamp:-2000 = 0");
}

TEST(Reclaimable, SetsAsideDedicatedAndSystemPodsUsedOrNot) {
  for (const auto policy : {Policy::canonical, Policy::measured}) {
    TestNode tested(policy);
    tested.pod_list["db"] = {.level = QosLevel::dedicated, .requests = {8000, gibibyte}};
    tested.pod_list["dns"] = {.level = QosLevel::system, .requests = {500, 3 * gibibyte}};
    tested.config.system_pool = {2000, gibibyte};
    const auto breakdowns = tested.run();
    EXPECT_EQ(std::pair(term(breakdowns.cpu, "dedicated"), term(breakdowns.cpu, "system")), std::pair(8000L, 2000L));
    EXPECT_EQ(term(breakdowns.memory, "system"), 3 * gibibyte);
  }
}

TEST(Reclaimable, MeasuredFallsAtOnceByWhatTheHostUsesAndRisesSlowly) {
  TestNode tested(Policy::measured);
  const auto idle = tested.run(1200).cpu.offer;
  EXPECT_GT(idle, 47'000);
  tested.sample.host().cpu = 10'000;
  EXPECT_NEAR(tested.run(1).cpu.offer, idle - 10'000, 1);

  auto before = tested.run(5).cpu.offer;
  tested.sample.host().cpu = 0;
  for (int step = 0; step < 200; ++step) {
    const auto after = tested.run().cpu.offer;
    EXPECT_LE(after - before, 4800);
    before = after;
  }
  EXPECT_GT(before, 46'000);
}

TEST(Reclaimable, MeasuredServesASmallNodeAndOneThatIsMostlyReserved) {
  TestNode tested(Policy::measured, 2);
  tested.node.allocatable.memory = 2 * gibibyte;
  tested.sample.of(QosLevel::shared) = {300, gibibyte / 4};
  tested.sample.host() = {100, 3 * gibibyte};
  const auto breakdowns = tested.run();
  EXPECT_EQ(arithmetic(breakdowns.cpu), "2000 shared:300 host:100 margin:130 = 1470");
  EXPECT_EQ(term(breakdowns.memory, "host"), 0);
  EXPECT_GT(breakdowns.memory.offer, gibibyte);

  tested.sample.unused_by_new_pods.cpu = 1700;
  EXPECT_EQ(tested.run(1).cpu.offer, 0);
}

TEST(Reclaimable, MeasuredStopsAtTheCoresThatAreNotPinnedAndAtAHold) {
  TestNode tested(Policy::measured);
  tested.node.batch_millicores = 6000;
  EXPECT_EQ(tested.run().cpu.offer, 6000);
  tested.node.hold = "the node is cordoned";
  EXPECT_EQ(term(tested.run(1).cpu, "hold"), 6000);
}

TEST(Reclaimable, KeepsWhatTheKubeletWouldEvictForUnlessTheReservationHasRoom) {
  TestNode tested(Policy::measured);
  tested.node.capacity.memory += 8 * gibibyte;
  const auto usual = term(tested.run().memory, "headroom");
  tested.node.eviction_threshold = 3 * gibibyte;
  tested.sample.host().memory = 5 * gibibyte;
  EXPECT_EQ(term(tested.run().memory, "headroom"), usual);
  tested.sample.host().memory = 9 * gibibyte;
  tested.sample.host_active_cache = gibibyte;
  EXPECT_EQ(term(tested.run().memory, "headroom"), usual + (4 * gibibyte));
}

TEST(MarginCheckpoint, ARestartedModelGoesOnExactlyAsIfItHadNotStopped) {
  const auto noon = parse_time("2026-01-01T12:00:00Z").value_or(WallTime());
  TestNode running(Policy::measured);
  const auto use_at = [](int step) { return step % 17 == 0 ? 30'000 : 4000 + (step % 5 * 700); };
  for (int step = 0; step < 300; ++step) {
    running.sample.host().cpu = use_at(step);
    running.run();
  }
  const auto text = encode_learnt(running.calculator.learnt(), noon);
  TestNode restarted(Policy::measured);
  restarted.calculator = ReclaimableCalculator(decode_learnt(text, noon + 23h).value());
  for (int step = 300; step < 400; ++step) {
    running.sample.host().cpu = restarted.sample.host().cpu = use_at(step);
    EXPECT_EQ(term(restarted.run().cpu, "margin"), term(running.run().cpu, "margin")) << step;
  }

  EXPECT_EQ(decode_learnt(text, noon + 25h).error().message, "the file is more than a day old");
  EXPECT_EQ(decode_learnt(text.substr(0, 900), noon).error().message, "the file is damaged");
  EXPECT_EQ(decode_learnt(R"({"version": 2})", noon).error().message, "the file was written by a newer release");
}

TEST(Reclaimable, AlwaysAddsUpAndStaysWithinAllocatable) {
  check_property([] {
    const auto amount = [] { return Amounts{*rc::gen::inRange(0, 9000), *rc::gen::inRange(0, 40) * gibibyte}; };
    TestNode tested(*rc::gen::element(Policy::measured, Policy::canonical));
    tested.node.capacity = tested.node.allocatable = amount();
    tested.node.capacity += amount();
    tested.pod_list["a"] = {.level = *rc::gen::element(QosLevel::shared, QosLevel::dedicated), .requests = amount()};
    tested.run();
    for (auto& use : tested.sample.usage) use = amount();
    const auto breakdowns = tested.run(*rc::gen::inRange(1, 8));
    for (const auto resource : api::all_reclaimed) {
      const auto& breakdown = breakdowns[resource];
      RC_ASSERT(breakdown.offer >= 0 && breakdown.offer <= tested.node.allocatable[resource]);
      RC_ASSERT(breakdown.offer == std::accumulate(breakdown.terms.begin(), breakdown.terms.end(), breakdown.capacity,
                                                   [](auto left, const auto& each) { return left - each.amount; }));
    }
  });
}

api::Node node_advertising(const Amounts& amounts) {
  api::Node node{.allocatable = {100'000, 100'000}};
  node.meta.annotations.set(api::reclaimed_at_annotation, "2026-01-01T00:00:00Z");
  for (const auto resource : api::all_reclaimed)
    node.capacity.at(reclaimed_name(resource)) = node.allocatable.at(reclaimed_name(resource)) = amounts[resource];
  return node;
}

TEST(UpdateThreshold, IgnoresSmallChangesAndMakesRisesWait) {
  auto node = node_advertising({50'000, 50'000});
  const auto cpu = [&](std::int64_t offer, std::int64_t requested, bool may_rise, Policy policy = Policy::measured) {
    return decide_amounts(node, Amounts{offer, 50'000}, {requested, 0}, policy, may_rise).value_or(Amounts{-1}).cpu;
  };
  EXPECT_EQ(cpu(48'500, 0, true), -1);
  EXPECT_EQ(cpu(49'000, 0, true, Policy::canonical), 49'000);
  EXPECT_EQ(cpu(40'000, 0, false), 40'000);
  EXPECT_EQ(cpu(60'000, 0, false), -1);
  EXPECT_EQ(cpu(60'000, 0, true), 60'000);
  EXPECT_EQ(cpu(0, 49'900, false), 49'900);
  EXPECT_EQ(cpu(0, 50'001, false), 50'001);
  node.unschedulable = true;
  EXPECT_EQ(cpu(60'000, 7, true), 7);
}

TEST(UpdateThreshold, ARiseTakesNoSmallFallAlong) {
  EXPECT_EQ(decide_amounts(node_advertising({50'000, 50'000}), Amounts{60'000, 49'500}, {}, Policy::measured, true),
            (Amounts{60'000, 50'000}));
}

TEST(UpdateThreshold, TheResourcesStayHiddenLongerWhenNothingWouldBeFree) {
  EXPECT_EQ(time_hidden({9, 9}, {5, 5}, 30s), 5s);
  EXPECT_EQ(time_hidden({9, 9}, {5, 5}, 3s), 2s);
  EXPECT_EQ(time_hidden({5, 9}, {5, 5}, 30s), 30s);
  EXPECT_EQ(time_hidden({9, 5}, {5, 5}, 1h), 30s);
}

TEST(UpdateThreshold, WithoutAnOfferOnlyMakesRoomForBoundPods) {
  EXPECT_FALSE(decide_amounts({}, std::nullopt, {5, 5}, Policy::measured, true));
  EXPECT_FALSE(decide_amounts(node_advertising({9, 9}), std::nullopt, {5, 5}, Policy::measured, true));
  EXPECT_EQ(decide_amounts(node_advertising({0, 9}), std::nullopt, {5, 5}, Policy::measured, false), (Amounts{5, 9}));
}

TEST(UpdateThreshold, NeverLeavesLessThanIsRequestedAndSettles) {
  check_property([] {
    const auto amount = [] { return Amounts{*rc::gen::inRange(0, 9000), *rc::gen::inRange(0, 9000)}; };
    const Amounts before = amount();
    const Amounts offer = amount();
    const Amounts requested = amount();
    const auto after =
        decide_amounts(node_advertising(before), offer, requested, Policy::measured, *rc::gen::arbitrary<bool>())
            .value_or(before);
    RC_ASSERT(after.cpu >= requested.cpu && after.memory >= requested.memory);
    RC_ASSERT(!decide_amounts(node_advertising(after), offer, requested, Policy::measured, false));
  });
}

TEST(StaleCapacityAction, HidesASilentAgentsResourcesAndRemovesThemOnceReclaimIsOff) {
  using Action = StaleCapacityAction::Action;
  const auto node = node_advertising({9, 9});
  const auto advertised_at = parse_time("2026-01-01T00:00:00Z").value_or(WallTime());
  api::NodeReport report{.observed_at = advertised_at + 1s,
                         .reclaim = api::ReclaimReport{.mode = "lending", .silent_after = 30s}};
  EXPECT_EQ(decide_stale_capacity(node, &report, {5, 5}, 20s).next_check, 10s);
  EXPECT_EQ(decide_stale_capacity(node, &report, {5, 5}, 30s).action, Action::hide);
  EXPECT_EQ(decide_stale_capacity(node, &report, {9, 9}, 30s).action, Action::keep);
  EXPECT_EQ(decide_stale_capacity(node, nullptr, {5, 5}, 1min).next_check, 2min);
  report.report_interval = 10min;
  EXPECT_EQ(decide_stale_capacity(node, &report, {5, 5}, 30s, true).action, Action::hide);
  EXPECT_EQ(decide_stale_capacity(node, &report, {5, 5}, 30s, false).next_check, 10min);
  report.reclaim.reset();
  EXPECT_EQ(decide_stale_capacity(node, &report, {5, 5}, 0s).action, Action::remove);
  report.observed_at = advertised_at - 1s;
  EXPECT_EQ(decide_stale_capacity(node, &report, {5, 5}, 0s).action, Action::keep);

  // Katalyst's own agent publishes the same names.
  auto foreign = node;
  foreign.meta.annotations = {};
  EXPECT_EQ(decide_stale_capacity(foreign, &report, {}, 1h).action, Action::keep);
}

TEST(StaleCapacityAction, TakesTheResourcesOffOnlyUnderAKubeletThatOverlooksThem) {
  auto node = node_advertising({5, 5});
  const auto action = [&] { return decide_stale_capacity(node, nullptr, {5, 5}, 1h).action; };
  node.kubelet_version = "v1.30.2";
  EXPECT_EQ(action(), StaleCapacityAction::Action::keep);
  node.kubelet_version = "v1.34.3+k3s1";
  EXPECT_EQ(action(), StaleCapacityAction::Action::hide);
  node.capacity.others = node.allocatable.others = {};
  EXPECT_EQ(action(), StaleCapacityAction::Action::keep);
}

TEST(OwedAmounts, APodThatIsNotAdmittedKeepsTheOfferUpButCannotRaiseIt) {
  EXPECT_EQ(owed_amounts({1'000'000, 30}, {5, 5}, {40, 40}), (Amounts{40, 30}));
  EXPECT_EQ(owed_amounts({90, 90}, {70, 0}, {}), (Amounts{70, 0}));
}

}  // namespace
}  // namespace nodesteward::reclaim
