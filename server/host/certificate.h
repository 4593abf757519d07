#pragma once

#include <string>
#include <vector>

#include "server/config/config.h"

namespace poold {

/// Throws Failure, naming the file, unless the certificates can be read and the key fits.
void check_certificate(const TlsConfig& tls);

/// Writes a new key, and a certificate for these names and addresses that it has signed itself.
/// They belong to the owner of their directory. Throws Failure, and replaces no file.
void make_certificate(const TlsConfig& tls, const std::vector<std::string>& hosts);

}  // namespace poold
