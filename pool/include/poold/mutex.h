#pragma once

#include <mutex>

// Annotations for clang's -Wthread-safety, which other compilers skip.
#if defined(__clang__)
#define POOLD_ANNOTATE(annotation) __attribute__((annotation))
#else
#define POOLD_ANNOTATE(annotation)
#endif

#define POOLD_CAPABILITY POOLD_ANNOTATE(capability("mutex"))
#define POOLD_SCOPED POOLD_ANNOTATE(scoped_lockable)
#define POOLD_GUARDED_BY(lock) POOLD_ANNOTATE(guarded_by(lock))
#define POOLD_REQUIRES(...) POOLD_ANNOTATE(requires_capability(__VA_ARGS__))
#define POOLD_ACQUIRE(...) POOLD_ANNOTATE(acquire_capability(__VA_ARGS__))
#define POOLD_RELEASE(...) POOLD_ANNOTATE(release_capability(__VA_ARGS__))

namespace poold {

/// A std::mutex that POOLD_GUARDED_BY can name.
class POOLD_CAPABILITY Mutex : public std::mutex {};

/// Holds a Mutex for a scope. Works with std::condition_variable.
class POOLD_SCOPED MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) POOLD_ACQUIRE(mutex) : unique_lock(mutex) {}
  ~MutexLock() POOLD_RELEASE() = default;
};

}  // namespace poold
