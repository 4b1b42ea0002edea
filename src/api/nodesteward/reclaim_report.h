// status.reclaim of a NodeReport.
#pragma once

#include "api/third_party/katalyst.h"

namespace nodesteward::api {

// How the reclaimable amount of one resource follows from the node's capacity.
struct CapacityBreakdown {
  struct Term {
    std::string name{};
    std::int64_t amount = 0;  // Subtracted, so a floor or a clamp is negative.
    std::string note{};
  };

  std::int64_t capacity = 0;
  std::vector<Term> terms{};
  std::int64_t offer = 0;                   // What the policy computes.
  std::optional<std::int64_t> published{};  // What the Node advertises.
  std::int64_t requested = 0;

  std::int64_t free() const { return std::max<std::int64_t>(published.value_or(offer) - requested, 0); }
};

// On the Event of an agent's eviction, with the reason that its NodeReport gives.
inline constexpr std::string_view eviction_reason_annotation = "nodesteward.dev/eviction-reason";

namespace reclaim_reason {
inline constexpr std::string_view cgroups_unusable = "CgroupsUnusable";
inline constexpr std::string_view host_unusable = "HostUnusable";
inline constexpr std::string_view record_not_saved = "RecordNotSaved";
inline constexpr std::string_view offer_not_published = "OfferNotPublished";
inline constexpr std::string_view watch_failed = "WatchFailed";
inline constexpr std::string_view node_not_found = "NodeNotFound";
inline constexpr std::string_view limits_not_applied = "LimitsNotApplied";
inline constexpr std::string_view release_failed = "ReleaseFailed";
inline constexpr std::string_view kill_failed = "KillFailed";
}  // namespace reclaim_reason

// The names in a ReclaimReport's `protections`.
namespace protection {
inline constexpr std::string_view cpu = "cpu";
inline constexpr std::string_view cpu_feedback = "cpu-feedback";
inline constexpr std::string_view page_cache = "page-cache";
inline constexpr std::string_view disk = "disk";
inline constexpr std::string_view network = "network";
inline constexpr std::string_view resctrl = "resctrl";
inline constexpr std::string_view nri = "nri";
}  // namespace protection

struct ReclaimReport {
  struct Protection {
    std::string name{};
    std::string missing_because{};  // Empty if the node has it.
    bool is_turned_off = false;     // By the config.
    bool operator==(const Protection&) const = default;
  };
  // For how long online threads waited in run queues for each second that they ran.
  struct OnlineDelay {
    std::optional<Duration> with_batch{};
    std::optional<Duration> without_batch{};
    std::int64_t pushbacks = 0;  // Since the agent started.
  };
  struct Batch {
    std::int64_t pods = 0;
    std::string cpus{};
    std::int64_t allowed_millicores = 0;
  };
  struct Used {
    Duration cpu_time{};
    WallTime since{};
  };
  struct Eviction {
    std::string pod{};
    WallTime at{};
    std::string reason{};
    std::string message{};
    bool operator==(const Eviction&) const = default;
  };
  // By QosLevel, and then the host's own processes.
  using Usage = std::array<Amounts, qos_level_names.size() + 1>;

  static constexpr std::string_view lending = "lending";
  static constexpr std::string_view dry_run = "dry-run";
  static constexpr std::string_view winding_down = "winding-down";
  static constexpr std::string_view usage_name(std::size_t index) {
    return index < qos_level_names.size() ? qos_level_names.at(index) : "host";
  }
  static ReclaimReport decode(const Value& reclaim);

  std::string mode{};
  std::string policy{};
  Duration silent_after{};
  std::string cgroups{};
  std::vector<std::string> problems{};
  std::optional<Amounts> online_usage{};
  std::optional<Usage> usage{};
  std::optional<PerResource<CapacityBreakdown>> ledgers{};
  std::optional<Batch> batch{};
  std::vector<Eviction> evictions{};
  std::vector<std::string> problem_reasons{};  // One of the codes in `reclaim_reason` for each of `problems`.
  std::optional<Used> used{};                  // By batch pods.
  std::vector<Protection> protections{};
  std::optional<OnlineDelay> online_delay{};

  std::vector<std::string> problems_with_reason(std::string_view reason) const;
};

// JSON. With `as_patch`, absent fields are null, so that a merge patch removes them.
std::string encode_reclaim_report(const ReclaimReport& report, bool as_patch);

// Whether `after` should be written at once. Changes in usage do not count.
bool has_changed(const std::optional<ReclaimReport>& before, const std::optional<ReclaimReport>& after);

}  // namespace nodesteward::api
