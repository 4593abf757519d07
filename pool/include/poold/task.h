#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace poold {

/// What a running task can see of the thread that runs it.
class TaskContext {
 public:
  TaskContext() = default;
  TaskContext(std::stop_token stop, std::atomic<bool>& finishing)
      : stop_(std::move(stop)), finishing_(&finishing) {}

  /// Stopped by the pool's shutdown_now().
  [[nodiscard]] const std::stop_token& stop_token() const { return stop_; }

  /// Promises that the task is about to return. Call it before publishing a result, and whoever
  /// sees that result finds this worker free, even if it is still on its way back to the pool.
  void mark_finishing() const {
    // Relaxed: the publication of the result orders this store for those who need it.
    if (finishing_ != nullptr) finishing_->store(true, std::memory_order_relaxed);
  }

 private:
  std::stop_token stop_;
  std::atomic<bool>* finishing_ = nullptr;
};

/// A callable that takes nothing, a std::stop_token or a `const TaskContext&`.
template <class F>
concept Runnable = std::invocable<F&> || std::invocable<F&, const std::stop_token&> ||
                   std::invocable<F&, const TaskContext&>;

/// A move-only unit of work. A callable of up to kInlineBytes is stored without an allocation.
class Task {
 public:
  static constexpr std::size_t kInlineBytes = 32;

  Task() = default;

  /// Only a PriorityQueue looks at `priority`.
  template <class F>
    requires(!std::same_as<std::decay_t<F>, Task> && Runnable<std::decay_t<F>>)
  Task(F&& function, int priority = 0)  // NOLINT(*-explicit-*): a lambda is a task.
      : operations_(&Model<std::decay_t<F>>::kOperations), priority_(priority) {
    Model<std::decay_t<F>>::construct(storage_.data(), std::forward<F>(function));
  }

  Task(Task&& other) noexcept { take(other); }
  Task& operator=(Task&& other) noexcept {
    if (this != &other) {
      destroy();
      take(other);
    }
    return *this;
  }
  ~Task() { destroy(); }

  explicit operator bool() const { return operations_ != nullptr; }

  /// Runs the task, which must not be empty, on the calling thread.
  void operator()(const TaskContext& context = {}) { operations_->run(storage_.data(), context); }

  [[nodiscard]] int priority() const { return priority_; }

  /// Whether the callable has a `cancelled()` member that says so, as a future's task has.
  [[nodiscard]] bool cancelled() const { return operations_->cancelled(storage_.data()); }

  /// The callable if its type is F, else null.
  template <class F>
  [[nodiscard]] const F* target() const {
    return operations_ == &Model<F>::kOperations ? &Model<F>::get(storage_.data()) : nullptr;
  }

 private:
  struct Operations {
    void (*run)(void*, const TaskContext&);
    bool (*cancelled)(const void*);
    void (*relocate)(void* from, void* to);  // Null when copying the bytes will do.
    void (*destroy)(void*);                  // Likewise.
  };

  template <class F>
  struct Model {
    static constexpr bool kInline = sizeof(F) <= kInlineBytes && alignof(F) <= alignof(void*) &&
                                    std::is_nothrow_move_constructible_v<F>;
    using Stored = std::conditional_t<kInline, F, std::unique_ptr<F>>;
    static constexpr bool kTrivial = std::is_trivially_copyable_v<Stored>;

    template <class Source>
    static void construct(void* storage, Source&& function) {
      if constexpr (kInline) {
        ::new (storage) Stored(std::forward<Source>(function));
      } else {
        ::new (storage) Stored(std::make_unique<F>(std::forward<Source>(function)));
      }
    }

    static Stored& stored(const void* storage) {
      return *std::launder(static_cast<Stored*>(const_cast<void*>(storage)));
    }

    static F& get(const void* storage) {
      if constexpr (kInline) {
        return stored(storage);
      } else {
        return *stored(storage);
      }
    }

    static void run(void* storage, const TaskContext& context) {
      if constexpr (std::invocable<F&, const std::stop_token&>) {
        get(storage)(context.stop_token());
      } else if constexpr (std::invocable<F&>) {
        get(storage)();
      } else {
        get(storage)(context);
      }
    }

    static bool cancelled([[maybe_unused]] const void* storage) {
      if constexpr (requires(const F& function) { function.cancelled(); }) {
        return get(storage).cancelled();
      } else {
        return false;
      }
    }

    static void relocate(void* from, void* to) {
      ::new (to) Stored(std::move(stored(from)));
      destroy(from);
    }

    static void destroy(void* storage) { std::destroy_at(&stored(storage)); }

    static constexpr Operations kOperations{run, cancelled, kTrivial ? nullptr : relocate,
                                            kTrivial ? nullptr : destroy};
  };

  void take(Task& other) {
    operations_ = std::exchange(other.operations_, nullptr);
    if (operations_ == nullptr) return;
    priority_ = other.priority_;
    if (operations_->relocate == nullptr) {
      storage_ = other.storage_;
    } else {
      operations_->relocate(other.storage_.data(), storage_.data());
    }
  }

  void destroy() {
    if (operations_ != nullptr && operations_->destroy != nullptr) {
      operations_->destroy(storage_.data());
    }
  }

  alignas(void*) std::array<std::byte, kInlineBytes> storage_{};
  const Operations* operations_ = nullptr;
  int priority_ = 0;
};

}  // namespace poold
