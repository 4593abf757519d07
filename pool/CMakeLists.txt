include(GNUInstallDirs)
find_package(Threads REQUIRED)

add_library(poold_pool STATIC
  src/admission.cc
  src/backoff_lock.cc
  src/fifo_queue.cc
  src/future.cc
  src/priority_queue.cc
  src/rejection.cc
  src/scheduler.cc
  src/settings.cc
  src/thread_factory.cc
  src/thread_pool_executor.cc
  src/workers.cc)
add_library(poold::pool ALIAS poold_pool)
set_target_properties(poold_pool PROPERTIES EXPORT_NAME pool POSITION_INDEPENDENT_CODE ON)
target_include_directories(poold_pool PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(poold_pool PUBLIC cxx_std_20)
# Lets position-independent code inline the library's own functions.
target_compile_options(poold_pool PRIVATE -fno-semantic-interposition)
target_link_libraries(poold_pool PUBLIC Threads::Threads)

if(POOLD_INSTALL)
  include(CMakePackageConfigHelpers)
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/poold)
  write_basic_package_version_file(poold-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(TARGETS poold_pool EXPORT poold-pool COMPONENT pool)
  install(DIRECTORY include/ TYPE INCLUDE COMPONENT pool)
  install(EXPORT poold-pool NAMESPACE poold:: DESTINATION ${package_dir} COMPONENT pool)
  install(FILES ../cmake/poold-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/poold-config-version.cmake
    DESTINATION ${package_dir} COMPONENT pool)
endif()
