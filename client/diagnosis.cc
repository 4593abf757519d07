#include "client/diagnosis.h"

#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>

#include "base/owned.h"
#include "base/refusal.h"
#include "base/text.h"
#include "base/unix_socket.h"

namespace poold {
namespace {

Error unreachable(std::string message) {
  return make_error(v1::ERROR_REASON_UNREACHABLE, std::move(message));
}

void limit_waits(const FileDescriptor& socket, int option, timeval time) {
  setsockopt(socket.get(), SOL_SOCKET, option, &time, sizeof time);
}

// Sets errno and returns no descriptor on failure, or throws Failure.
FileDescriptor connect_to_host(const Address& address) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first)) {
    throw Failure(unreachable("cannot find the host " + in_quotes(address.host) + ": " +
                              gai_strerror(error)));
  }
  const Owned<addrinfo> all(first, freeaddrinfo);
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    FileDescriptor connection(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    limit_waits(connection, SO_SNDTIMEO, {.tv_sec = 3, .tv_usec = 0});
    if (connect(connection.get(), each->ai_addr, each->ai_addrlen) == 0) return connection;
  }
  if (errno == EINPROGRESS) errno = ETIMEDOUT;
  return {};
}

Owned<BIO> reader_of(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all};
}

Owned<X509> next_certificate(const Owned<BIO>& pem) {
  return {PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr), X509_free};
}

// Throws Failure for PEM that is not what it should be.
Owned<SSL_CTX> tls_context(const Endpoint& endpoint) {
  Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  bool trusts_any = endpoint.ca.empty() && SSL_CTX_set_default_verify_paths(context.get()) == 1;
  for (const Owned<BIO> pem = reader_of(endpoint.ca);
       const Owned<X509> authority = next_certificate(pem);) {
    trusts_any |= X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), authority.get()) == 1;
  }
  if (!trusts_any) throw Failure(invalid_argument("the CA has no certificate in PEM"));
  if (endpoint.cert.empty() && endpoint.cert_key.empty()) return context;

  const Owned<BIO> chain = reader_of(endpoint.cert);
  const Owned<X509> own = next_certificate(chain);
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(
                                reader_of(endpoint.cert_key).get(), nullptr,
                                [](char*, int, int, void*) { return 0; }, nullptr),
                            EVP_PKEY_free);
  if (!own || !key ||
      SSL_CTX_use_cert_and_key(context.get(), own.get(), key.get(), nullptr, 1) != 1) {
    throw Failure(invalid_argument(
        "a client certificate and its key are both needed, in PEM with no password"));
  }
  while (const Owned<X509> link = next_certificate(chain))
    SSL_CTX_add1_chain_cert(context.get(), link.get());
  return context;
}

// Throws Failure if the two ends cannot agree.
void try_tls(const Endpoint& endpoint, const FileDescriptor& connection, const std::string& name) {
  const Owned<SSL_CTX> context = tls_context(endpoint);
  const Owned<SSL> session(SSL_new(context.get()), SSL_free);
  ERR_clear_error();
  SSL_set_fd(session.get(), connection.get());
  SSL_set1_host(session.get(), endpoint.address.host.c_str());
  // It is at the first read that a client learns of its certificate's refusal.
  if (char first = 0; SSL_connect(session.get()) == 1 && SSL_read(session.get(), &first, 1) == 1)
    return;

  const auto refuse = [](std::string why) {
    throw Failure(make_error(v1::ERROR_REASON_UNAUTHENTICATED, std::move(why)));
  };
  if (const long verdict = SSL_get_verify_result(session.get()); verdict != X509_V_OK) {
    const bool is_for_another =
        verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
    refuse("cannot trust the daemon at " + name + ": " + X509_verify_cert_error_string(verdict) +
           (is_for_another ? "; use a name that its certificate has"
                           : "; give its certificate, or its CA's, with --ca"));
  }
  if (SSL_get0_peer_certificate(session.get()) != nullptr && !endpoint.cert.empty()) {
    refuse("the daemon at " + name + " does not trust the client certificate");
  }
}

Error find_fault(const Endpoint& endpoint) {
  const Address& address = endpoint.address;
  const std::string name = printable(address.text());
  const FileDescriptor probe =
      address.is_unix() ? connect_to(address.socket) : connect_to_host(address);
  if (const int error = errno; !probe) {
    if (error == EACCES)
      return make_error(v1::ERROR_REASON_NOT_ALLOWED, "not allowed to use the daemon at " + name);
    return unreachable(error == ENOENT || error == ECONNREFUSED
                           ? "no daemon is running at " + name + "; start poold, or name another"
                           : system_failure("cannot connect to " + name, error).message());
  }

  // Without TLS the daemon speaks first.
  limit_waits(probe, SO_RCVTIMEO, {.tv_sec = 0, .tv_usec = 500'000});
  std::array<char, 1024> first_words{};
  const ssize_t count = recv(probe.get(), first_words.data(), first_words.size(), 0);
  const bool is_silent = count < 0 && errno == EAGAIN;
  if (const auto refusal = decode_refusal(
          {first_words.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))})) {
    return *refusal;
  }
  if (endpoint.uses_tls() && count > 0) {
    return invalid_argument("what listens at " + name +
                            " does not use TLS; on loopback, leave --ca and --cert out");
  }
  if (endpoint.uses_tls() && is_silent) {
    limit_waits(probe, SO_RCVTIMEO, {.tv_sec = 3, .tv_usec = 0});
    try_tls(endpoint, probe, name);
  } else if (is_silent && !address.is_unix()) {
    return unreachable("the daemon at " + name + " does not answer; if it uses TLS, give --ca");
  }
  return unreachable("lost the connection to the daemon at " + name);
}

}  // namespace

Error diagnose(const Endpoint& endpoint) {
  try {
    return find_fault(endpoint);
  } catch (const Failure& failure) {
    return failure.error();
  }
}

Result<> check_credentials(const Endpoint& endpoint) {
  if (!std::ranges::all_of(endpoint.token,
                           [](char letter) { return letter > ' ' && letter <= '~'; })) {
    return invalid_argument(
        "the token has characters that no token has; it is one word, starting with poold_");
  }
  if (endpoint.ca.empty() && endpoint.cert.empty() && endpoint.cert_key.empty()) return {};
  return attempt([&endpoint] { tls_context(endpoint); });
}

}  // namespace poold
