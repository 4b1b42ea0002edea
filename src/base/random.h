#pragma once

#include <cstdint>
#include <random>

#include "base/clock.h"

namespace nodesteward {

// For spreading load and telling processes apart, never for secrets.
inline std::uint32_t random_number() {
  thread_local std::minstd_rand generator(std::random_device{}());
  return static_cast<std::uint32_t>(generator());
}

// From `delay` to half as long again, so that many clients do not return at the same moment.
inline Duration jittered(Duration delay) { return delay + Duration(random_number() % ((delay.count() / 2) + 1)); }

}  // namespace nodesteward
