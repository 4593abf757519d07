cmake_minimum_required(VERSION 3.25)
project(poold VERSION 0.1.0 LANGUAGES CXX)

option(POOLD_BUILD_DAEMON "Build poold and poolctl, and not only the pool library"
  ${PROJECT_IS_TOP_LEVEL})
option(POOLD_BUILD_TESTS "Build the tests" OFF)
option(POOLD_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Toolchain.cmake)
endif()

add_subdirectory(pool)

if(POOLD_BUILD_DAEMON)
  include(cmake/Dependencies.cmake)
  add_subdirectory(proto)
  add_subdirectory(base)
  add_subdirectory(server)
  add_subdirectory(client)
  if(POOLD_INSTALL)
    include(cmake/Libraries.cmake)
    add_subdirectory(deploy)
  endif()
endif()

if(POOLD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
