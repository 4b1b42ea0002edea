#include "document/yaml.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "document/large_yaml.h"
#include "support/property.h"

namespace nodesteward {
namespace {

using namespace std::string_literals;

std::string show(const YamlNode& node) {
  std::vector<std::string> parts;
  parts.reserve(node.items.size() + node.entries.size());
  for (const auto& item : node.items) parts.push_back(show(*item));
  for (const auto& entry : node.entries) parts.push_back(entry.key + "=" + show(*entry.value));
  return node.kind == YamlNode::Kind::scalar ? node.text : "(" + join(parts, " ") + ")";
}

// The documents, or the error.
std::string parsed(const std::string& text) {
  Diagnostics diagnostics;
  std::string result;
  for (const auto& document : parse_yaml(text, "f", diagnostics)) result += show(*document);
  for (const auto& entry : diagnostics.entries()) result += entry.text();
  return result;
}

std::string utf16(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const unsigned unit : text) {
    const auto high = static_cast<char>(unit >> 8U);
    const auto low = static_cast<char>(unit);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

TEST(Yaml, ReadsAFileHoweverItWasSaved) {
  const std::string files[] = {
      "a: 0403\nb: [é]\n",
      "\ufeffa: 0403\r\nb: [é]\r\n",
      "a: 0403\rb: [é]",
      utf16(u"\ufeffa: 0403\r\nb: [é]\r\n", false),
      utf16(u"\ufeffa: 0403\nb: [é]\n", true),
      utf16(u"a: 0403\nb: [é]\n", false),
      "%YAML 1.2\n---\n# caf\xe9\na: '0403' # note\nb:\n- é\n...\n---\n",
      "{\n\t\"a\": \"0403\",\n\t\"b\": [\"\\u00e9\"]\n}\n",
  };
  for (const auto& file : files) EXPECT_EQ(parsed(file), "(a=0403 b=(é))") << printable(file);
}

TEST(Yaml, ResolvesAliasesAndMergesWithOwnKeysFirst) {
  EXPECT_EQ(parsed("- &a {x: 1, y: 2}\n- {<<: *a, y: 3}\n- {<<: [{x: 9}, *a]}"), "((x=1 y=2) (y=3 x=1) (x=9 y=2))");
}

TEST(Yaml, NamesTheLineAndCauseOfAFault) {
  const std::pair<std::string, const char*> cases[] = {
      {"a: 1\nb: 2\na: 3", "f:3: .*\"a\" is given twice"},
      {"a:\n\t- b: 1\n\t  c: 2", "f:2: indented with a tab.*"},
      {"a:\n\u00a0\u00a0b: 1", "f:2: indented with no-break spaces.*"},
      {"a: 1\nb: caf\xe9", "f:2: .*not UTF-8.*"},
      {"a: 1\n\0b"s, "f: a NUL byte on line 2.*"},
      {"a: [1,\n", "f:2: not valid YAML.*"},
      {"a: 1\nb: \"open\nc: 2\n", "f:2: a quote is opened.*"},
      {"a:\n- b: 'open\n  c: 2", "f:2: a quote is opened.*"},
      {"a: &x [*x]", "f:1: .*inside its own anchor"},
      {"a: *nowhere", "f:1: .*not defined.*"},
      {"[a]: 1", "f:1: .*a key must be plain text"},
      {"<<: 1", "f:1: .*takes a mapping.*"},
      {",", "f:1: .*unexpected character"},
      {std::string(5000, '['), "f:1: .*deeper than the limit of 64 levels"},
  };
  for (const auto& [text, pattern] : cases) EXPECT_THAT(parsed(text), testing::MatchesRegex(pattern));
}

TEST(Yaml, RefusesAliasesThatExpandWithoutBound) {
  std::string text = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) {
    const auto previous = " *a" + std::to_string(i - 1);
    text.append("a" + std::to_string(i) + ": &a" + std::to_string(i) + " [")
        .append(previous)
        .append(",")
        .append(previous)
        .append("]\n");
  }
  EXPECT_THAT(parsed(text), testing::HasSubstr("with aliases expanded"));
}

TEST(Yaml, GivesDocumentsOrOneErrorForAnyText) {
  check_property([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::elementOf("ab1:-,[]{}&*?|>'\"#<!% \n\t"s));
    Diagnostics diagnostics;
    const auto documents = parse_yaml(text, "f", diagnostics);
    RC_ASSERT(diagnostics.entries().size() <= (documents.empty() ? 1U : 0U));
  });
}

// An empty value is left without its line, which the libraries give differently.
std::string in_detail(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::null) return "null";
  auto text = std::to_string(node.line) + (node.quoted ? "'" : ":") + node.text + "(";
  for (const auto& item : node.items) text += in_detail(*item);
  for (const auto& entry : node.entries) text += entry.key + "@" + std::to_string(entry.line) + in_detail(*entry.value);
  return text + ")";
}

