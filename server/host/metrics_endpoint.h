#pragma once

#include <boost/asio/io_context.hpp>
#include <functional>
#include <memory>
#include <string>

#include "base/file_descriptor.h"

namespace poold {

/// Answers `GET /metrics`, one request to a connection. For the main thread.
class MetricsEndpoint {
 public:
  /// Asks for the page, which must be given on the main thread.
  using Source = std::function<void(std::function<void(std::string)>)>;

  MetricsEndpoint(boost::asio::io_context& io, Source source)
      : io_(io), source_(std::move(source)) {}

  void serve(FileDescriptor connection);

 private:
  boost::asio::io_context& io_;
  const Source source_;
  const std::shared_ptr<int> open_ = std::make_shared<int>();  // Each connection has a copy.
};

}  // namespace poold
