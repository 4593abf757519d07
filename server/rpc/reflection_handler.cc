// gRPC's own reflection service would answer on threads of its own, and to anyone.

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <vector>

#include "server/rpc/handlers.h"

namespace poold::rpc {
namespace {

using google::protobuf::FileDescriptor;
using Request = reflection::ServerReflectionRequest;
using Response = reflection::ServerReflectionResponse;

// The file, and all that it needs.
void add_files(const FileDescriptor* first, reflection::FileDescriptorResponse& response) {
  std::vector files{first};
  for (std::size_t next = 0; next < files.size(); ++next) {
    const FileDescriptor& file = *files[next];
    google::protobuf::FileDescriptorProto copy;
    file.CopyTo(&copy);
    response.add_file_descriptor_proto(copy.SerializeAsString());
    for (int index = 0; index < file.dependency_count(); ++index) {
      if (std::ranges::count(files, file.dependency(index)) == 0)
        files.push_back(file.dependency(index));
    }
  }
}

Response answer(const Request& request) {
  Response response;
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const char* const name :
         {"grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection",
          "poold.v1.AdminService", "poold.v1.JobService"}) {
      response.mutable_list_services_response()->add_service()->set_name(name);
    }
    return response;
  }
  const auto& known = *google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* const file =
      request.has_file_by_filename()
          ? known.FindFileByName(request.file_by_filename())
          : known.FindFileContainingSymbol(request.file_containing_symbol());
  if (file != nullptr) {
    add_files(file, *response.mutable_file_descriptor_response());
  } else {
    response.mutable_error_response()->set_error_code(grpc::NOT_FOUND);
    response.mutable_error_response()->set_error_message(
        "there is no such file, symbol or extension");
  }
  return response;
}

void answer_next(DuplexCall<Request, Response>& call) {
  call.read([&call](const Request* request) {
    if (request == nullptr) return call.finish();
    call.write(answer(*request), [&call] { answer_next(call); });
  });
}

}  // namespace

void reflect(const Duplex<Request, Response>& call, Engine& /*engine*/) { answer_next(*call); }

}  // namespace poold::rpc
