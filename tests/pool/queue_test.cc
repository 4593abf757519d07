#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <random>

#include "poold/fifo_queue.h"
#include "poold/priority_queue.h"

namespace poold {
namespace {

struct Numbered {
  void operator()() const {}
  int number;
};

int number_of(const Task& task) { return task ? task.target<Numbered>()->number : -1; }

// Compares a queue with a vector in order of age, through runs of growing and of shrinking.
void expect_like_a_vector(TaskQueue& queue, int priorities) {
  struct Entry {
    int number;
    int priority;
    Ticket ticket;
  };
  std::mt19937 random(1);
  std::vector<Entry> model;
  Ticket departed = Ticket::kNone;
  for (int step = 0; step < 30'000; ++step) {
    if (model.empty() || random() % 10 < (step / 1500 % 2 == 0 ? 7U : 2U)) {
      const int priority = static_cast<int>(random() % priorities);
      model.push_back({step, priority, queue.push({Numbered{step}, priority})});
      continue;
    }
    auto leaving = model.begin();
    Task task;
    switch (random() % 8) {
      case 0: task = queue.pop_oldest(); break;
      case 1:
        leaving = std::ranges::max_element(model, {}, &Entry::priority);
        task = queue.pop();
        break;
      default:
        leaving += static_cast<int>(random() % model.size());
        task = queue.remove(leaving->ticket);
    }
    ASSERT_EQ(number_of(task), leaving->number);
    ASSERT_FALSE(queue.remove(std::exchange(departed, leaving->ticket)));
    model.erase(leaving);
    if (step % 100 != 0) continue;
    std::size_t visited = 0;
    queue.for_each([&visited](Ticket, const Task&) { ++visited; });
    ASSERT_EQ(visited, model.size());
  }
}

TEST(FifoQueue, BehavesLikeAVector) {
  FifoQueue queue;
  expect_like_a_vector(queue, 1);
}

TEST(PriorityQueue, BehavesLikeAVector) {
  PriorityQueue queue;
  expect_like_a_vector(queue, 3);
}

TEST(FifoQueue, ItsMemoryFollowsItsLengthEvenBehindATaskThatStays) {
  FifoQueue queue;
  queue.push(Numbered{0});
  const std::size_t before = mallinfo2().uordblks;
  for (int number = 1; number <= 1'000'000; ++number) queue.remove(queue.push(Numbered{number}));
  EXPECT_LT(mallinfo2().uordblks, before + 200'000);
  EXPECT_EQ(number_of(queue.pop()), 0);
}

TEST(PriorityQueue, ARestoredTaskGetsItsOldPlace) {
  PriorityQueue queue;
  const Ticket first = queue.push(Numbered{1});
  queue.push(Numbered{2});
  queue.restore(first, queue.pop());
  EXPECT_EQ(number_of(queue.pop()), 1);
}

}  // namespace
}  // namespace poold
