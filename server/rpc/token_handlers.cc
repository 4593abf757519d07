#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>

#include "base/digest.h"
#include "base/enum_names.h"
#include "server/rpc/calls.h"
#include "server/rpc/handlers.h"

// A change holds at once, and is answered when it is on disk.
namespace poold::rpc {
namespace {

v1::TokenList list_of(const Tokens& tokens) {
  v1::TokenList list;
  for (const auto& [digest, token] : tokens) *list.add_tokens() = token;
  std::ranges::sort(*list.mutable_tokens(), {}, [](const v1::Token& token) {
    return std::tuple(std::string_view(token.name()), token.create_time().seconds(),
                      token.create_time().nanos());
  });
  return list;
}

void log(const Call& call, const char* action, const v1::Token& token) {
  spdlog::info("{} {} the token '{}' with the id {} and the role {}", call.caller().name, action,
               token.name(), token.id(), name_of(token.role()));
}

}  // namespace

void create_token(const Unary<v1::CreateTokenRequest, v1::CreateTokenResponse>& call,
                  Engine& engine) {
  if (const Result<> usable = engine.check_store(); !usable) return call->fail(usable.error());
  Result<v1::CreateTokenResponse> made =
      attempt([&call] { return call->calls().access().create_token(call->request()); });
  if (!made) return call->fail(made.error());
  log(*call, "creates", made->token());
  engine.change_tokens({{sha256(made->secret()), made->token()}}, {},
                       [reply = call->reply(), made] { reply(made); });
}

void list_tokens(const Unary<v1::ListTokensRequest, v1::TokenList>& call, Engine& /*engine*/) {
  call->finish(list_of(call->calls().access().tokens()));
}

void revoke_token(const Unary<v1::RevokeTokenRequest, v1::TokenList>& call, Engine& engine) {
  if (const Result<> usable = engine.check_store(); !usable) return call->fail(usable.error());
  Result<Tokens> revoked =
      attempt([&call] { return call->calls().access().revoke(call->request()); });
  if (!revoked) return call->fail(revoked.error());
  std::vector<std::string> digests;
  for (const auto& [digest, token] : revoked.value()) {
    log(*call, "revokes", token);
    digests.push_back(digest);
  }
  call->outlast_access();
  call->calls().review();
  engine.change_tokens({}, std::move(digests),
                       [reply = call->reply(), list = list_of(revoked.value())] { reply(list); });
}

}  // namespace poold::rpc
