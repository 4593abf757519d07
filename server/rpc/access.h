#pragma once

#include <optional>
#include <string>

#include "poold/v1/admin_service.pb.h"
#include "server/config/config.h"
#include "server/host/peer.h"
#include "server/jobs/caller.h"

namespace poold::rpc {

/// What a call has to show for itself.
struct Credentials {
  const Peer* peer = nullptr;  ///< Of a connection without TLS.
  std::string token_digest;
  std::string certificate_subject;
};

/// Who has which role. For the loop's thread.
class Access {
 public:
  Access(AccessConfig config, Tokens tokens)
      : config_(std::move(config)), tokens_(std::move(tokens)) {}

  /// A token counts before a certificate or an account. The caller may have no role.
  Result<Caller> identify(const Credentials& credentials) const;
  /// NOT_ALLOWED for an account that has no role.
  Result<> admits(const Peer& peer) const;

  void configure(AccessConfig config) { config_ = std::move(config); }
  void set_tokens(Tokens tokens) { tokens_ = std::move(tokens); }

  // These throw Failure.

  v1::CreateTokenResponse create_token(const v1::CreateTokenRequest& request);
  /// Returns those that it removed.
  Tokens revoke(const v1::RevokeTokenRequest& request);
  [[nodiscard]] const Tokens& tokens() const { return tokens_; }

 private:
  [[nodiscard]] v1::Role role_of(const Peer& peer) const;

  const uid_t own_uid_ = geteuid();
  AccessConfig config_;
  Tokens tokens_;
};

}  // namespace poold::rpc
