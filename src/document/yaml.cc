#include "document/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <istream>
#include <span>
#include <streambuf>
#include <utility>

#include "base/text.h"
#include "document/json_tree.h"
#include "document/large_yaml.h"
#include "document/text_encoding.h"
#include "document/yaml_tree_builder.h"

namespace nodesteward {
namespace {

using Kind = YamlNode::Kind;

// Passes yaml-cpp's events on to the builder.
class EventAdapter final : public YAML::EventHandler {
 public:
  explicit EventAdapter(YamlTreeBuilder& builder) : builder_(builder) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp reports empty documents without end at a token that cannot start one, such as a stray comma.
    if (std::exchange(document_start_, mark.pos) == mark.pos) throw YamlError(mark.line + 1, "unexpected character");
    builder_.start_document();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.add_null(mark.line + 1, name_of(anchor));
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (!is_utf8(text)) throw YamlError(mark.line + 1, "this text is not UTF-8; save the file as UTF-8");
    builder_.add_scalar(mark.line + 1, name_of(anchor), text, tag != "?");
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.add_alias(mark.line + 1, name_of(anchor));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    builder_.begin(mark.line + 1, name_of(anchor), Kind::sequence);
  }
  void OnSequenceEnd() override { builder_.end(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    builder_.begin(mark.line + 1, name_of(anchor), Kind::mapping);
  }
  void OnMapEnd() override { builder_.end(); }

 private:
  static std::string name_of(YAML::anchor_t anchor) { return anchor == YAML::NullAnchor ? "" : std::to_string(anchor); }

  YamlTreeBuilder& builder_;
  int document_start_ = -1;
};

// yaml-cpp keeps every token of a flow collection until it has closed, before the builder can count any. So it gets the
// text in pieces, and no more once it holds too many.
class BoundedInput final : public std::streambuf {
 public:
  BoundedInput(std::string& text, const YamlTreeBuilder& builder) : rest_(text), builder_(builder) {}

 private:
  int_type underflow() override {
    constexpr std::size_t piece_bytes = 4096;
    constexpr std::size_t max_held = 2 * max_yaml_values;
    if (rest_.empty()) return traits_type::eof();
    if (std::exchange(values_, builder_.values()) != builder_.values()) held_ = 0;
    const auto piece = rest_.first(std::min(piece_bytes, rest_.size()));
    rest_ = rest_.subspan(piece.size());
    held_ += std::ranges::count_if(piece, [](char c) { return c == '[' || c == '{' || c == ','; });
    if (held_ > max_held)
      throw YamlLimitExceeded(
          builder_.last_line(),
          fmt::format("one value from here on has more than the limit of {} brackets and commas", max_held));
    setg(piece.data(), piece.data(), piece.data() + piece.size());
    return traits_type::to_int_type(piece.front());
  }

  std::span<char> rest_;
  const YamlTreeBuilder& builder_;
  std::size_t values_ = 0;
  std::size_t held_ = 0;
};

// The number of the first line that has `start` after its indentation, or 0.
int line_starting_with(std::string_view text, std::string_view start) {
  for (int number = 1; !text.empty(); ++number) {
    auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (line.starts_with(start) && !trim(line).empty()) return number;
  }
  return 0;
}

// Common mistakes, which the parser notices only further down and cannot name.
std::optional<std::pair<int, std::string>> find_common_mistake(std::string_view text, int last_line) {
  const auto space = text.find(":\u00a0");
  const int space_line = space == std::string_view::npos ? 0 : 1 + count_newlines(text.substr(0, space));
  const std::array<std::pair<int, std::string>, 4> mistakes{
      {{trim(text).starts_with('{') ? 0 : line_starting_with(text, "\t"), "indented with a tab; YAML needs spaces"},
       {space_line, "a no-break space follows a colon; replace it with a plain space"},
       {line_starting_with(text, "//"), "// does not start a comment in YAML; use #"},
       {line_starting_with(text, "```"), "remove the line with ```"}}};
  for (const auto& mistake : mistakes) {
    if (mistake.first > 0 && mistake.first <= last_line) return mistake;
  }
  return std::nullopt;
}

}  // namespace

std::string_view kind_of(const YamlNode& object) {
  const auto found = std::ranges::find(object.entries, "kind", &YamlEntry::key);
  return found == object.entries.end() || !found->value ? std::string_view() : found->value->text;
}

std::string describe(const YamlNode& node) {
  if (node.kind == Kind::scalar) return quote(node.text);
  return node.kind == Kind::sequence ? "a list" : "a mapping";
}

std::vector<YamlPointer> parse_yaml(std::string_view bytes, const std::string& source, Diagnostics& diagnostics,
                                    const ItemHandler& on_item) {
  const auto fail = [&](int line, std::string message) {
    diagnostics.error({source, line, ""}, std::move(message));
    return std::vector<YamlPointer>();
  };
  auto text = normalize_text(std::string(bytes));
  if (!text) return fail(0, text.error().message);
  // Text pasted from a web page has these. They parse, but as part of a key.
  if (const int line = line_starting_with(*text, "\u00a0"); line > 0)
    return fail(line, "indented with no-break spaces; replace them with plain spaces");

  if (on_item && text->size() > max_yaml_bytes) return parse_large_yaml(*text, source, diagnostics, on_item);

  const auto fail_as_invalid = [&](int line, const std::string& why) {
    auto mistake = find_common_mistake(*text, line);
    return mistake ? fail(mistake->first, std::move(mistake->second)) : fail(line, "not valid YAML or JSON: " + why);
  };
  // yaml-cpp lets an unclosed quote swallow the rest of a file, but not an end-of-document marker.
  const std::size_t length = text->size();
  *text += text->ends_with('\n') ? "...\n" : "\n...\n";
  YamlTreeBuilder builder(on_item);
  builder.add_input(length);
  EventAdapter events(builder);
  BoundedInput pieces(*text, builder);
  std::istream stream(&pieces);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YamlLimitExceeded& limit) {
    return fail(limit.line, limit.what());
  } catch (const YamlError& error) {
    return fail_as_invalid(error.line, error.what());
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
      return fail(builder.last_line(), "a quote is opened here or just below, and never closed");
    // JSON writes a character such as an emoji as two escapes, which yaml-cpp refuses.
    if (error.msg.starts_with(YAML::ErrorMsg::INVALID_UNICODE) && trim(*text).starts_with('{') && !on_item)
      return parse_json(std::string_view(*text).substr(0, length), source, diagnostics);
    return fail_as_invalid(error.mark.line + 1, error.msg);
  }
  return builder.take_documents();
}

}  // namespace nodesteward
