// No field is ignored silently: either removing it changes what is rendered, or the plan lists it.
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "alluxio/plan.h"
#include "api/k8s/json_encode.h"
#include "document/json_tree.h"
#include "document/tree_to_json.h"

namespace nodesteward::alluxio {
namespace {

using api::Json;

Json from_yaml(const std::string& yaml) {
  Diagnostics diagnostics;
  return Json::parse(to_json(*parse_yaml(yaml, "test", diagnostics).at(0)));
}

// What Fluid's Dataset shares with the runtime.
constexpr const char* shared_fields = R"(
mounts:
  - {name: a, mountPoint: "s3://a", readOnly: true, shared: true, options: {own: x, both: x},
     encryptOptions: [{name: key, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]}
  - {name: b, path: /elsewhere, mountPoint: "hdfs://b", options: {both: y}}
  - {name: c, path: relative, mountPoint: "pvc://c/d", readOnly: true, shared: true, options: {o: x},
     encryptOptions: [{name: key, valueFrom: {secretKeyRef: {name: s, key: k}}}]}
  - {name: d, path: /local, mountPoint: "local:///d"}
sharedOptions: {common: x, both: z}
sharedEncryptOptions: [{name: token, valueFrom: {secretKeyRef: {name: t, key: k}}}]
tolerations: [{key: k, operator: Equal, value: v, effect: NoExecute, tolerationSeconds: 5}]
nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: In, values: [v]}]}]}}
placement: Shared
)";

constexpr const char* dataset_fields = R"(
owner: {uid: 7, gid: 8, user: u, group: g}
accessModes: [ReadWriteMany]
runtimes: [{name: lake, namespace: shop, category: Accelerate, type: alluxio, masterReplicas: 1}]
dataRestoreLocation: {path: "pvc://backup", nodeName: a}
)";

// Fluid gives each component all of these.
constexpr const char* component_fields = R"(
replicas: 3
enabled: true
jvmOptions: [-Xss2m]
properties: {alluxio.own: x}
env: {OWN: x}
resources: {limits: {cpu: 2, memory: 8Gi}, requests: {cpu: 1, memory: 6Gi}, claims: [{name: c}]}
nodeSelector: {k: v}
networkMode: ContainerNetwork
volumeMounts: [{name: used, mountPath: /used, readOnly: true, subPath: s}]
podMetadata: {labels: {both: own}, annotations: {both: own}}
imagePullSecrets: [{name: own}]
)";

constexpr const char* runtime_fields = R"(
workerType: statefulset
replicas: 2
retire: [lake-worker-2]
unretire: [lake-worker-3]
skipDrain: [lake-worker-2]
drain: {template: {spec: {containers: [{name: d, image: d}]}}}
alluxioVersion: {image: mine, imageTag: v1, imagePullPolicy: Always}
imagePullSecrets: [{name: all}]
properties: {alluxio.all: x, alluxio.worker.tieredstore.levels: "9"}
jvmOptions: [-XX:+UseG1GC]
podMetadata: {labels: {all: x, both: x, app: x}, annotations: {all: x, both: x}}
volumes: [{name: used, configMap: {name: m}}, {name: unused, configMap: {name: m}}]
hadoopConfig: hadoop
journal: {storageClassName: fast, size: 1Gi}
runAs: {uid: 1201, gid: 1202, user: ann, group: staff}
data: {replicas: 2, pin: true}
affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
tieredstore:
  levels:
    - {mediumtype: MEM, volumeType: emptyDir, path: /m, quota: 1Gi, high: "0.9", low: "0.5",
       volumeSource: {emptyDir: {medium: HugePages, sizeLimit: 1Gi}}}
    - {mediumtype: SSD, path: "/a,/b", quota: 1Gi, quotaList: "1Gi,2Gi", volumeSource: {hostPath: {path: /c}}}
initUsers: {image: i, imageTag: t, imagePullPolicy: Always, env: {A: b}, resources: {limits: {cpu: 1}}}
fuse: {image: i, args: [fuse], cleanPolicy: OnDemand}
disablePrometheus: true
management: {cleanCachePolicy: {gracePeriodSeconds: 1, maxRetryAttempts: 1}, metadataSyncPolicy: {autoSync: false}}
)";

Json full_runtime() {
  Json spec = from_yaml(runtime_fields);
  int port = 4000;
  for (const char* component : {"master", "jobMaster", "worker", "jobWorker", "apiGateway"}) {
    spec[component] = from_yaml(component_fields);
    for (const char* name : {"rpc", "web", "data", "embeddedJournal", "rest"}) spec[component]["ports"][name] = ++port;
  }
  return spec;
}

Json with_fields(Json spec, const std::string& yaml) {
  spec.update(from_yaml(yaml));
  return spec;
}

