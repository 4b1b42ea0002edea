#include "cache/alluxio_check.h"

#include "cache/alluxio_plan.h"
#include "cache/set_check.h"

namespace nodesteward::cache {

void check_runtime_manifest(const Field& manifest) {
  // The CRD has the same bound. Its set's name adds "-worker".
  constexpr std::size_t longest_name = 39;
  manifest.expect_mapping({"apiVersion", "kind", "metadata", "spec", "status"});
  check_name(manifest, longest_name);
  try {
    auto runtime = api::AlluxioRuntime::decode(api::Value(manifest.node()));
    runtime.mounts_dataset = false;
    const auto plan = alluxio::plan_runtime({runtime});
    if (plan.problem) manifest.error(plan.problem.message);
    for (const auto& field : plan.ignored_fields) manifest.report(Severity::notice, field + " has no effect");
  } catch (const api::DecodeError& error) {
    manifest.error(error.key + ": " + error.what());
  }
}

}  // namespace nodesteward::cache
