// How `cleanup` speaks to the daemons. They heed only what they see change, so what an earlier run left is harmless.
#pragma once

#include <chrono>
#include <string_view>

namespace nodesteward::api {

// On a NodeReport: an order, a space, and a time.
inline constexpr std::string_view cleanup_annotation = "nodesteward.dev/cleanup";
inline constexpr std::string_view close_order = "close";
inline constexpr std::string_view remove_order = "remove";
// An agent that has closed reopens unless the order is repeated within this time.
inline constexpr std::chrono::minutes order_lifetime{2};

// The answers, in status.cleanup.
inline constexpr std::string_view closed_answer = "Closed";
inline constexpr std::string_view removed_answer = "Removed";
// It has stopped, but a file of its own is left. status.cleanupProblem says why.
inline constexpr std::string_view incomplete_answer = "Incomplete";

// As the holder of the controller's Lease it makes every replica stand down.
inline constexpr std::string_view cleanup_holder = "nodesteward-cleanup";

}  // namespace nodesteward::api