// `specs` has the keys spec and dataset.spec, as the plan's names start.
Plan plan_of(const Json& specs) {
  const auto object = [&](const char* key) {
    return parse_served_json(Json{{"metadata", {{"name", "lake"}}}, {"spec", specs.at(key)}}.dump());
  };
  const auto own = object("spec");
  const auto fluid = object("dataset.spec");
  const auto runtime = api::AlluxioRuntime::decode(Value(own));
  const auto dataset = api::Dataset::decode(Value(fluid));
  return plan_runtime({runtime, &dataset});
}

std::string all_rendered(const Plan& plan) {
  std::string text = plan.problem.message;
  for (const auto* changes : {&plan.configuration, &plan.changes}) {
    for (const auto& manifest : changes->manifests) text += manifest.json;
  }
  return text;
}

// The names of the values at or below `at` that can be taken out unnoticed.
void find_silent(const Json& specs, const Plan& plan, const Json::json_pointer& at, const std::string& name,
                 std::vector<std::string>& silent) {
  if (std::ranges::count(plan.ignored_fields, name) > 0) return;
  const Json& value = specs.at(at);
  if (value.is_structured()) {
    for (const auto& entry : value.items()) {
      const auto inner = value.is_array() ? name + "[" + entry.key() + "]" : name + "." + entry.key();
      find_silent(specs, plan, at / entry.key(), inner, silent);
    }
    return;
  }
  Json without = specs;
  if (Json& parent = without.at(at.parent_pointer()); parent.is_array()) {
    parent.erase(std::stoul(at.back()));
  } else {
    parent.erase(at.back());
  }
  if (all_rendered(plan_of(without)) == all_rendered(plan)) silent.push_back(name);
}

void find_unsampled(const Json& schema, const Json& sample, const std::string& name,
                    std::vector<std::string>& missing) {
  if (schema.contains("items")) {
    Json merged;
    for (const Json& item : sample) merged.merge_patch(item);
    find_unsampled(schema.at("items"), merged, name + "[]", missing);
  }
  const Json properties = schema.value("properties", Json::object());
  for (const auto& entry : properties.items()) {
    if (sample.contains(entry.key())) {
      find_unsampled(entry.value(), sample.at(entry.key()), name + "." + entry.key(), missing);
    } else {
      missing.push_back(name + "." + entry.key());
    }
  }
}

TEST(AlluxioFields, TheSampleHasEveryFieldOfTheCrd) {
  std::ostringstream text;
  text << std::ifstream(CRD_FOLDER "/alluxioruntimes.yaml").rdbuf();
  const Json schema = from_yaml(text.str()).at("/spec/versions/0/schema/openAPIV3Schema/properties/spec"_json_pointer);
  ASSERT_TRUE(schema.contains("/properties/worker/properties/env"_json_pointer));
  std::vector<std::string> missing;
  find_unsampled(schema, with_fields(full_runtime(), shared_fields), "spec", missing);
  EXPECT_THAT(missing, testing::IsEmpty());
}

TEST(AlluxioFields, EachChangesWhatIsRenderedOrIsNamed) {
  const Json dataset = with_fields(from_yaml(dataset_fields), shared_fields);
  const Json alone = with_fields(full_runtime(), shared_fields);
  const struct {
    const char* name;
    Json spec;
    Json dataset;
  } cases[] = {
      {"the Dataset gives what the runtime lacks", full_runtime(), dataset},
      {"the runtime has all, and the Dataset too", alone, with_fields(dataset, "placement: Exclusive")},
      {"values that others make idle", from_yaml(R"(
workerType: daemonset
replicas: 2
alluxioVersion: {image: "mine:v2", imageTag: v1}
runAs: {uid: 0, gid: 5, user: ann, group: staff}
journal: {size: 1Gi}
volumes: [{name: j, persistentVolumeClaim: {claimName: j}}]
master: {volumeMounts: [{name: j, mountPath: /journal}], ports: {embeddedJournal: 4000}}
mounts: [{name: root, path: /, mountPoint: "s3://a", readOnly: true, shared: true, options: {o: x},
          encryptOptions: [{name: key, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]
sharedEncryptOptions: [{name: key, valueFrom: {secretKeyRef: {name: s, key: loses}}}]
)"),
       Json::object()},
  };
  for (const auto& row : cases) {
    SCOPED_TRACE(row.name);
    const Json specs = {{"spec", row.spec}, {"dataset.spec", row.dataset}};
    const auto plan = plan_of(specs);
    ASSERT_EQ(plan.problem.message, "");
    std::vector<std::string> silent;
    for (const std::string root : {"spec", "dataset.spec"})
      find_silent(specs, plan, Json::json_pointer("/" + root), root, silent);
    EXPECT_THAT(silent, testing::IsEmpty());
    EXPECT_THAT(plan.ignored_fields, testing::Not(testing::Contains("spec.runAs")));
  }
}

}  // namespace
}  // namespace nodesteward::alluxio