// The documents, or the error. The text comes in pieces of random sizes.
std::string parsed_as_large(std::string_view rest) {
  const MoreText more = [&] {
    const auto piece = rest.substr(0, *rc::gen::inRange<std::size_t>(1, 40));
    rest.remove_prefix(piece.size());
    return piece;
  };
  Diagnostics diagnostics;
  std::string result;
  for (const auto& document : parse_large_yaml("", "f", diagnostics, nullptr, more)) result += in_detail(*document);
  for (const auto& entry : diagnostics.entries()) result += entry.text();
  return result;
}

TEST(LargeYaml, GivesTheSameTreeAsASmallFile) {
  const std::vector<std::string> values{" 0403",
                                        " 'null'",
                                        " null",
                                        " ~",
                                        "",
                                        " \"\"",
                                        R"( "a\tb\u00e9\U0001F600")",
                                        " é # note",
                                        " |\n  one\n\n  two",
                                        " |-\n  kind: x",
                                        " >\n  folded\n  text",
                                        " plain\n  and long",
                                        " 'it''s\n\n  long'",
                                        " !!str 1",
                                        " {}",
                                        " [a, {b: c}]",
                                        "\n- a: 1\n  b: 2\n- []",
                                        " *a",
                                        "\n  <<: *a\n  x: 2"};
  check_property([&] {
    std::string text;
    for (int documents = *rc::gen::inRange(1, 3); documents > 0; --documents) {
      text += "---\nfirst: &a {x: 1, y: [2]}\n";
      for (int key = *rc::gen::inRange(0, 40); key > 0; --key)
        text += "k" + std::to_string(key) + ":" + *rc::gen::elementOf(values) + "\n";
    }
    Diagnostics diagnostics;
    std::string expected;
    for (const auto& document : parse_yaml(text, "f", diagnostics)) expected += in_detail(*document);
    RC_ASSERT(diagnostics.entries().empty());
    RC_ASSERT(parsed_as_large(text) == expected);
  });
}

TEST(LargeYaml, NamesTheLineAndCauseOfAFault) {
  std::string many_keys;
  for (int key = 0; key < 40; ++key) many_keys += "k" + std::to_string(key) + ": 1\n";
  const std::pair<std::string, const char*> cases[] = {
      {many_keys + "k3: 2", "f:41: .*\"k3\" is given twice"},
      {many_keys + "k30: 2", "f:41: .*\"k30\" is given twice"},
      {many_keys + "b: caf\xe9 au lait\n" + many_keys, "f:41: .*UTF-8.*"},
      {many_keys + "\0b"s, "f:41: .*control characters are not allowed"},
      {"a: 1\nb: \"open\nc: 2\n", "f:4: .*end of stream .* quoted scalar that starts on line 2"},
      {"a: 1\nb: c: d", "f:2: not valid YAML or JSON: mapping values are not allowed.*"},
      {"a: &x 1\n---\nb: *x", "f:3: .*an alias needs an earlier anchor.*"},
      {std::string(5000, '['), "f:1: nested deeper than the limit of 64 levels"},
  };
  check_property(
      [&] {
        for (const auto& [text, pattern] : cases) EXPECT_THAT(parsed_as_large(text), testing::MatchesRegex(pattern));
      },
      20);
}

}  // namespace
}  // namespace nodesteward
