find_package(Threads REQUIRED)

add_library(poold_pool STATIC
  src/admission.cc
  src/backoff_lock.cc
  src/fifo_queue.cc
  src/parker.cc
  src/priority_queue.cc
  src/rejection.cc
  src/scheduler.cc
  src/settings.cc
  src/thread_factory.cc
  src/thread_pool_executor.cc
  src/workers.cc)
add_library(poold::pool ALIAS poold_pool)
target_include_directories(poold_pool PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(poold_pool PUBLIC cxx_std_20)
target_link_libraries(poold_pool PUBLIC Threads::Threads)
