#include "server/host/lock_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/files.h"
#include "base/result.h"
#include "base/text.h"

namespace poold {

FileDescriptor lock_or_refuse(const std::filesystem::path& file,
                              const std::filesystem::path& what) {
  FileDescriptor lock = open_file(file, O_RDWR | O_CREAT | O_NOFOLLOW);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) {
    throw Failure(system_failure("cannot lock " + printable(file.native()), errno));
  }
  throw Failure(make_error(v1::ERROR_REASON_INTERNAL,
                           "another poold is already using " + printable(what.native())));
}

}  // namespace poold
