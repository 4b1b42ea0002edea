#include "placement/claims.h"

#include <gtest/gtest.h>

#include "placement/resolution.h"
#include "placement/scene.h"

namespace nodesteward::placement {
namespace {

// Node a has two GPUs and the library, and b has neither.
Scene two_nodes() {
  Scene scene;
  scene.node("a").node("b");
  scene.add(
      "{kind: NodeReport, metadata: {name: a}, status: {libraries: [lib], devices: [{resource: a.io/gpu, healthy: 2, "
      "api: dra}]}}");
  scene.add("{kind: NodeReport, metadata: {name: b}, status: {}}");
  scene.add("{kind: ClaimProfile, metadata: {name: gpu}, spec: {resources: {a.io/gpu: 1}}}");
  return scene.add("{kind: ClaimProfile, metadata: {name: lib}, spec: {libraries: [lib]}}");
}

std::string claiming(const std::string& name) {
  return "resourceClaims: [{name: c, resourceClaimTemplateName: " + name + "}]";
}

api::Snapshot resolved(const Scene& scene) {
  auto snapshot = scene.snapshot();
  resolve_remaining_profiles(snapshot);
  return snapshot;
}

TEST(Claims, DevicesThatAPlanGivesToOnePodAreNotFreeForTheNext) {
  const auto snapshot = resolved(two_nodes()
                                     .pod("name: running", "nodeName: a, " + claiming("gpu"))
                                     .pod("name: first", claiming("gpu"))
                                     .pod("name: second", claiming("gpu")));
  Cluster cluster(snapshot);
  EXPECT_EQ(marks(cluster, pod_named(snapshot, "second")), "yn");
  cluster.move(pod_named(snapshot, "first"), 0);
  EXPECT_EQ(marks(cluster, pod_named(snapshot, "second")), "nn");
}

TEST(Claims, OnlySlotsAreKnownToHoldNoDevice) {
  const auto snapshot = resolved(two_nodes()
                                     .pod("name: lib", claiming("lib"))
                                     .pod("name: gpu", claiming("gpu"))
                                     .pod("name: foreign", claiming("other")));
  EXPECT_FALSE(claims_devices(snapshot, pod_named(snapshot, "lib")));
  EXPECT_TRUE(claims_devices(snapshot, pod_named(snapshot, "gpu")));
  EXPECT_TRUE(claims_devices(snapshot, pod_named(snapshot, "foreign")));
  EXPECT_EQ(marks(Cluster(snapshot), pod_named(snapshot, "lib")), "yn");
  EXPECT_EQ(marks(Cluster(snapshot), pod_named(snapshot, "foreign")), "??");
}

TEST(Claims, AnAllocatedClaimTiesItsPodToTheNode) {
  auto scene = two_nodes().pod("name: p", "resourceClaims: [{name: c, resourceClaimName: shared}]");
  scene.add(
      "{kind: ResourceClaim, metadata: {name: shared}, status: {allocation: {devices: {results: [{request: r, driver: "
      "nodesteward.dev, pool: b, device: slot-0}]}}}}");
  const auto snapshot = resolved(scene);
  EXPECT_EQ(marks(Cluster(snapshot), pod_named(snapshot, "p")), "ny");
}

}  // namespace
}  // namespace nodesteward::placement
