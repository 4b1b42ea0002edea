#include "base/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "base/encoding.h"
#include "base/text.h"

namespace nodesteward {
namespace {

using Kind = YamlNode::Kind;

// yaml-cpp's own tree hides how far aliases expand, so ours is built from the parser's events.
// An exception is the only way to stop that parser.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(const ItemHandler& on_item, std::size_t input_bytes)
      : on_item_(on_item),
        limit_{max_yaml_values + (on_item ? input_bytes : 0), max_yaml_bytes + (on_item ? 2 * input_bytes : 0)} {}

  std::vector<YamlPointer> take_documents() { return std::move(documents_); }
  int last_line() const { return last_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp reports empty documents without end at a token that cannot start one, such as a stray comma.
    if (mark.pos == document_start_) throw YAML::ParserException(mark, "unexpected character");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    begin(mark, anchor, {.kind = Kind::null});
    end();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (!is_utf8(text)) throw YAML::ParserException(mark, "this text is not UTF-8; save the file as UTF-8");
    if (text.contains('\0')) throw YAML::ParserException(mark, "a NUL character is not allowed");
    begin(mark, anchor, {.kind = Kind::scalar, .quoted = tag != "?", .text = text});
    end();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias cannot be inside its own anchor");
    count(mark, found->second.size);
    attach(mark, found->second.node);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    begin(mark, anchor, {.kind = Kind::sequence});
  }
  void OnSequenceEnd() override { end(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    begin(mark, anchor, {.kind = Kind::mapping});
  }
  void OnMapEnd() override { end(); }

 private:
  struct Size {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };
  struct Anchored {
    YamlPointer node;
    Size size;
  };
  struct Open {
    YamlNode node;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    Size size_before;
    YamlPointer key{};
    std::set<std::string> keys{};
    std::vector<YamlPointer> merged{};
  };

  void count(const YAML::Mark& mark, Size size) {
    total_.values += size.values;
    total_.bytes += size.bytes;
    if (total_.values <= limit_.values && total_.bytes <= limit_.bytes) return;
    throw YAML::ParserException(mark, fmt::format("more than the limit of {} values or {} KiB, with aliases expanded",
                                                  limit_.values, limit_.bytes / 1024));
  }

  void begin(const YAML::Mark& mark, YAML::anchor_t anchor, YamlNode node) {
    if (open_.size() >= max_yaml_depth)
      throw YAML::ParserException(mark, fmt::format("nested deeper than the limit of {} levels", max_yaml_depth));
    node.line = last_line_ = mark.line + 1;
    const Size own{1, node.text.size()};
    open_.push_back({std::move(node), mark, anchor, total_});
    count(mark, own);
  }

  void end() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (const auto& source : done.merged) {
      if (source->kind != Kind::mapping) throw YAML::ParserException(done.mark, "<< takes a mapping or a list of them");
      for (const auto& entry : source->entries) {
        if (done.keys.insert(entry.key).second) done.node.entries.push_back(entry);
      }
    }
    const auto node = std::make_shared<const YamlNode>(std::move(done.node));
    if (done.anchor != YAML::NullAnchor)
      anchors_[done.anchor] = {node, {total_.values - done.size_before.values, total_.bytes - done.size_before.bytes}};
    attach(done.mark, node);
  }

  void attach(const YAML::Mark& mark, const YamlPointer& node) {
    if (open_.empty()) {
      if (node->kind != Kind::null) documents_.push_back(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.node.kind == Kind::sequence) {
      const bool is_item = open_.size() == 2 && open_[0].key && open_[0].key->text == "items";
      if (!is_item || !on_item_ || !on_item_(node)) parent.node.items.push_back(node);
    } else if (!parent.key) {
      if (node->kind != Kind::scalar) throw YAML::ParserException(mark, "a key must be plain text");
      if (node->text != "<<" && !parent.keys.insert(node->text).second)
        throw YAML::ParserException(mark, fmt::format("the key {} is given twice", quote(node->text)));
      parent.key = node;
    } else if (const auto key = std::exchange(parent.key, nullptr); key->text != "<<") {
      parent.node.entries.push_back({key->text, key->line, node});
    } else if (node->kind == Kind::sequence) {
      parent.merged.insert(parent.merged.end(), node->items.begin(), node->items.end());
    } else {
      parent.merged.push_back(node);
    }
  }

  const ItemHandler& on_item_;
  Size limit_;
  std::vector<YamlPointer> documents_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  Size total_;
  int document_start_ = -1;
  int last_line_ = 1;
};

// The number of the first line whose indentation holds `character`, or 0.
int line_indented_with(std::string_view text, std::string_view character) {
  int number = 0;
  for (auto line : split(text, '\n')) {
    ++number;
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (line.starts_with(character) && !trim(line).empty()) return number;
  }
  return 0;
}

}  // namespace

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
  const auto text = normalize_text(bytes);
  if (!text) return fail(0, text.error().message);
  // Text pasted from a web page has these. They parse, but as part of a key.
  if (const int line = line_indented_with(*text, "\u00a0"); line > 0)
    return fail(line, "indented with no-break spaces; replace them with plain spaces");

  // yaml-cpp lets an unclosed quote swallow the rest of a file, but not an end-of-document marker.
  std::istringstream stream(*text + (text->ends_with('\n') ? "...\n" : "\n...\n"));
  TreeBuilder builder(on_item, text->size());
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
      return fail(builder.last_line(), "a quote is opened here or just below, and never closed");
    const int line = error.mark.line + 1;
    const int tab_line = line_indented_with(*text, "\t");
    const bool is_json = trim(*text).starts_with('{');
    if (tab_line > 0 && tab_line <= line && !is_json) return fail(tab_line, "indented with a tab; YAML needs spaces");
    return fail(line, "not valid YAML or JSON: " + error.msg);
  }
  return builder.take_documents();
}

}  // namespace nodesteward
