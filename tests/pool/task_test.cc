#include "poold/task.h"

#include <gtest/gtest.h>

#include <array>

namespace poold {
namespace {

template <std::size_t Padding, std::size_t Alignment = alignof(void*)>
struct alignas(Alignment) Probe {
  void operator()() const {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % Alignment, 0);
    ++*runs;
  }

  std::shared_ptr<int> runs;
  std::array<char, Padding> padding{};
};

template <class F>
void expect_one_run_and_one_destruction(bool stored_inline) {
  const auto runs = std::make_shared<int>(0);
  Task first = F{runs};
  Task second = std::move(first);
  Task third = F{runs};
  third = std::move(second);
  EXPECT_EQ(runs.use_count(), 2);
  third();
  EXPECT_EQ(*runs, 1);
  EXPECT_EQ(static_cast<const void*>(third.target<F>()) == &third, stored_inline);
  EXPECT_EQ(third.target<Probe<1>>(), nullptr);
  third = {};
  EXPECT_EQ(runs.use_count(), 1);
}

TEST(Task, ASmallCallableIsStoredInline) { expect_one_run_and_one_destruction<Probe<16>>(true); }

TEST(Task, ALargeOrOverAlignedCallableGoesToTheHeap) {
  expect_one_run_and_one_destruction<Probe<17>>(false);
  expect_one_run_and_one_destruction<Probe<8, 32>>(false);
}

}  // namespace
}  // namespace poold
