cmake_minimum_required(VERSION 3.25)
project(factor_server LANGUAGES CXX)

if(NOT TARGET poold::server)
  find_package(poold REQUIRED COMPONENTS server client)
endif()

add_executable(factor_server factor_server.cc)
target_link_libraries(factor_server PRIVATE poold::server)

add_executable(factor_client factor_client.cc)
target_link_libraries(factor_client PRIVATE poold::client)
