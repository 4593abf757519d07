#pragma once

#include <grpcpp/server_builder.h>

#include <memory>

#include "server/rpc/calls.h"

namespace poold::rpc {

/// Every RPC that the daemon has, with the role that it needs and its handler.
class Services {
 public:
  explicit Services(grpc::ServerBuilder& builder);
  ~Services();
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;

  /// On the loop, once the server has been built.
  void route(Calls& calls);

 private:
  struct Generated;
  std::unique_ptr<Generated> generated_;
};

}  // namespace poold::rpc
