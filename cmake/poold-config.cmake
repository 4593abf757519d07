# What find_package(poold) loads. The components `pool`, `client` and `server` give the targets
# poold::pool, poold::client and poold::server. Only the last two need gRPC and the other libraries.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/poold-pool.cmake)
set(poold_pool_FOUND TRUE)

if(poold_FIND_COMPONENTS MATCHES "client|server"
    AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/poold-libraries.cmake)
  if(NOT TARGET poold::server)
    include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/poold-libraries.cmake)
  endif()
  set(poold_client_FOUND TRUE)
  set(poold_server_FOUND TRUE)
endif()

foreach(poold_component IN LISTS poold_FIND_COMPONENTS)
  if(poold_FIND_REQUIRED_${poold_component} AND NOT poold_${poold_component}_FOUND)
    set(poold_FOUND FALSE)
    set(poold_NOT_FOUND_MESSAGE "this install of poold has no component '${poold_component}'")
  endif()
endforeach()
