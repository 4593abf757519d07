# What find_package(poold) loads. Its one component, `pool`, gives the target poold::pool.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/poold-pool.cmake)
set(poold_pool_FOUND TRUE)

foreach(poold_component IN LISTS poold_FIND_COMPONENTS)
  if(poold_FIND_REQUIRED_${poold_component} AND NOT poold_${poold_component}_FOUND)
    set(poold_FOUND FALSE)
    set(poold_NOT_FOUND_MESSAGE "poold has no component '${poold_component}', only 'pool'")
  endif()
endforeach()
