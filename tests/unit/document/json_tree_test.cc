#include "document/json_tree.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "document/tree_to_json.h"
#include "support/property.h"

namespace nodesteward {
namespace {

std::string with_lines(const YamlNode& node) {
  std::string text = fmt::format("{}@{}(", node.text, node.line);
  for (const auto& item : node.items) text += with_lines(*item);
  for (const auto& entry : node.entries)
    text += fmt::format("{}@{}:{}", entry.key, entry.line, with_lines(*entry.value));
  return text + ")";
}

// The documents with their lines, or the error. The text comes in pieces of random sizes.
std::string parsed_in_pieces(std::string_view rest, const ItemHandler& on_item = nullptr) {
  std::string piece;
  const MoreText more = [&] {
    piece = rest.substr(0, *rc::gen::inRange<std::size_t>(1, 9));
    rest.remove_prefix(piece.size());
    return std::string_view(piece);
  };
  Diagnostics diagnostics;
  std::string seen;
  for (const auto& document : parse_json("", "f", diagnostics, on_item, more)) seen += with_lines(*document);
  for (const auto& entry : diagnostics.entries()) seen += entry.text();
  return seen;
}

TEST(ParseJson, ReadsTheSameHoweverTheTextIsCut) {
  const std::string text = "{\n    \"a\": [\n        12\n    ],\n\n  \"b\": \"  x\"\n}\n  {}\n---\nc: d\n";
  check_property([&] { RC_ASSERT(parsed_in_pieces(text) == "@1(a@2:@2(12@3())b@6:  x@6())@8()@10(c@10:d@10())"); });
}

TEST(ParseJson, GivesEachKindOfValueItsLineAndItsOwnText) {
  const std::string text =
      "[\nnull,\ntrue,\n\"\\\"\\u00e9\\ud83d\\ude00\",\n-1.50e1,\n[],\n{},\nfalse,\n{\"\\n\":\n{}}]";
  check_property([&] {
    RC_ASSERT(parsed_in_pieces(text) == "@1(@2()true@3()\"é😀@4()-1.50e1@5()@6()@7()false@8()@9(\n@9:@10()))");
  });
}

TEST(ParseJson, NamesTheLineAndCauseOfAFault) {
  const std::pair<const char*, const char*> cases[] = {
      {"{\n\"a\": 1,\n}", "f:3: .*unexpected '}'; look for a trailing comma.*"},
      {"{\"a\": 1\n\"b\": 2}", "f:2: .*a comma or a colon is missing.*"},
      {"{\"a\":\n'b'}", "f:2: .*need double quotes"},
      {"{\n// note\n}", "f:2: .*comments are not allowed"},
      {"{\n\"a\": \"open,\n\"b\": 2}", "f:2: .*closing quote missing.*"},
      {"{\nsecret: 1}", "f:2: not valid JSON: unexpected text; keys and strings need double quotes[a-z ,]*"},
      {"{\"a\":\n“b”}", "f:2: .*outside the plain double quotes.*"},
      {"{\"a\": [1,\n2", "f:2: .*unexpected end of input"},
  };
  check_property(
      [&] {
        for (const auto& [text, pattern] : cases) EXPECT_THAT(parsed_in_pieces(text), testing::MatchesRegex(pattern));
      },
      20);
}

TEST(ParseJson, AcceptsAndReadsWhatAnotherLibraryDoes) {
  const std::vector<std::string> tokens{"[",       "]",    "[",    "]",  ",",    ",",  "{\"k\":", "}",        "\"a\"",
                                        "\"\\t\"", "true", "null", "12", "-0.5", "\n", "\"",      "\"\xe9\"", "\"é\""};
  int accepted = 0;
  check_property([&] {
    std::string text = "[";
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count) text += *rc::gen::elementOf(tokens);
    text += "]";
    Diagnostics diagnostics;
    const auto documents = parse_json(text, "f", diagnostics);
    const auto theirs = nlohmann::json::parse(text, nullptr, false);
    // Several documents in a row, or YAML after the first, are more than the other library takes.
    RC_PRE(documents.size() <= 1U);
    RC_ASSERT(documents.empty() == theirs.is_discarded());
    if (documents.empty()) return;
    RC_ASSERT(to_json(*documents.front()) == theirs.dump());
    ++accepted;
  });
  EXPECT_GT(accepted, 0);
}

TEST(ParseJson, LeavesAPartOfAnItemAloneForAsLongAsItsReaderHoldsIt) {
  check_property(
      [] {
        std::vector<YamlPointer> held;
        const auto hold_a_part = [&](const YamlPointer& item, std::string_view /*kind*/) {
          if (item->kind != YamlNode::Kind::mapping) return false;
          held.push_back(item->entries.front().value);
          return true;
        };
        RC_ASSERT(parsed_in_pieces(R"([{"a": ["x"], "b": "y"}, {"c": [1], "d": null}, {"e": null}])", hold_a_part) ==
                  "@1()");
        RC_ASSERT(to_json(*held.at(0)) + to_json(*held.at(1)) + to_json(*held.at(2)) == R"(["x"][1]null)");
        RC_ASSERT(held.at(2)->text.empty());
      },
      20);
}

}  // namespace
}  // namespace nodesteward
