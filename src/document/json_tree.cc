#include "document/json_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <cctype>
#include <utility>

#include "base/text.h"
#include "document/json_tree_builder.h"

namespace nodesteward {
namespace {

using Code = boost::json::error_code;

// It never quotes more of the input than a sign, since the text could be a secret.
std::string describe_fault(const Code& code, std::string_view rest) {
  if (rest.empty()) return "unexpected end of input";
  if (code != boost::json::error::syntax) return code.message();
  const auto next = static_cast<unsigned char>(rest.front());
  if (next == '"') return "a comma or a colon is missing before a quote";
  if (next == '\'') return "strings need double quotes";
  if (next == '/' || next == '#') return "comments are not allowed";
  if (next == '}' || next == ']')
    return fmt::format("unexpected '{}'; look for a trailing comma, or a missing value or bracket", rest.front());
  if (next < ' ') return "a string has a line break or a control character; is its closing quote missing?";
  if (next >= 0x80) return "a character is not UTF-8, or stands outside the plain double quotes of a string";
  if (std::ispunct(next) != 0) return fmt::format("unexpected '{}'", rest.front());
  return "unexpected text; keys and strings need double quotes, and a comma must separate values";
}

// Feeds one document after another to the parser.
class JsonReader {
 public:
  JsonReader(std::string_view text, MoreText more, const ItemHandler& on_item, const ListHandler* lists,
             bool is_served = false)
      : is_served_(is_served), rest_(text), more_(std::move(more)), parser_(options(), on_item, lists, is_served) {
    lines().start_piece(rest_);
  }

  bool read_all() {
    for (bool has_document = false; skip_spaces(); has_document = true) {
      // A large file is taken for JSON before it is known whether YAML's --- follows.
      if (rest_.front() == '-' && has_document && !is_served_) return true;
      if (!read_document()) return false;
    }
    return builder().error_message().empty();
  }

  // With empty lines in place of what has been read, so that its own keep their numbers.
  std::optional<std::string> take_rest() {
    std::string text(rest_.empty() ? 0 : lines().line() - 1, '\n');
    for (; !rest_.empty() && text.size() <= max_whole_bytes; rest_ = more_ ? more_() : "") text += rest_;
    if (text.size() > max_whole_bytes) return std::nullopt;
    return text;
  }

  JsonTreeBuilder& builder() { return parser_.handler(); }
  std::string error_message() { return builder().error_message().empty() ? fault_ : builder().error_message(); }

 private:
  // The API server allows 10,000 levels in a field of raw JSON, and the object around it adds a few.
  static boost::json::parse_options options() { return {.max_depth = 10'100}; }

  LineCounter& lines() { return builder().lines(); }

  void consume(std::size_t bytes) {
    rest_.remove_prefix(bytes);
    lines().reach(std::to_address(rest_.begin()));
  }

  bool has_more() {
    if (!rest_.empty() || !more_) return !rest_.empty();
    const auto piece = more_();
    if (piece.empty() || !builder().count_text(piece.size())) return false;
    lines().start_piece(rest_ = piece);
    return true;
  }

  bool skip_spaces() {
    while (has_more() && trim(rest_.substr(0, 1)).empty()) consume(1);
    return !rest_.empty();
  }

  bool read_document() {
    parser_.reset();
    for (Code code; !parser_.done();) {
      const bool is_open = has_more();
      const auto used = parser_.write_some(is_open, is_open ? rest_.data() : "", rest_.size(), code);
      if (!builder().error_message().empty()) return false;
      consume(used);
      if (!code) continue;
      fault_ = "not valid JSON: " + describe_fault(code, rest_);
      return false;
    }
    return true;
  }

  bool is_served_;
  std::string_view rest_;
  MoreText more_;
  boost::json::basic_parser<JsonTreeBuilder> parser_;
  std::string fault_;
};

// Go passes on bytes that are not UTF-8, and escapes of half a surrogate pair. It writes no whole pair itself.
std::string without_bad_unicode(std::string_view original) {
  std::string text(original);
  if (!is_utf8(text))
    std::ranges::replace_if(
        text, [](char c) { return static_cast<unsigned char>(c) >= 0x80; }, '?');
  for (auto at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    const auto escape = original.substr(at, 6);
    const auto code = escape.starts_with("\\u") ? parse_integer<unsigned>(escape.substr(2), 16) : std::nullopt;
    if (code >= 0xd800U && code <= 0xdfffU) text.replace(at, 6, "\\u003f");
  }
  return text;
}

std::vector<YamlPointer> read_documents(JsonReader& reader, const std::string& source, Diagnostics& diagnostics,
                                        const ItemHandler& on_item) {
  if (!reader.read_all()) {
    diagnostics.error({source, reader.builder().error_line(), ""}, reader.error_message());
    return {};
  }
  auto documents = reader.builder().take_documents();
  const auto rest = reader.take_rest();
  if (!rest) diagnostics.error({source, reader.builder().error_line(), ""}, std::string(too_large_to_read_whole));
  if (rest && !rest->empty())
    std::ranges::move(parse_yaml(*rest, source, diagnostics, on_item), std::back_inserter(documents));
  return documents;
}

YamlPointer first_document(std::string_view text, const ItemHandler& on_item) {
  JsonReader reader(text, nullptr, on_item, nullptr, true);
  const auto documents = reader.read_all() ? reader.builder().take_documents() : std::vector<YamlPointer>();
  return documents.empty() ? nullptr : documents.front();
}

}  // namespace

YamlPointer parse_served_json(std::string_view text, const ItemHandler& on_item) {
  auto document = first_document(text, on_item);
  return document ? document : first_document(without_bad_unicode(text), on_item);
}

bool is_nested_deeper(std::string_view json, std::size_t most_levels) {
  std::size_t depth = 0;
  bool is_text = false;
  for (std::size_t at = 0; at < json.size() && depth <= most_levels; ++at) {
    const char c = json[at];
    if (c == '\\') ++at;
    if (c == '"') is_text = !is_text;
    if (!is_text && (c == '[' || c == '{')) ++depth;
    if (!is_text && (c == ']' || c == '}') && depth > 0) --depth;
  }
  return depth > most_levels;
}

std::vector<YamlPointer> parse_json(std::string_view text, const std::string& source, Diagnostics& diagnostics,
                                    const ItemHandler& on_item, const MoreText& more) {
  JsonReader reader(text, more, on_item, nullptr);
  return read_documents(reader, source, diagnostics, on_item);
}

std::vector<YamlPointer> parse_json(std::string_view text, const std::string& source, Diagnostics& diagnostics,
                                    const ListHandler& lists) {
  const ItemHandler no_items;
  JsonReader reader(text, nullptr, no_items, &lists);
  return read_documents(reader, source, diagnostics, no_items);
}

}  // namespace nodesteward
