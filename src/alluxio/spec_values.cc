#include "alluxio/spec_values.h"

#include <fmt/core.h>

#include "base/text.h"
#include "document/tree_to_json.h"

namespace nodesteward::alluxio {
namespace {

bool starts_with_variable(std::string_view text) {
  const auto end = text.find('}');
  return text.starts_with("${") && end != std::string_view::npos && is_word(text.substr(2, end - 2), "_");
}

}  // namespace

Json peek(const Field& field) { return field ? Json::parse(to_json(*field.node())) : Json(); }
Json take(const Field& field) { return peek(field.mark_read()); }

std::string read_choice(const Field& field, std::initializer_list<std::string_view> choices) {
  return std::string(choices.begin()[field.text_or("").empty() ? 0 : field.choice(choices).value_or(0)]);
}

std::int64_t read_bytes(const Field& field) {
  const auto amount = field ? parse_quantity(field.mark_read().node()->text, Scale::whole).value_or(-1) : 0;
  if (amount < 0) field.error("must be a quantity, such as 2Gi");
  return std::max<std::int64_t>(amount, 0);
}

std::string shell_safe(const Field& field, const std::string& text, bool allows_spaces) {
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(1)) {
    const auto c = static_cast<unsigned char>(rest.front());
    if (c < ' ' || (c == ' ' && !allows_spaces) || c == '"' || c == '\'' || c == '\\' || c == '`' ||
        (c == '$' && !starts_with_variable(rest))) {
      // Without the value, which may be a credential.
      field.error(fmt::format(
          "passes through a shell, so it may contain no {}, quote, backslash or backtick, and $ only as ${{NAME}}",
          allows_spaces ? "line break" : "whitespace"));
      break;
    }
  }
  return text;
}

std::string property_name(const Field& field, const std::string& name) {
  if (name.empty() || name.contains('=')) field.error("needs a property name, without '='");
  return shell_safe(field, name);
}

}  // namespace nodesteward::alluxio
