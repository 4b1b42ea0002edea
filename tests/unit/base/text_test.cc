#include "base/text.h"

#include <algorithm>

#include "base/metrics.h"
#include "base/paths.h"
#include "base/sha1.h"
#include "support/property.h"

namespace nodesteward {
namespace {

TEST(NaturalLess, OrdersNumbersByValue) {
  const std::vector<std::string> ordered{"",   "gpu", "gpu_02", "gpu_2", "gpu_2a", "gpu_10", "gpu_99999999999999999999",
                                         "npu"};
  for (std::size_t a = 0; a < ordered.size(); ++a) {
    for (std::size_t b = 0; b < ordered.size(); ++b)
      EXPECT_EQ(natural_less(ordered[a], ordered[b]), a < b) << ordered[a] << " and " << ordered[b];
  }
}

TEST(NaturalLess, IsAStrictOrder) {
  check_property([] {
    const auto word = rc::gen::resize(5, rc::gen::container<std::string>(rc::gen::element('0', '1', '9', 'a', '-')));
    const auto a = *word;
    const auto b = *word;
    const auto c = *word;
    RC_ASSERT((a == b) == (natural_less(a, b) == natural_less(b, a)));
    if (natural_less(a, b) && natural_less(b, c)) RC_ASSERT(natural_less(a, c));
  });
}

TEST(NearestWord, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string_view> keys{"path", "mountPath", "permissions", "count"};
  EXPECT_EQ(nearest_word("cuont", keys), "count");
  EXPECT_EQ(nearest_word("mount_path", keys), "mountPath");
  EXPECT_EQ(nearest_word("PATHS", keys), "path");
  EXPECT_EQ(nearest_word("banana", keys), std::nullopt);
}

TEST(Printable, EscapesControlsAndBrokenTextOnly) {
  EXPECT_EQ(printable("Größe 日本 😀"), "Größe 日本 😀");
  EXPECT_EQ(printable("a\nb\x1b[2J\xff\xc2\x9b"), "a\\nb\\x1b[2J\\xff\\xc2\\x9b");
  check_property([](const std::string& text) {
    RC_ASSERT(is_utf8(printable(text)));
    RC_ASSERT(!printable(text).contains('\n'));
  });
}

TEST(IsUtf8, RefusesWhatGoRefuses) {
  for (const char* text : {"\xc0\x80", "\xe0\x80\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\x80"})
    EXPECT_FALSE(is_utf8(text)) << printable(text);
  EXPECT_TRUE(is_utf8("\xed\x9f\xbf\xf4\x8f\xbf\xbf"));
}

TEST(Glob, FollowsGosRules) {
  const struct {
    const char* pattern;
    const char* name;
    bool matches;
  } cases[] = {{"tty*", "ttyUSB0", true}, {"*", ".hidden", true}, {"tty?", "tty10", false},
               {"[a-c]1", "b1", true},    {"[^a]", "a", false},   {"[^a]", "b", true},
               {"[!a]", "b", false},      {"[!a]", "!", true},    {"a\\*", "a*", true},
               {"a\\*", "ab", false},     {"{a,b}", "a", false},  {"[[:digit:]]", "1", false}};
  for (const auto& row : cases)
    EXPECT_EQ(glob_matches(row.pattern, row.name), row.matches) << row.pattern << " " << row.name;
  for (const char* pattern : {"tty[0-9", "[]", "[^]", "a\\"}) EXPECT_FALSE(is_valid_glob(pattern)) << pattern;
}

TEST(CleanPath, StaysBelowTheRoot) {
  EXPECT_EQ(clean_path("/dev//snd/./"), "/dev/snd");
  EXPECT_EQ(clean_path("/../dev/x/../y"), "/dev/y");
  EXPECT_EQ(clean_path("/"), "/");
}

TEST(Sha1, MatchesTheStandardsExample) { EXPECT_EQ(sha1_hex("abc"), "a9993e364706816aba3e25717850c26c9cd0d89d"); }

TEST(Metrics, GroupsSeriesAndEscapesLabels) {
  Metrics metrics;
  metrics.gauge("b", "Bees.", {{"name", "x\"} 1\n\\"}}, 2);
  metrics.counter("a_total", "Ants.", {}, 0.5);
  metrics.gauge("b", "Bees.", {{"name", "y"}}, 1234567);
  EXPECT_EQ(metrics.text(), R"(# HELP a_total Ants.
# TYPE a_total counter
a_total 0.5
# HELP b Bees.
# TYPE b gauge
b{name="x\"} 1\\n\\"} 2
b{name="y"} 1234567
)");
}

}  // namespace
}  // namespace nodesteward
