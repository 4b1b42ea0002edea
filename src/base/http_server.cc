#include "base/http_server.h"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <list>

#include "base/text.h"

namespace nodesteward {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr std::size_t max_request_bytes = std::size_t{16} * 1024;
constexpr std::size_t max_connections = 64;
constexpr Duration connection_lifetime = 10s;
constexpr Duration accept_retry_delay = 100ms;

std::string render(const HttpResponse& response, bool with_body = true) {
  const auto reason = http::obsolete_reason(http::int_to_status(response.status));
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n"
      "X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n{}",
      response.status, std::string_view(reason.data(), reason.size()), response.content_type, response.body.size(),
      with_body ? std::string_view(response.body) : std::string_view());
}

std::string answer(const std::string& request_text, const HttpServer::Handler& handler) {
  http::request_parser<http::empty_body> parser;
  parser.header_limit(max_request_bytes);
  error_code error;
  parser.put(asio::buffer(request_text), error);
  if (error) return render({.status = 400, .body = "malformed request\n"});
  const auto& request = parser.get();
  if (request.method() != http::verb::get && request.method() != http::verb::head)
    return render({.status = 405, .body = "use GET\n"});
  const std::string_view target(request.target().data(), request.target().size());
  return render(handler(target.substr(0, target.find('?'))), request.method() == http::verb::get);
}

struct Connection {
  Connection(EventLoop& loop, tcp::socket accepted) : socket(std::move(accepted)), deadline(loop, [this] { close(); }) {
    deadline.start(connection_lifetime);
  }
  void close() {
    error_code ignored;
    ignored = socket.close(ignored);
  }

  tcp::socket socket;
  Timer deadline;
  std::string buffer;
};

}  // namespace

Result<ListenAddress> parse_listen_address(std::string_view text) {
  const auto colon = text.rfind(':');
  const auto port = parse_integer<std::uint16_t>(text.substr(colon + 1));
  std::string ip(text.substr(0, colon));
  if (ip == "localhost") ip = "127.0.0.1";
  if (ip.starts_with('[') && ip.ends_with(']')) ip = ip.substr(1, ip.size() - 2);
  error_code error;
  if (!ip.empty()) asio::ip::make_address(ip, error);
  if (colon == std::string_view::npos || !port || error)
    return failure(fmt::format("{} is not an address; write it as :8080, 127.0.0.1:8080 or [::1]:8080", quote(text)));
  return ListenAddress{ip, *port};
}

Result<std::optional<ListenAddress>> parse_listen_setting(std::string_view text) {
  if (text.empty() || text == "none") return std::nullopt;
  return parse_listen_address(text);
}

class HttpServer::State : public std::enable_shared_from_this<State> {
 public:
  State(EventLoop& loop, Handler handler)
      : loop_(loop), handler_(std::move(handler)), acceptor_(loop.context()), retry_(loop, [this] { accept(); }) {}

  Result<std::string> listen(const ListenAddress& address) {
    error_code error = bind(address.ip.empty() ? "::" : address.ip, address.port);
    if (error && error != asio::error::address_in_use && address.ip.empty()) error = bind("0.0.0.0", address.port);
    if (error) return failure(fmt::format("listen on {}:{}: {}", address.ip, address.port, error.message()));
    accept();
    return fmt::format(fmt::runtime(address.ip.contains(':') ? "[{}]:{}" : "{}:{}"), address.ip,
                       acceptor_.local_endpoint(error).port());
  }

 private:
  error_code bind(const std::string& ip, std::uint16_t port) {
    const tcp::endpoint endpoint(asio::ip::make_address(ip), port);
    error_code error;
    error = acceptor_.close(error);
    error = acceptor_.open(endpoint.protocol(), error);
    if (!error) error = acceptor_.set_option(tcp::acceptor::reuse_address(true), error);
    if (!error && endpoint.address().is_v6()) error = acceptor_.set_option(asio::ip::v6_only(false), error);
    if (!error) error = acceptor_.bind(endpoint, error);
    if (!error) error = acceptor_.listen(tcp::acceptor::max_listen_connections, error);
    return error;
  }

  void accept() {
    acceptor_.async_accept([weak = weak_from_this()](error_code error, tcp::socket socket) {
      const auto self = weak.lock();
      if (!self) return;
      if (error) {
        self->retry_.start(accept_retry_delay);
        return;
      }
      self->serve(std::make_shared<Connection>(self->loop_, std::move(socket)));
      self->accept();
    });
  }

  void serve(const std::shared_ptr<Connection>& connection) {
    // The oldest gives way, so that idle clients cannot lock out the kubelet's liveness probe.
    connections_.remove_if([](const auto& entry) { return entry.expired(); });
    if (connections_.size() >= max_connections) {
      connections_.front().lock()->close();
      connections_.pop_front();
    }
    connections_.push_back(connection);

    auto on_request = [weak = weak_from_this(), connection](error_code error, std::size_t) {
      const auto self = weak.lock();
      const bool too_large = error == asio::error::not_found;
      if (!self || (error && !too_large)) return;
      connection->buffer = too_large ? render({.status = 431, .body = "request too large\n"})
                                     : answer(connection->buffer, self->handler_);
      asio::async_write(connection->socket, asio::buffer(connection->buffer), [connection](error_code, std::size_t) {});
    };
    asio::async_read_until(connection->socket, asio::dynamic_buffer(connection->buffer, max_request_bytes), "\r\n\r\n",
                           std::move(on_request));
  }

  EventLoop& loop_;
  Handler handler_;
  tcp::acceptor acceptor_;
  Timer retry_;
  std::list<std::weak_ptr<Connection>> connections_;
};

HttpServer::HttpServer(EventLoop& loop, Handler handler) : state_(std::make_shared<State>(loop, std::move(handler))) {}
HttpServer::~HttpServer() = default;

Result<std::string> HttpServer::listen(const ListenAddress& address) { return state_->listen(address); }

}  // namespace nodesteward
