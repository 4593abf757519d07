#include "server/host/metrics_endpoint.h"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

namespace poold {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

constexpr long kMostConnections = 32;
constexpr std::chrono::seconds kPatience{10};

class Scrape : public std::enable_shared_from_this<Scrape> {
 public:
  Scrape(asio::io_context& io, FileDescriptor connection, std::shared_ptr<int> counted)
      : socket_(io, connection.release()), patience_(io, kPatience), counted_(std::move(counted)) {}

  void start(const MetricsEndpoint::Source& source) {
    patience_.async_wait([weak = weak_from_this()](const error_code&) {
      if (const auto self = weak.lock()) self->socket_.close();
    });
    http::async_read(
        socket_, buffer_, request_,
        [this, self = shared_from_this(), source](const error_code& error, std::size_t) {
          if (error) return;
          if (request_.method() != http::verb::get ||
              request_.target().substr(0, request_.target().find('?')) != "/metrics") {
            respond(http::status::not_found, "There is only GET /metrics.\n");
            return;
          }
          source([self](std::string page) { self->respond(http::status::ok, std::move(page)); });
        });
  }

 private:
  void respond(http::status status, std::string body) {
    response_.result(status);
    response_.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response_.keep_alive(false);
    response_.body() = std::move(body);
    response_.prepare_payload();
    http::async_write(socket_, response_,
                      [self = shared_from_this()](const error_code&, std::size_t) {});
  }

  asio::posix::stream_descriptor socket_;
  asio::steady_timer patience_;
  const std::shared_ptr<int> counted_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

}  // namespace

void MetricsEndpoint::serve(FileDescriptor connection) {
  if (open_.use_count() > kMostConnections) return;
  std::make_shared<Scrape>(io_, std::move(connection), open_)->start(source_);
}

}  // namespace poold
