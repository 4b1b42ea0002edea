// Builds the tree from a YAML parser's events. The libraries' own trees hide how far aliases expand.
#pragma once

#include <map>
#include <set>
#include <stdexcept>

#include "document/parse_limits.h"
#include "document/yaml.h"

namespace nodesteward {

// An exception is the only way to stop yaml-cpp's parser.
struct YamlError : std::runtime_error {
  YamlError(int at_line, const std::string& message) : std::runtime_error(message), line(at_line) {}
  int line;
};
// Unlike other errors, this does not mean that the text is invalid.
struct YamlLimitExceeded : YamlError {
  using YamlError::YamlError;
};

// Any method may throw YamlError. An empty `anchor` means that the value has none.
class YamlTreeBuilder {
 public:
  explicit YamlTreeBuilder(const ItemHandler& on_item) : on_item_(on_item) {}

  // With `on_item`, the limits on expanded aliases grow with the input.
  void add_input(std::size_t bytes);
  // For input that comes in pieces. It also limits the text of one object.
  void add_piece(std::size_t bytes);

  void start_document() { anchors_.clear(); }
  void add_null(int line, std::string_view anchor);
  void add_scalar(int line, std::string_view anchor, std::string_view text, bool quoted);
  void add_alias(int line, std::string_view anchor);
  void begin(int line, std::string_view anchor, YamlNode::Kind kind);
  void end();

  std::vector<YamlPointer> take_documents() { return std::move(documents_); }
  int last_line() const { return last_line_; }
  std::size_t values() const { return total_.values; }

 private:
  struct Size {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };
  struct Anchored {
    YamlPointer node;
    Size size;
    std::size_t height = 0;
  };
  struct Open {
    YamlNode node;
    std::string anchor;
    Size size_before;
    std::size_t height = 1;
    bool has_key = false;          // The last entry waits for its value.
    std::set<std::string> keys{};  // Only of a large mapping.
    std::vector<YamlPointer> merged{};

    bool add_key(std::string_view key, int line);
  };

  void count(int line, Size size, std::size_t height);
  void add_leaf(int line, std::string_view anchor, YamlNode&& node);
  void add_key(int line, std::string_view key);
  bool expects_key() const;
  void attach(int line, YamlPointer node, std::size_t height);
  bool offer_item(int line, const YamlPointer& node);

  const ItemHandler& on_item_;
  Size limit_{max_yaml_values, max_yaml_bytes};
  Size total_;
  ParseLimits limits_;
  std::vector<YamlPointer> documents_;
  std::vector<Open> open_;
  std::map<std::string, Anchored, std::less<>> anchors_;
  int last_line_ = 1;
};

}  // namespace nodesteward
