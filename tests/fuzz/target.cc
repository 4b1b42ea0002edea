#include "target.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "document/json_tree.h"
#include "document/tree_to_json.h"

namespace nodesteward::fuzz {

void require(bool holds, std::source_location place) {
  if (!holds) throw std::logic_error(fmt::format("{}:{}: the property does not hold", place.file_name(), place.line()));
}

const ScratchHost& scratch() {
  static const ScratchHost folder;
  return folder;
}

std::string_view take_line(std::string_view& input) {
  const auto line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

unsigned take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte;
}

std::vector<YamlPointer> documents_in(std::string_view input) {
  Diagnostics ignored;
  auto documents = parse_json(input, "", ignored);
  return documents.empty() ? parse_yaml(input, "", ignored) : documents;
}

std::vector<YamlPointer> objects_in(std::string_view input) {
  std::vector<YamlPointer> served;
  if (auto tree = parse_served_json(input)) {
    served.push_back(std::move(tree));
  } else {
    for (const auto& document : documents_in(input)) served.push_back(parse_served_json(to_json(*document)));
  }
  std::vector<YamlPointer> objects;
  for (const auto& tree : served) {
    require(tree != nullptr);
    const auto items = std::ranges::find(tree->entries, "items", &YamlEntry::key);
    std::ranges::copy(items == tree->entries.end() ? std::vector{tree} : items->value->items,
                      std::back_inserter(objects));
  }
  return objects;
}

}  // namespace nodesteward::fuzz
