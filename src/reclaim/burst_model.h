// How much of a node its online load may need at the next step, learnt from that node's own past. Pure. Every amount is
// a share of the node, so one model serves 2 cores and 256, and memory too.
//
// A margin costs what it withholds, and a burst past it costs a price. The model takes the margin that would have been
// cheapest on the bursts that it has seen. The price rises while shortfalls come more often than the target, and falls
// while they do not, so the target holds on any load without tuning.
#pragma once

#include <algorithm>
#include <array>

#include "base/clock.h"

namespace nodesteward::reclaim {

class BurstModel {
 public:
  static constexpr double shortfall_target = 0.008;

  // `use` is from 0 to 1.
  void learn(double use, Duration since_last);

  // From the last use up to 1. It rises at once and falls slowly.
  double need() const { return need_; }

 private:
  static constexpr std::size_t buckets = 400;

  // How far use rose above its base, as a distribution that forgets.
  class Rises {
   public:
    explicit Rises(double remembered_steps) : keep_(1 - (1 / remembered_steps)) {}
    void add(double rise);
    double share_in(std::size_t bucket) const { return total_ > 0 ? weights_.at(bucket) / total_ : 0; }

   private:
    double keep_;
    double total_ = 0;
    std::array<double, buckets + 1> weights_{};
  };

  double base() const { return std::max(last_, level_); }
  double cheapest_margin() const;

  Rises recent_{20};
  Rises usual_{400};
  std::size_t steps_ = 0;
  double last_ = 0;
  double level_ = 0;
  double peak_ = 0;
  double noise_ = 0.02;  // The usual change in a step, without the bursts.
  double debt_ = 2;      // Shortfalls beyond the target. It starts with some, so that a new node is careful.
  double need_ = 1;
};

}  // namespace nodesteward::reclaim
