#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>

namespace nodesteward {

// RapidCheck with a fixed seed, so that a failure comes back on every machine. RC_PARAMS can set another.
template <class Property>
void check_property(Property property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=1000", 0);
  const auto result = rc::detail::checkTestable(std::move(property));
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace nodesteward
