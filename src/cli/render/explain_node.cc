#include <algorithm>

#include "cli/commands/cordon_preview.h"
#include "cli/render/explain_output.h"
#include "cli/render/output.h"
#include "cli/render/power_output.h"

namespace nodesteward::cli {
namespace {

using api::CapacityBreakdown;
using api::ReclaimedResource;
using api::ReclaimReport;

std::string node_json(const cordon::Decision& decision, const power::Decision* power, const api::NodeReport* report) {
  Json json = {{"name", decision.node->meta.name},
               {"observedAt", nullptr},
               {"heartbeatAt", nullptr},
               {"reclaim", nullptr},
               {"cordon", decision_json(decision)}};
  if (power != nullptr) json["power"] = power_json(power);
  if (report != nullptr) {
    json["observedAt"] = format_time(report->observed_at);
    json["heartbeatAt"] = format_time(report->last_heard());
    if (report->reclaim) json["reclaim"] = Json::parse(encode_reclaim_report(*report->reclaim, false));
  }
  return format_json(json);
}

std::string why_advertised(const CapacityBreakdown& amounts) {
  if (!amounts.published) return "the Node does not have this resource";
  if (amounts.published == amounts.offer) return "on the Node";
  if (amounts.published == amounts.requested && amounts.offer < amounts.requested)
    return "on the Node; never less than batch pods request";
  return "on the Node; small changes are skipped, and increases are delayed";
}

std::string breakdown_table(ReclaimedResource resource, const CapacityBreakdown& amounts) {
  std::vector<Row> rows{{{to_upper(name_of(resource))}, {"AMOUNT"}, {"WHY"}}};
  const auto add = [&](const std::string& name, std::int64_t amount, const std::string& note, Colour colour = {}) {
    rows.push_back({{name}, {format_amount(resource, amount), colour}, {note}});
  };
  add("  capacity", amounts.capacity, "");
  for (const auto& [name, amount, note] : amounts.terms) {
    const bool is_unusual = amount < 0 || name == "hold";
    add((amount < 0 ? "+ " : "- ") + name, std::abs(amount), note, is_unusual ? Colour::yellow : Colour::none);
  }
  add("= reclaimable", amounts.offer, "", Colour::green);
  add("  advertised", amounts.published.value_or(0), why_advertised(amounts));
  add("  requested", amounts.requested, "by batch pods");
  add("  free", amounts.free(), amounts.published ? "" : "if it were advertised");
  return format_table(rows);
}

std::string describe_mode(const ReclaimReport& reclaim) {
  if (reclaim.mode == ReclaimReport::winding_down) return "has reclaim off, but still limits its batch pods";
  return fmt::format("{} with the {} policy",
                     reclaim.mode == ReclaimReport::dry_run ? "runs a reclaim dry run" : "reclaims", reclaim.policy);
}

std::string describe_protection(const ReclaimReport& reclaim) {
  std::string text;
  if (const auto& delay = reclaim.online_delay) {
    const auto figure = [](std::optional<Duration> time) {
      return time ? fmt::format("{} ms", time->count()) : "not measured yet";
    };
    text += fmt::format(
        "\nFor each second that online pods ran, they waited this long for a CPU:\n"
        "  with batch work     {}\n  without batch work  {}\nBatch pods have been pushed back {}.\n",
        figure(delay->with_batch), figure(delay->without_batch),
        plural(static_cast<std::size_t>(delay->pushbacks), "time"));
  }
  if (reclaim.protections.empty()) return text;
  std::vector<Row> rows{{{"PROTECTION"}, {"AVAILABLE"}, {"WHY NOT"}}};
  for (const auto& each : reclaim.protections)
    rows.push_back({{each.name}, {each.missing_because.empty() ? "yes" : "no"}, {each.missing_because}});
  return text + "\n" + format_table(rows);
}

std::string describe_reclaim(const api::Node& node, const ReclaimReport& reclaim, std::chrono::microseconds age,
                             std::chrono::microseconds silence) {
  auto text = fmt::format("Node {} {}, as reported {} ago.\n", printable(node.meta.name),
                          printable(describe_mode(reclaim)), format_duration(std::max(age, {})));
  if (silence > reclaim.silent_after) {
    const auto on_node = reclaimed(node.allocatable);
    text +=
        fmt::format("The agent has not reported since. The Node now advertises {} of reclaimed CPU and {} of memory.\n",
                    format_millicores(on_node.cpu), format_bytes(on_node.memory));
  }
  for (const auto& problem : reclaim.problems) text += "Problem: " + printable(problem) + "\n";
  if (reclaim.ledgers) {
    for (const auto resource : api::all_reclaimed)
      text += "\n" + breakdown_table(resource, (*reclaim.ledgers)[resource]);
  } else if (reclaim.mode != ReclaimReport::winding_down && reclaim.problems.empty()) {
    text += "The agent is still measuring usage, and advertises nothing yet.\n";
  }
  if (const auto& batch = reclaim.batch; batch && batch->pods > 0) {
    text += fmt::format("\n{} may use {} of CPU now, on CPUs {}.\n",
                        plural(static_cast<std::size_t>(batch->pods), "batch pod"),
                        format_millicores(batch->allowed_millicores), printable(batch->cpus));
  }
  text += describe_protection(reclaim);
  if (reclaim.evictions.empty()) return text;
  std::vector<Row> rows{{{"EVICTED"}, {"AT"}, {"REASON"}, {"WHY"}}};
  for (const auto& [pod, at, reason, message] : reclaim.evictions)
    rows.push_back({{pod}, {format_time(at)}, {reason}, {message}});
  return text + "\n" + format_table(rows);
}

std::string node_text(const ClusterView& view, const cordon::Decision& decision, const api::NodeReport* report) {
  const auto& node = *decision.node;
  std::string text;
  if (report == nullptr) {
    text =
        fmt::format("Node {} has no NodeReport: {}.\n", printable(node.meta.name),
                    view.is_live ? "its agent has not reported" : "add what `kubectl get nodereports -o yaml` prints");
  } else if (!report->reclaim) {
    text = fmt::format("Node {} reclaims nothing: its agent runs without reclaim.\n", printable(node.meta.name));
  } else {
    text = describe_reclaim(node, *report->reclaim, view.now - report->observed_at, report->silence(view.now));
  }
  return text + fmt::format("\nCordon: {}{}{}: {}\n", name_of(decision.action), decision.dry_run ? " (dry run)" : "",
                            decision.policy.empty()          ? ""
                            : view.snapshot.policies.empty() ? ", by the default policy"
                                                             : ", by CordonPolicy " + printable(decision.policy),
                            printable(decision.message));
}

std::string power_text(const power::Decision* decision) {
  if (decision == nullptr) return "";
  return fmt::format("Power: {}, {}{}: {}\n", name_of(decision->record.state), describe_action(*decision),
                     decision->policy ? ", by PowerPolicy " + printable(decision->policy->meta.name) : "",
                     printable(decision->message));
}

}  // namespace

Exit explain_node(const ClusterView& view, const std::string& name, bool as_json) {
  const auto* node = find_by_key(view.snapshot.nodes, name);
  if (node == nullptr) return fail("there is no node " + quote(name));
  const auto plans = make_plans(view);
  if (!plans) return plans.error();
  const auto& decision =
      *std::ranges::find(plans->cordons.decisions, node, [](const auto& each) { return each.node.get(); });
  const auto* report = find_by_key(view.snapshot.reports, name);
  const auto* power = plans->power.find(name);
  fmt::print("{}",
             as_json ? node_json(decision, power, report) : node_text(view, decision, report) + power_text(power));
  return Exit::done;
}

}  // namespace nodesteward::cli
