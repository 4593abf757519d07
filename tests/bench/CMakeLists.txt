add_executable(spawn_loop spawn_loop.cc)
target_link_libraries(spawn_loop PRIVATE Threads::Threads)

add_subdirectory(handlers)
add_subdirectory(pools)
