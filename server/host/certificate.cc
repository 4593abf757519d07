#include "server/host/certificate.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/owned.h"
#include "base/text.h"

namespace poold {
namespace {

namespace fs = std::filesystem;

void require(bool succeeded, const std::string& problem) {
  if (succeeded) return;
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  throw Failure(invalid_argument(reason == nullptr ? problem : problem + ": " + reason));
}

std::string alternative_names(const std::vector<std::string>& hosts) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    const bool is_ip = is_ip_address(host);
    if (!is_ip && (host.find_first_of(":[") != std::string::npos || !parse_address(host + ":1"))) {
      throw Failure(invalid_argument(in_quotes(host) + " is not a host's name or IP address"));
    }
    names.push_back((is_ip ? "IP:" : "DNS:") + host);
  }
  return fmt::format("{}", fmt::join(names, ","));
}

Owned<X509> self_signed(EVP_PKEY* key, const std::vector<std::string>& hosts) {
  constexpr long kDay = 86'400;
  constexpr long kLifetime = 3653 * kDay;
  Owned<X509> owner(X509_new(), X509_free);
  X509* const certificate = owner.get();
  // A name of its own, so that a client can trust several daemons' at once.
  const std::string name = "poold " + random_hex(8);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay);  // For clients whose clocks are behind.
  X509_gmtime_adj(X509_getm_notAfter(certificate), kLifetime);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
  X509_set_pubkey(certificate, key);
  for (const auto& [id, value] : {std::pair{NID_subject_alt_name, alternative_names(hosts)},
                                  {NID_basic_constraints, "critical,CA:FALSE"},
                                  {NID_ext_key_usage, "serverAuth"}}) {
    const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()),
                                          X509_EXTENSION_free);
    require(extension && X509_add_ext(certificate, extension.get(), -1) == 1,
            "cannot make a certificate");
  }
  require(X509_sign(certificate, key, EVP_sha256()) > 0, "cannot sign the certificate");
  return owner;
}

template <class Write>
void create(const fs::path& path, mode_t mode, Write write) {
  make_directories(path.parent_path());
  const FileDescriptor file = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  const Owned<BIO> stream(BIO_new_fd(file.get(), BIO_NOCLOSE), BIO_free_all);
  struct stat directory{};
  require(write(stream.get()) == 1 && fchmod(file.get(), mode) == 0 && fsync(file.get()) == 0 &&
              stat(path.parent_path().c_str(), &directory) == 0 &&
              (geteuid() != 0 || fchown(file.get(), directory.st_uid, directory.st_gid) == 0),
          "cannot write " + printable(path.native()));
}

}  // namespace

void check_certificate(const TlsConfig& tls) {
  for (const fs::path& file : {tls.cert, tls.key, tls.client_ca}) {
    if (!file.empty()) open_file(file, O_RDONLY);
  }
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  require(SSL_CTX_use_certificate_chain_file(context.get(), tls.cert.c_str()) == 1,
          printable(tls.cert.native()) + " is not a certificate in PEM");
  require(SSL_CTX_use_PrivateKey_file(context.get(), tls.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(context.get()) == 1,
          printable(tls.key.native()) + " is not that certificate's key, in PEM with no password");
  require(
      tls.client_ca.empty() || SSL_CTX_load_verify_file(context.get(), tls.client_ca.c_str()) == 1,
      printable(tls.client_ca.native()) + " has no certificate in PEM");
}

void make_certificate(const TlsConfig& tls, const std::vector<std::string>& hosts) {
  for (const fs::path& file : {tls.cert, tls.key}) {
    if (std::error_code unknown; exists(file, unknown)) {
      throw Failure(
          invalid_argument(printable(file.native()) +
                           " exists; to replace it, remove the certificate and its key first"));
    }
  }
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  require(key != nullptr, "cannot make a key");
  const Owned<X509> certificate = self_signed(key.get(), hosts);
  create(tls.key, S_IRUSR | S_IWUSR, [&key](BIO* stream) {
    return PEM_write_bio_PrivateKey(stream, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  create(tls.cert, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH,
         [&certificate](BIO* stream) { return PEM_write_bio_X509(stream, certificate.get()); });
}

}  // namespace poold
