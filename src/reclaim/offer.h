// From samples of a node to its offer, with every term of the arithmetic. Pure.
#pragma once

#include <optional>
#include <string>

#include "reclaim/burst_model.h"
#include "reclaim/config.h"
#include "reclaim/reading.h"
#include "reclaim/roster.h"

namespace nodesteward::reclaim {

inline constexpr int samples_per_step = 6;

// What the arithmetic needs beside a sample.
struct NodeState {
  api::Amounts capacity{};
  api::Amounts allocatable{};
  int threads_per_core = 1;
  std::optional<std::int64_t> batch_millicores{};  // What is idle of the CPUs open to batch pods, if some are not.
  std::string hold{};                              // Why nothing new may be offered, if there is a reason.
};

// Takes what is left of the offer, for the reason that `note` gives.
void hold(api::Ledger& ledger, const std::string& note);

class Offerer {
 public:
  // Nothing until there has been a whole step. `published` and `requested` are left for the caller.
  std::optional<api::PerResource<api::Ledger>> advance(const Config& config, const NodeState& node,
                                                       const Roster& roster, const Reading& reading);

 private:
  // In shares of allocatable.
  class History {
   public:
    void add(double use, bool ends_step);
    double need() const { return need_; }

   private:
    BurstModel model_;
    double peak_ = 0;    // Of the step under way.
    double margin_ = 0;  // Of the last whole one.
    double need_ = 1;
  };

  api::PerResource<History> histories_;
  api::PerResource<std::optional<std::int64_t>> last_offers_;
  std::int64_t samples_ = 0;
};

}  // namespace nodesteward::reclaim
