#include "server/rpc/access.h"

#include <algorithm>

#include "base/digest.h"
#include "base/spec_rules.h"
#include "base/text.h"

namespace poold::rpc {
namespace {

Error unauthenticated(std::string message) {
  return make_error(v1::ERROR_REASON_UNAUTHENTICATED, std::move(message));
}

template <class Key>
v1::Role role_in(const std::map<Key, v1::Role>& roles, const Key& key) {
  const auto found = roles.find(key);
  return found == roles.end() ? v1::ROLE_UNSPECIFIED : found->second;
}

}  // namespace

Result<Caller> Access::identify(const Credentials& credentials) const {
  if (!credentials.token_digest.empty()) {
    const auto known = tokens_.find(credentials.token_digest);
    if (known == tokens_.end()) return unauthenticated("the token is unknown, or has been revoked");
    return Caller{.name = "token:" + known->second.name(), .role = known->second.role()};
  }
  if (const std::string& subject = credentials.certificate_subject; !subject.empty()) {
    return Caller{.name = "cert:" + printable(subject),
                  .role = role_in(config_.certificates, subject)};
  }
  if (const Peer* const peer = credentials.peer; peer != nullptr && peer->uid) {
    return Caller{.name = "uid:" + std::to_string(*peer->uid), .role = role_of(*peer)};
  }
  return unauthenticated(
      "this address needs a token or a client certificate; an admin makes a token with poolctl "
      "token create");
}

v1::Role Access::role_of(const Peer& peer) const {
  const uid_t uid = *peer.uid;
  if (uid == 0 || uid == own_uid_) return v1::ROLE_ADMIN;
  if (config_.job_accounts.contains(uid)) return v1::ROLE_UNSPECIFIED;
  v1::Role role = role_in(config_.users, uid);
  for (const gid_t group : peer.groups) role = std::max(role, role_in(config_.groups, group));
  return role;
}

Result<> Access::admits(const Peer& peer) const {
  if (!peer.uid || role_of(peer) != v1::ROLE_UNSPECIFIED) return {};
  return make_error(
      v1::ERROR_REASON_NOT_ALLOWED,
      peer.origin + " may not use this daemon" +
          (config_.job_accounts.contains(*peer.uid)
               ? ", because jobs run as that account"
               : ": it is not among the users or groups of the config file's [access]"));
}

v1::CreateTokenResponse Access::create_token(const v1::CreateTokenRequest& request) {
  constexpr std::size_t kSecretBytes = 32;
  constexpr std::size_t kIdBytes = 4;
  check_name("a token's", request.name()).value();
  if (request.role() == v1::ROLE_UNSPECIFIED || !v1::Role_IsValid(request.role())) {
    throw Failure(invalid_argument("a token needs a role: read, call, run or admin"));
  }
  if (tokens_.size() >= limits::kTokens) {
    throw Failure(limit_exceeded("tokens", limits::kTokens, tokens_.size() + 1));
  }
  v1::CreateTokenResponse response;
  response.set_secret("poold_" + random_hex(kSecretBytes));
  v1::Token& token = *response.mutable_token();
  token.set_id(random_hex(kIdBytes));
  token.set_name(request.name());
  token.set_role(request.role());
  *token.mutable_create_time() = timestamp_now();
  tokens_.emplace(sha256(response.secret()), token);
  return response;
}

Tokens Access::revoke(const v1::RevokeTokenRequest& request) {
  Tokens revoked;
  for (const auto& [digest, token] : tokens_) {
    if (token.name() == request.name() && (request.id().empty() || token.id() == request.id())) {
      revoked.emplace(digest, token);
    }
  }
  if (revoked.empty()) {
    throw Failure(
        invalid_argument("there is no token " + in_quotes(request.name()) +
                         (request.id().empty() ? "" : " with the id " + in_quotes(request.id()))));
  }
  for (const auto& [digest, token] : revoked) tokens_.erase(digest);
  return revoked;
}

}  // namespace poold::rpc
