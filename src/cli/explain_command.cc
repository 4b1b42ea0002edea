#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/cluster_flags.h"
#include "cli/output.h"
#include "explain/pod.h"

namespace nodesteward::cli {
namespace {

using placement::Fit;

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

std::string verdicts_json(const std::vector<explain::NodeVerdict>& verdicts) {
  using Json = nlohmann::ordered_json;
  Json nodes = Json::array();
  for (const auto& [node, fit, reasons] : verdicts)
    nodes.push_back(
        {{"name", node}, {"fits", fit == Fit::yes}, {"verdict", describe_fit(fit).text}, {"reasons", reasons}});
  return Json{{"nodes", std::move(nodes)}}.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string verdicts_table(const std::vector<explain::NodeVerdict>& verdicts) {
  std::vector<Row> rows{{{"NODE"}, {"FITS"}, {"WHY NOT"}}};
  for (const auto& [node, fit, reasons] : verdicts) {
    rows.push_back({{node}, describe_fit(fit), {reasons.empty() ? "-" : reasons.front()}});
    for (std::size_t i = 1; i < reasons.size(); ++i) rows.push_back({{""}, {""}, {reasons[i]}});
  }
  return format_table(rows, wants_colour(stdout));
}

Exit run_explain(const ExplainFlags& flags) {
  if (!flags.name) return bad_usage("say what to explain, as in: nodesteward explain pod NAME");
  const auto view = flags.cluster.load();
  if (!view) return view.error();
  const auto key = view->in_namespace + "/" + *flags.name;
  const auto pod =
      std::ranges::find(view->snapshot.pods, key, [](const auto& candidate) { return candidate->meta.key(); });
  if (pod == view->snapshot.pods.end())
    return fail(fmt::format("there is no {}pod {} in namespace {}; see -n", view->is_live ? "unfinished " : "",
                            quote(*flags.name), view->in_namespace));
  const auto verdicts = explain::explain_pod(view->snapshot, **pod);
  fmt::print("{}", flags.output == "json" ? verdicts_json(verdicts) : verdicts_table(verdicts));
  return Exit::done;
}

}  // namespace

Command explain_command() {
  const auto flags = std::make_shared<ExplainFlags>();
  auto described = flags->cluster.describe();
  described.push_back({"-o,--output", "FORMAT", "table or json", &flags->output, {"table", "json"}});
  described.push_back({"KIND", "", "pod", &flags->kind, {"pod"}});
  described.push_back({"NAME", "", "Its name", &flags->name});
  return {.name = "explain",
          .summary = "Show where a pod fits, and why not elsewhere",
          .examples = R"(  nodesteward explain pod web-0 -n shop
  kubectl get nodes,pods,pvc,pv,csinodes -A -o json > cluster.json
  nodesteward explain pod web-0 -n shop -f cluster.json)",
          .flags = std::move(described),
          .run = [flags] { return run_explain(*flags); }};
}

}  // namespace nodesteward::cli
