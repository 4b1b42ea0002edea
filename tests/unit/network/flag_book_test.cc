#include "network/flag_book.h"

#include <gtest/gtest.h>

#include "api/dra.h"

namespace nodesteward::network {
namespace {

constexpr Time now{};

TEST(FlagBook, GivesARevisionTheSameFlagAgainAndAFreedOneARest) {
  FlagBook book;
  EXPECT_EQ(book.assign("a/p", "1", {}, now), 0);
  EXPECT_EQ(book.assign("a/p", "1", {}, now), 0);
  EXPECT_EQ(book.assign("a/p", "2", {}, now), 1);
  EXPECT_TRUE(book.release("a/p", std::vector<api::Revision>{{.id = "2"}}, now));
  EXPECT_EQ(book.assign("a/q", "1", {}, now + FlagBook::rest / 2), 2);
  EXPECT_EQ(book.assign("a/r", "1", {}, now + FlagBook::rest), 0);
}

TEST(FlagBook, AProfileAppliedAgainGetsTheFlagThatItsClaimsWaitFor) {
  FlagBook book;
  const FlagBook::Awaited awaited{{0, {"a/other", "1"}}, {7, {"a/p", "1"}}};
  EXPECT_EQ(book.assign("a/p", "1", awaited, now), 7);
  EXPECT_EQ(book.assign("a/q", "1", awaited, now), 1);
}

TEST(FlagBook, ForgedClaimsTakeNoFlagOutOfUseAndNoneFromItsHolder) {
  FlagBook book;
  book.record({.meta = {.name = "first", .in_namespace = "a"}, .status = {.revisions = {{.id = "1", .flag = 0}}}});
  book.record({.meta = {.name = "twin", .in_namespace = "a"}, .status = {.revisions = {{.id = "1", .flag = 0}}}});
  FlagBook::Awaited awaited{{0, {"a/twin", "1"}}};
  for (std::int64_t flag = 1; flag < api::max_flags; ++flag) awaited[flag] = {"b/forged", "1"};
  EXPECT_EQ(book.assign("a/twin", "1", awaited, now), 1);
  EXPECT_EQ(book.find("a/first", "1"), 0);
}

TEST(FlagBook, AtTheLimitAProfileCanStillBeEdited) {
  FlagBook book;
  for (std::size_t i = 0; i < api::max_profiles; ++i) ASSERT_TRUE(book.assign(std::to_string(i), "1", {}, now));
  EXPECT_FALSE(book.assign("one more", "1", {}, now));
  EXPECT_TRUE(book.assign("0", "2", {}, now));
}

TEST(FlagBook, IsCrowdedBeforeEarlierRevisionsCouldKeepAProfileOut) {
  FlagBook book;
  for (int i = 0; !book.is_crowded(); ++i) ASSERT_TRUE(book.assign("edited", std::to_string(i), {}, now));
  for (std::size_t i = 1; i < api::max_profiles; ++i) EXPECT_TRUE(book.assign(std::to_string(i), "1", {}, now));
}

}  // namespace
}  // namespace nodesteward::network
