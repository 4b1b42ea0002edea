#include "document/large_yaml.h"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <exception>

#include "base/text.h"
#include "document/text_encoding.h"
#include "document/yaml_tree_builder.h"

namespace nodesteward {
namespace {

std::string_view text_of(const yaml_char_t* text, std::size_t length) {
  return {reinterpret_cast<const char*>(text), length};
}

std::string_view name_of(const yaml_char_t* name) { return name != nullptr ? reinterpret_cast<const char*>(name) : ""; }

void pass_event(const yaml_event_t& event, YamlTreeBuilder& builder) {
  const int line = static_cast<int>(event.start_mark.line) + 1;
  switch (event.type) {
    case YAML_DOCUMENT_START_EVENT:
      return builder.start_document();
    case YAML_ALIAS_EVENT:
      return builder.add_alias(line, name_of(event.data.alias.anchor));
    case YAML_SEQUENCE_START_EVENT:
      return builder.begin(line, name_of(event.data.sequence_start.anchor), YamlNode::Kind::sequence);
    case YAML_MAPPING_START_EVENT:
      return builder.begin(line, name_of(event.data.mapping_start.anchor), YamlNode::Kind::mapping);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      return builder.end();
    case YAML_SCALAR_EVENT: {
      const auto& scalar = event.data.scalar;
      const auto text = text_of(scalar.value, scalar.length);
      const bool quoted = scalar.style != YAML_PLAIN_SCALAR_STYLE || scalar.tag != nullptr;
      if (!quoted && (text.empty() || text == "null" || text == "~" || text == "Null" || text == "NULL"))
        return builder.add_null(line, name_of(scalar.anchor));
      return builder.add_scalar(line, name_of(scalar.anchor), text, quoted);
    }
    default:
      return;
  }
}

class LargeYamlReader {
 public:
  LargeYamlReader(std::string_view text, const MoreText& more, YamlTreeBuilder& builder)
      : rest_(text), more_(more), builder_(builder) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input(&parser_, &LargeYamlReader::on_read, this);
    builder_.add_input(text.size());
  }
  LargeYamlReader(const LargeYamlReader&) = delete;
  LargeYamlReader& operator=(const LargeYamlReader&) = delete;
  ~LargeYamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  // Throws YamlError.
  void read_all() {
    while (event_.type != YAML_STREAM_END_EVENT) {
      yaml_event_delete(&event_);
      if (yaml_parser_parse(&parser_, &event_) == 0) fail();
      pass_event(event_, builder_);
    }
  }

 private:
  // An exception must not pass through libyaml.
  static int on_read(void* self, unsigned char* buffer, std::size_t size, std::size_t* length) {
    auto& reader = *static_cast<LargeYamlReader*>(self);
    try {
      const auto chunk = reader.next_chunk(size);
      std::ranges::copy(chunk, buffer);
      *length = chunk.size();
      return 1;
    } catch (...) {
      reader.read_error_ = std::current_exception();
      return 0;
    }
  }

  std::string_view next_chunk(std::size_t size) {
    chunk_offset_ += chunk_.size();
    chunk_line_ += count_newlines(chunk_);
    chunk_ = {};
    if (rest_.empty() && more_) {
      rest_ = more_();
      builder_.add_piece(rest_.size());
      // Files that were joined with cat keep their byte order marks. libyaml reports a NUL, with its line.
      if (rest_.contains("\ufeff") && !rest_.contains('\0'))
        rest_ = normalized_ = normalize_text(std::string(rest_)).value_or("");
    }
    chunk_ = rest_.substr(0, size);
    rest_.remove_prefix(chunk_.size());
    return chunk_;
  }

  [[noreturn]] void fail() const {
    if (read_error_) std::rethrow_exception(read_error_);
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    if (parser_.error == YAML_READER_ERROR) {
      const auto before = chunk_.substr(0, std::max(parser_.problem_offset, chunk_offset_) - chunk_offset_);
      throw YamlError(chunk_line_ + count_newlines(before), parser_.problem);
    }
    const auto start = parser_.context_mark.line + 1;
    throw YamlError(static_cast<int>(parser_.problem_mark.line) + 1,
                    parser_.context != nullptr
                        ? fmt::format("{} {} that starts on line {}", parser_.problem, parser_.context, start)
                        : parser_.problem);
  }

  std::string_view rest_;
  const MoreText& more_;
  YamlTreeBuilder& builder_;
  std::string normalized_;
  // What the parser got last. For a bad character it gives only an offset, and no line.
  std::string_view chunk_;
  std::size_t chunk_offset_ = 0;
  int chunk_line_ = 1;
  std::exception_ptr read_error_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

}  // namespace

std::vector<YamlPointer> parse_large_yaml(std::string_view text, const std::string& source, Diagnostics& diagnostics,
                                          const ItemHandler& on_item, const MoreText& more) {
  YamlTreeBuilder builder(on_item);
  try {
    LargeYamlReader(text, more, builder).read_all();
    return builder.take_documents();
  } catch (const YamlLimitExceeded& limit) {
    diagnostics.error({source, limit.line, ""}, limit.what());
  } catch (const YamlError& error) {
    diagnostics.error({source, error.line, ""}, fmt::format("not valid YAML or JSON: {}", error.what()));
  }
  return {};
}

}  // namespace nodesteward
