cmake_minimum_required(VERSION 3.25)
project(count_primes LANGUAGES CXX)

if(POOLD_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(poold GIT_REPOSITORY ${POOLD_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(poold)
else()
  find_package(poold REQUIRED COMPONENTS pool)
endif()

add_executable(count_primes count_primes.cc)
target_link_libraries(count_primes PRIVATE poold::pool)
