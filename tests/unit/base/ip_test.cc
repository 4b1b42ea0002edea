#include "base/ip.h"

#include <gtest/gtest.h>

namespace nodesteward {
namespace {

IpPrefix prefix(std::string_view text) { return IpPrefix::parse(text).value_or(IpPrefix{.length = 1}); }

TEST(IpPrefix, MasksAndPrints) {
  for (const auto& [text, subnet] : {std::pair("10.6.1.5/16", "10.6.0.0/16"),
                                     {"10.6.1.5/32", "10.6.1.5/32"},
                                     {"10.6.1.5/0", "0.0.0.0/0"},
                                     {"FD00:6:0::9/64", "fd00:6::/64"},
                                     {"fd00::1/0", "::/0"},
                                     {"fd00::1/128", "fd00::1/128"}})
    EXPECT_EQ(prefix(text).subnet().text(), subnet);
}

TEST(IpPrefix, RefusesWhatIsNoPrefix) {
  for (const auto* text : {"", "10.6.0.0", "10.6.0.0/", "10.6.0.0/33", "10.6.0/16", "10.6.0.0/-1", "::/129", "a/1/2"})
    EXPECT_FALSE(IpPrefix::parse(text)) << text;
}

TEST(IpPrefix, OverlapsWhenOneLiesWithinTheOther) {
  EXPECT_TRUE(prefix("10.6.1.5/16").overlaps(prefix("10.6.200.0/24")));
  EXPECT_TRUE(prefix("10.6.1.5/32").overlaps(prefix("10.6.0.0/16")));
  EXPECT_FALSE(prefix("10.6.255.255/16").overlaps(prefix("10.7.0.0/16")));
  EXPECT_FALSE(prefix("0.0.0.0/0").overlaps(prefix("::/0")));
}

}  // namespace
}  // namespace nodesteward
