#include "base/digest.h"

#include <openssl/sha.h>
#include <unistd.h>

#include <boost/algorithm/hex.hpp>
#include <cerrno>

#include "base/result.h"

namespace poold {

std::string sha256(std::string_view data) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string in_hex(std::string_view bytes) {
  return boost::algorithm::hex_lower(std::string(bytes));
}

std::string random_hex(std::size_t bytes) {
  std::string random(bytes, '\0');
  if (getentropy(random.data(), bytes) != 0)
    throw Failure(system_failure("cannot get random bytes", errno));
  return in_hex(random);
}

}  // namespace poold
