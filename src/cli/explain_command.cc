#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_text.h"
#include "base/text.h"
#include "cli/cluster_flags.h"
#include "cli/explain_node.h"
#include "cli/output.h"
#include "explain/verdicts.h"

namespace nodesteward::cli {
namespace {

using placement::Fit;
using Verdicts = std::vector<explain::NodeVerdict>;

struct ExplainFlags {
  ClusterFlags cluster;
  std::optional<std::string> kind;
  std::optional<std::string> name;
  std::optional<std::string> output;
};

Cell describe_fit(Fit fit) {
  return fit == Fit::yes  ? Cell{"yes", Colour::green}
         : fit == Fit::no ? Cell{"no", Colour::red}
                          : Cell{"unknown", Colour::yellow};
}

std::string verdicts_json(const Verdicts& verdicts) {
  using Json = nlohmann::ordered_json;
  Json nodes = Json::array();
  for (const auto& [node, fit, reasons, notes] : verdicts)
    nodes.push_back({{"name", node},
                     {"fits", fit == Fit::yes},
                     {"verdict", describe_fit(fit).text},
                     {"reasons", reasons},
                     {"notes", notes}});
  return json_text(Json{{"nodes", std::move(nodes)}}, 2) + "\n";
}

std::string verdicts_table(const Verdicts& verdicts, const char* last_heading) {
  std::vector<Row> rows{{{"NODE"}, {"FITS"}, {last_heading}}};
  for (const auto& [node, fit, reasons, notes] : verdicts) {
    const auto& lines = reasons.empty() ? notes : reasons;
    rows.push_back({{node}, describe_fit(fit), {lines.empty() ? "-" : lines.front()}});
    for (std::size_t i = 1; i < lines.size(); ++i) rows.push_back({{""}, {""}, {lines[i]}});
  }
  return format_table(rows, wants_colour(stdout));
}

std::expected<Verdicts, Exit> explain_pod(const ClusterView& view, const std::string& name) {
  const auto* pod = find_by_key(view.snapshot.pods, view.in_namespace + "/" + name);
  if (pod == nullptr)
    return std::unexpected(fail(fmt::format("there is no {}pod {} in namespace {}; see -n",
                                            view.is_live ? "unfinished " : "", quote(name), view.in_namespace)));
  auto verdicts = explain::explain_pod(view.snapshot, *pod);
  if (view.is_live && !pod->claims.empty()) explain::doubt_silent_nodes(view.snapshot, view.now, verdicts);
  return verdicts;
}

std::expected<Verdicts, Exit> explain_profile(const ClusterView& view, const std::string& name) {
  const auto* profile = find_by_key(view.snapshot.profiles, view.in_namespace + "/" + name);
  if (profile == nullptr)
    return std::unexpected(
        fail(fmt::format("there is no ClaimProfile {} in namespace {}; see -n", quote(name), view.in_namespace)));
  const auto& status = profile->status;
  if (view.is_live && status.observed_generation != profile->meta.generation)
    warn("the controller has not taken up this profile yet, so no pod can use it as it is; is the controller running?");
  for (const auto& condition : status.conditions) {
    if (condition.type == "Ready" && !condition.holds && condition.message != status.revisions.front().problem)
      warn("the profile is not ready: " + condition.message);
  }
  auto verdicts = explain::explain_profile(view.snapshot, *profile);
  if (view.is_live) explain::doubt_silent_nodes(view.snapshot, view.now, verdicts);
  return verdicts;
}

Exit run_explain(const ExplainFlags& flags) {
  if (!flags.name) return bad_usage("say what to explain, as in: nodesteward explain pod NAME");
  const bool is_profile = flags.kind == "profile";
  const auto view = flags.cluster.load(is_profile);
  if (!view) return view.error();
  if (flags.kind == "node") return explain_node(*view, *flags.name, flags.output == "json");
  const auto verdicts = is_profile ? explain_profile(*view, *flags.name) : explain_pod(*view, *flags.name);
  if (!verdicts) return verdicts.error();
  const bool has_notes = std::ranges::any_of(*verdicts, [](const auto& verdict) { return !verdict.notes.empty(); });
  fmt::print("{}", flags.output == "json" ? verdicts_json(*verdicts)
                                          : verdicts_table(*verdicts, is_profile || has_notes ? "WHY" : "WHY NOT"));
  return Exit::done;
}

}  // namespace

Command explain_command() {
  const auto flags = std::make_shared<ExplainFlags>();
  auto described = flags->cluster.describe();
  described.push_back({"-o,--output", "FORMAT", "table or json", &flags->output, {"table", "json"}});
  described.push_back({"KIND", "", "pod, profile or node", &flags->kind, {"pod", "profile", "node"}});
  described.push_back({"NAME", "", "Its name", &flags->name});
  return {.name = "explain",
          .summary = "Show where a pod fits, or what a node lends",
          .examples = R"(  nodesteward explain pod web-0 -n shop
  nodesteward explain profile storage -n shop
  nodesteward explain node worker-1
  kubectl get nodes,pods,pvc,pv,csinodes -A -o json > cluster.json
  nodesteward explain pod web-0 -n shop -f cluster.json)",
          .flags = std::move(described),
          .run = [flags] { return run_explain(*flags); }};
}

}  // namespace nodesteward::cli
