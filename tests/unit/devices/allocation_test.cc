#include "devices/allocation.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "support/property.h"

namespace nodesteward::devices {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

void add(Devices& devices, const std::string& name, std::optional<int> numa_node, int shares = 1) {
  const auto hardware = std::make_shared<Hardware>(Hardware{.id = name,
                                                            .name = name,
                                                            .numa_node = numa_node,
                                                            .edits = {.nodes = {{"/dev/" + name, "/dev/" + name, "rw"}},
                                                                      .mounts = {{"/lib", "/lib"}},
                                                                      .env = {{"NAMES", name}, {"MODE", "on"}}}});
  for (int share = 0; share < shares; ++share) devices.push_back({name + std::string(share, '\''), hardware});
}

kubelet::DeviceIds words(std::string_view text) {
  if (text.empty()) return {};
  const auto parts = split(text, ' ');
  return {parts.begin(), parts.end()};
}

TEST(Allocate, GivesEachThingOnceAndJoinsVariables) {
  Devices devices;
  add(devices, "a", 0, 2);
  add(devices, "b", 0);
  add(devices, "c", 0);
  const auto edits = allocate({.name = "my-co.io/gpu"}, devices, words("b a' a")).value();
  EXPECT_THAT(edits.nodes, ElementsAre(kubelet::DeviceNode{"/dev/a", "/dev/a", "rw"},
                                       kubelet::DeviceNode{"/dev/b", "/dev/b", "rw"}));
  EXPECT_THAT(edits.mounts, ElementsAre(kubelet::Mount{"/lib", "/lib"}));
  EXPECT_THAT(edits.env,
              ElementsAre(Pair("MODE", "on"), Pair("NAMES", "a,b"), Pair("VISIBLE_DEVICES/my-co.io/gpu", "a,a',b"),
                          Pair("VISIBLE_DEVICES_MY_CO_IO_GPU", "a,a',b")));
  EXPECT_THAT(edits.cdi_devices, IsEmpty());

  const auto through_cdi = allocate({.name = "my-co.io/gpu", .cdi = true}, devices, words("b a' a")).value();
  EXPECT_EQ(through_cdi,
            (kubelet::ContainerEdits{.env = edits.env,
                                     .cdi_devices = {"nodesteward.my-co.io/gpu=a", "nodesteward.my-co.io/gpu=b"}}));
}

TEST(Allocate, LeavesOutAVariableThatNoProgramCouldStartWith) {
  for (const std::size_t length : {131'000, 131'072}) {
    const std::string id(length, 'a');
    const auto edits = allocate({.name = "a.io/x"}, {{id, std::make_shared<Hardware>()}}, {id}).value();
    EXPECT_EQ(edits.env.size(), length == 131'000 ? 2 : 0);
  }
}

TEST(Allocate, RefusesOnlyUnknownIds) {
  const Devices devices{{"a", std::make_shared<Hardware>(Hardware{.id = "a", .problem = "hot"})}};
  // With nothing to put in a CDI file, a CDI name would not resolve.
  EXPECT_THAT(allocate({.name = "a.io/x", .cdi = true}, devices, {"a"}).value().cdi_devices, IsEmpty());
  EXPECT_EQ(allocate({.name = "a.io/x"}, devices, {"a", "z"}).error().message, "there is no device \"z\"");
}

TEST(Prefer, KeepsWholeDevicesOnAsFewNumaNodesAsItCan) {
  Devices devices;
  for (const char* name : {"a", "b", "c"}) add(devices, name, 0);
  for (const char* name : {"d", "e"}) add(devices, name, 1);
  add(devices, "f", 2);
  const struct {
    const char* name;
    const char* available;
    const char* required;
    std::size_t size;
    const char* chosen;
  } cases[] = {
      {"the smallest node that has enough", "a b c d e f", "", 2, "d e"},
      {"one more needs the larger node", "a b c d e f", "", 3, "a b c"},
      {"the largest, then the tightest fit", "a b c d e f", "", 4, "a b c f"},
      {"beside what it must have", "a b c d e f", "c", 2, "c a"},
      {"only what is free", "a d e", "", 2, "d e"},
      {"never an ID that it does not know", "a z", "", 2, "a"},
  };
  for (const auto& row : cases)
    EXPECT_EQ(prefer(devices, {words(row.available), words(row.required), row.size}), words(row.chosen)) << row.name;
}

TEST(Prefer, SpreadsSharesOverHardware) {
  Devices devices;
  add(devices, "a", std::nullopt, 3);
  add(devices, "b", std::nullopt, 3);
  EXPECT_EQ(prefer(devices, {words("a a' a'' b b' b''"), {}, 2}), words("a b"));
  EXPECT_EQ(prefer(devices, {words("a' a'' b b' b''"), {}, 1}), words("b"));
}

TEST(Prefer, AlwaysGivesAValidChoiceOnOneNodeIfOneHasEnough) {
  check_property([] {
    Devices devices;
    for (int i = *rc::gen::inRange(1, 10); i > 0; --i)
      add(devices, std::to_string(i), *rc::gen::inRange(0, 3), *rc::gen::inRange(1, 4));
    kubelet::Preference preference;
    std::map<std::string, std::optional<int>> node_of;
    std::map<std::optional<int>, std::size_t> free_on;
    for (const auto& [id, hardware] : devices) {
      if (!preference.available.empty() && *rc::gen::arbitrary<bool>()) continue;
      preference.available.push_back(id);
      ++free_on[node_of[id] = hardware->numa_node];
    }
    preference.size = *rc::gen::inRange<std::size_t>(1, preference.available.size() + 1);

    const auto chosen = prefer(devices, preference);
    RC_ASSERT(std::set(chosen.begin(), chosen.end()).size() == preference.size);
    std::set<std::optional<int>> nodes;
    for (const auto& id : chosen) nodes.insert(node_of.at(id));
    const bool one_has_enough =
        std::ranges::any_of(free_on, [&](const auto& entry) { return entry.second >= preference.size; });
    RC_ASSERT((nodes.size() == 1) == one_has_enough);
  });
}

}  // namespace
}  // namespace nodesteward::devices
