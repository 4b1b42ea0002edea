// The file that lists the batch pods. That it exists says that this node has lent, and may still have pods to guard.
#pragma once

#include <string>

#include "reclaim/roster.h"

namespace nodesteward::reclaim {

class BatchRecord {
 public:
  explicit BatchRecord(const std::string& kubelet_directory);

  bool exists() const;
  // Empty if it cannot be read, which is logged.
  Roster load() const;
  void save(const Roster& roster);
  void remove();
  const std::string& problem() const { return problem_; }

 private:
  std::string path_;
  std::string saved_;
  std::string problem_;
};

}  // namespace nodesteward::reclaim
