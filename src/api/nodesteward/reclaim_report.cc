#include "api/nodesteward/reclaim_report.h"

#include "api/k8s/json_encode.h"

namespace nodesteward::api {
namespace {

std::string encode_amount(ReclaimedResource resource, std::int64_t amount) {
  return resource == ReclaimedResource::cpu ? format_amount(resource, amount) : std::to_string(amount);
}

std::int64_t decode_amount(ReclaimedResource resource, const Value& value) {
  const auto scale = resource == ReclaimedResource::cpu ? Scale::milli : Scale::whole;
  // A floor or a clamp is negative, which no quantity of Kubernetes' own is.
  if (const auto amount = parse_quantity(value.text(), scale); amount && *amount < 0) return *amount;
  return value.quantity(scale);
}

Json encode_amounts(const Amounts& amounts) {
  return {{"cpu", encode_amount(ReclaimedResource::cpu, amounts.cpu)},
          {"memory", encode_amount(ReclaimedResource::memory, amounts.memory)}};
}

Amounts decode_amounts(const Value& value) {
  return {decode_amount(ReclaimedResource::cpu, value["cpu"]),
          decode_amount(ReclaimedResource::memory, value["memory"])};
}

Json encode_breakdown(ReclaimedResource resource, const CapacityBreakdown& breakdown) {
  Json json = {
      {"capacity", encode_amount(resource, breakdown.capacity)},   {"terms", Json::array()},
      {"offer", encode_amount(resource, breakdown.offer)},         {"published", nullptr},
      {"requested", encode_amount(resource, breakdown.requested)}, {"free", encode_amount(resource, breakdown.free())}};
  if (breakdown.published) json["published"] = encode_amount(resource, *breakdown.published);
  for (const auto& [name, amount, note] : breakdown.terms)
    json["terms"].push_back({{"name", name}, {"amount", encode_amount(resource, amount)}, {"note", note}});
  return json;
}

CapacityBreakdown decode_breakdown(ReclaimedResource resource, const Value& value) {
  CapacityBreakdown breakdown{.capacity = decode_amount(resource, value["capacity"]),
                              .offer = decode_amount(resource, value["offer"]),
                              .requested = decode_amount(resource, value["requested"])};
  if (value["published"]) breakdown.published = decode_amount(resource, value["published"]);
  for (const auto& term : value.list("terms"))
    breakdown.terms.push_back({term["name"].text(), decode_amount(resource, term["amount"]), term["note"].text()});
  return breakdown;
}

void drop_nulls(Json& object) {
  for (auto entry = object.begin(); entry != object.end();) {
    if (entry->is_object()) drop_nulls(*entry);
    entry = entry->is_null() ? object.erase(entry) : std::next(entry);
  }
}

}  // namespace

ReclaimReport ReclaimReport::decode(const Value& reclaim) {
  ReclaimReport report{.mode = reclaim["mode"].text(),
                       .policy = reclaim["policy"].text(),
                       .silent_after = parse_duration(reclaim["silentAfter"].view()).value_or(Duration()),
                       .cgroups = reclaim["cgroups"].text(),
                       .problems = reclaim.texts("problems"),
                       .problem_reasons = reclaim.texts("problemReasons")};
  if (const Value online = reclaim["onlineUsage"]; online["cpu"] && online["memory"])
    report.online_usage = decode_amounts(online);
  if (reclaim["usage"]) {
    auto& usage = report.usage.emplace();
    for (std::size_t i = 0; i < usage.size(); ++i) usage.at(i) = decode_amounts(reclaim["usage"][usage_name(i)]);
  }
  if (reclaim["cpu"] && reclaim["memory"])
    report.ledgers = {decode_breakdown(ReclaimedResource::cpu, reclaim["cpu"]),
                      decode_breakdown(ReclaimedResource::memory, reclaim["memory"])};
  if (const Value batch = reclaim["batch"])
    report.batch = {batch["pods"].count(), batch["cpus"].text(),
                    decode_amount(ReclaimedResource::cpu, batch["cpuAllowed"])};
  if (const Value used = reclaim["batchUsed"]) {
    constexpr std::int64_t most_seconds = 100'000'000'000;
    report.used = {std::chrono::seconds(std::clamp<std::int64_t>(used["cpuSeconds"].integer(), 0, most_seconds)),
                   used["since"].time().value_or(WallTime())};
  }
  for (const auto& entry : reclaim.list("protections"))
    report.protections.push_back({entry["name"].text(), entry["missingBecause"].text(), entry["turnedOff"].boolean()});
  if (const Value delay = reclaim["onlineDelay"]) {
    const auto read = [&](const char* key) {
      return delay[key] ? std::optional(Duration(delay[key].count())) : std::nullopt;
    };
    report.online_delay = {read("withBatchMs"), read("withoutBatchMs"), delay["pushbacks"].count()};
  }
  for (const auto& entry : reclaim.list("evictions"))
    report.evictions.push_back({entry["pod"].text(), entry["at"].time().value_or(WallTime()), entry["reason"].text(),
                                entry["message"].text()});
  return report;
}

std::vector<std::string> ReclaimReport::problems_with_reason(std::string_view reason) const {
  std::vector<std::string> found;
  for (std::size_t i = 0; i < std::min(problems.size(), problem_reasons.size()); ++i) {
    if (problem_reasons[i] == reason) found.push_back(problems[i]);
  }
  return found;
}

std::string encode_reclaim_report(const ReclaimReport& report, bool as_patch) {
  Json json = {{"mode", report.mode},
               {"policy", report.policy},
               {"silentAfter", format_duration(report.silent_after)},
               {"cgroups", or_null(report.cgroups)},
               {"problems", or_null(report.problems)},
               {"problemReasons", or_null(report.problem_reasons)}};
  for (const auto* key :
       {"onlineUsage", "usage", "cpu", "memory", "batch", "batchUsed", "protections", "onlineDelay", "evictions"})
    json[key] = nullptr;
  if (report.online_usage) json["onlineUsage"] = encode_amounts(*report.online_usage);
  if (const auto& usage = report.usage) {
    for (std::size_t i = 0; i < usage->size(); ++i)
      json["usage"][ReclaimReport::usage_name(i)] = encode_amounts(usage->at(i));
  }
  if (const auto& ledgers = report.ledgers) {
    json["cpu"] = encode_breakdown(ReclaimedResource::cpu, ledgers->cpu);
    json["memory"] = encode_breakdown(ReclaimedResource::memory, ledgers->memory);
  }
  if (const auto& batch = report.batch)
    json["batch"] = {
        {"pods", batch->pods}, {"cpus", batch->cpus}, {"cpuAllowed", format_millicores(batch->allowed_millicores)}};
  if (const auto& used = report.used)
    json["batchUsed"] = {{"cpuSeconds", used->cpu_time / std::chrono::seconds(1)}, {"since", format_time(used->since)}};
  for (const auto& [name, missing_because, is_turned_off] : report.protections) {
    Json& entry = json["protections"].emplace_back(Json{{"name", name}});
    put(entry, "missingBecause", missing_because);
    put(entry, "turnedOff", is_turned_off);
  }
  if (const auto& delay = report.online_delay) {
    const auto count = [](std::optional<Duration> time) { return time ? Json(time->count()) : Json(); };
    json["onlineDelay"] = {{"withBatchMs", count(delay->with_batch)},
                           {"withoutBatchMs", count(delay->without_batch)},
                           {"pushbacks", delay->pushbacks}};
  }
  for (const auto& [pod, at, reason, message] : report.evictions)
    json["evictions"].push_back({{"pod", pod}, {"at", format_time(at)}, {"reason", reason}, {"message", message}});
  if (!as_patch) drop_nulls(json);
  return json_text(json);
}

bool has_changed(const std::optional<ReclaimReport>& before, const std::optional<ReclaimReport>& after) {
  if (!before || !after) return before.has_value() != after.has_value();
  const auto state = [](const ReclaimReport& of) {
    return std::tie(of.mode, of.policy, of.problems, of.evictions, of.protections);
  };
  if (state(*before) != state(*after)) return true;
  const auto pods = [](const ReclaimReport& of) { return of.batch ? of.batch->pods : 0; };
  if (pods(*before) != pods(*after)) return true;
  const auto& was = before->ledgers;
  const auto& is = after->ledgers;
  if (!was || !is) return was.has_value() != is.has_value();
  const auto amounts = [](const PerResource<CapacityBreakdown>& of) {
    return std::tie(of.cpu.published, of.cpu.requested, of.memory.published, of.memory.requested);
  };
  return amounts(*was) != amounts(*is);
}

}  // namespace nodesteward::api
