#pragma once

#include <string>

namespace nodesteward::api {

// Something that a command could not read from the cluster.
struct Gap {
  enum class Kind { forbidden, failed, unknown_leader };

  Kind kind = Kind::failed;
  std::string message{};  // "cannot list pods: ...".
};

}  // namespace nodesteward::api
