add_subdirectory(config)
add_subdirectory(host)
add_subdirectory(jobs)
add_subdirectory(rpc)
add_subdirectory(run)
add_subdirectory(store)

add_library(poold_server STATIC daemon.cc flags.cc serve.cc)
add_library(poold::server ALIAS poold_server)
target_compile_definitions(poold_server
  PUBLIC $<BUILD_INTERFACE:POOLD_LAUNCHER="$<TARGET_FILE:poold-launcher>">
  PRIVATE POOLD_VERSION="${PROJECT_VERSION}")
target_compile_features(poold_server PUBLIC cxx_std_20)
target_include_directories(poold_server PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(poold_server PRIVATE poold_host poold_rpc CLI11::CLI11)

add_executable(poold main.cc)
target_link_libraries(poold PRIVATE poold::server)
if(NOT POOLD_SANITIZE)
  # A job is allocated on one thread and freed on another. The C library's allocator is so slow at
  # that that streams of handler calls would lose a third of their speed.
  find_library(POOLD_JEMALLOC jemalloc REQUIRED)
  target_link_libraries(poold PRIVATE ${POOLD_JEMALLOC})
endif()
