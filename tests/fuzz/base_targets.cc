#include <netinet/in.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/ip.h"
#include "base/paths.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/wall_time.h"
#include "conversation.h"
#include "document/json_tree.h"
#include "document/large_yaml.h"
#include "document/text_encoding.h"
#include "document/tree_to_json.h"
#include "http/escaping.h"
#include "http/server.h"
#include "target.h"

namespace nodesteward::fuzz {
namespace {

void fuzz_yaml(std::string_view input) {
  Diagnostics diagnostics;
  const auto documents = parse_yaml(input, "input", diagnostics);
  require(documents.empty() || !diagnostics.has(Severity::error));
  for (const auto& document : documents) require(nlohmann::json::accept(to_json(*document)));
  for (const auto& document : parse_large_yaml(input, "input", diagnostics, nullptr))
    require(nlohmann::json::accept(to_json(*document)));
}

std::string as_json(const std::vector<YamlPointer>& documents) {
  std::string text;
  for (const auto& document : documents) text += to_json(*document) + "\n";
  return text;
}

std::size_t depth_of(const nlohmann::json& json) {
  if (!json.is_structured()) return 0;
  std::size_t deepest = 0;
  for (const auto& child : json) deepest = std::max(deepest, depth_of(child));
  return deepest + 1;
}

void fuzz_json(std::string_view input) {
  Diagnostics diagnostics;
  const auto whole = as_json(parse_json(input, "input", diagnostics));
  require(as_json(parse_json(whole, "input", diagnostics)) == whole);

  // In pieces it reads the same, wherever they end.
  const std::size_t piece_bytes = 1 + input.size() % 7;
  auto rest = input;
  const MoreText more = [&] {
    const auto piece = rest.substr(0, piece_bytes);
    rest.remove_prefix(piece.size());
    return piece;
  };
  require(as_json(parse_json(more(), "input", diagnostics, nullptr, more)) == whole);

  const bool is_deep = is_nested_deeper(input, max_yaml_depth);
  if (const auto json = nlohmann::json::parse(is_deep ? "" : input, nullptr, false); !json.is_discarded())
    require(is_nested_deeper(json.dump(), 3) == (depth_of(json) > 3));

  // No valid JSON may make a list from the API server fail.
  const auto served = parse_served_json(input);
  require(served || !input.starts_with('{') || !nlohmann::json::accept(input) || input.contains('\0'));
}

void fuzz_values(std::string_view input) {
  if (const auto amount = parse_quantity(input, Scale::milli)) {
    require(std::abs(*amount) <= max_quantity);
    require(parse_quantity(format_millicores(*amount), Scale::milli).has_value());
  }
  if (const auto amount = parse_quantity(input, Scale::whole))
    require(parse_quantity(format_bytes(*amount), Scale::whole).has_value());
  if (const auto time = parse_time(input)) {
    // An offset can move it out of the four-digit years.
    const auto again = parse_time(format_micro_time(*time));
    require(!again || again == time);
  }
  if (const auto duration = parse_duration(input))
    require(parse_duration(format_duration(*duration)) == std::chrono::floor<std::chrono::seconds>(*duration));
  for (const auto& prefix : {IpPrefix::parse(input), IpPrefix::parse_address(input)}) {
    if (prefix) require(IpPrefix::parse(prefix->text()) == prefix && prefix->overlaps(prefix->subnet()));
  }
  parse_http_date(input);
  std::ignore = parse_listen_setting(input);
}

void fuzz_text(std::string_view input) {
  const auto normal = normalize_text(std::string(input));
  require(!is_normal_text(input) || normal == input);
  require(!normal || !normal->contains('\r'));
  require(base64_decode(base64_encode(input)) == input);
  require(base64_decode(input).value_or("").size() <= input.size());
  require(percent_decode(percent_encode(input)) == input);
  require(percent_decode(input).size() <= input.size());
  require(html_text(input).find_first_of("<>\"") == std::string::npos);
  const auto shown = printable(input);
  require(is_utf8(shown) && std::ranges::none_of(shown, [](unsigned char c) { return c < ' '; }));
  require(!is_utf8(input) || is_utf8(quote(input)));

  const auto first = take_line(input);
  require(!natural_less(first, input) || !natural_less(input, first));
  require(first == input || natural_less(first, input) || natural_less(input, first));
  nearest_word(first, std::array{input});
  if (is_valid_glob(first)) glob_matches(first, std::string(input));
  const auto path = clean_path("/" + std::string(first));
  require(clean_path(path) == path && std::ranges::count(split(path, '/'), "..") == 0);
}

class EchoServer {
 public:
  explicit EchoServer(std::size_t max_body_bytes)
      : server_(shared_loop(), {.max_body_bytes = max_body_bytes, .max_connections = 4},
                [](const HttpRequest& request, const HttpServer::Respond& respond) {
                  respond({.body = request.path + request.body});
                }),
        port_(parse_listen_address(server_.listen({"127.0.0.1", 0}).value()).value().port) {}

  UniqueFd connect() const {
    UniqueFd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // Closing with a reset leaves no port waiting.
    const linger at_once{1, 0};
    const sockaddr_in address{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}, {}};
    require(::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once) == 0 &&
            ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    return socket;
  }

 private:
  HttpServer server_;
  std::uint16_t port_;
};

void fuzz_http_request(std::string_view input) {
  static const EchoServer probes(0);
  static const EchoServer webhook(1024);
  const auto socket = (input.starts_with('P') ? webhook : probes).connect();
  const auto answer = converse(socket.get(), input, 1 + input.size() / 2);
  require(answer.empty() || answer.starts_with("HTTP/1.1 "));
}

}  // namespace

Targets base_targets() {
  using enum Target::Input;
  return {{"yaml", bytes, fuzz_yaml},
          {"json", bytes, fuzz_json},
          {"values", bytes, fuzz_values},
          {"text", bytes, fuzz_text},
          {"http_request", bytes, fuzz_http_request}};
}

}  // namespace nodesteward::fuzz
