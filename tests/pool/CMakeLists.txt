find_package(Boost 1.81 CONFIG REQUIRED)

poold_tests(pool_tests LABEL threads
  SOURCES
    admission_test.cc
    asio_test.cc
    future_test.cc
    lifecycle_test.cc
    queue_test.cc
    stress_test.cc
    task_test.cc
    waiting_test.cc
    workers_test.cc
  LIBRARIES poold::pool Boost::headers)

add_executable(scenario_player scenario_player.cc)
target_include_directories(scenario_player PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(scenario_player PRIVATE poold::pool)
