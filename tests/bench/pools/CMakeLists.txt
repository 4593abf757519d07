# One program for each pool that is installed. POOLD_PEERS is a conda environment that has Folly
# and Taskflow, which Debian lacks.
add_custom_target(pool_benchmarks)

function(poold_pool_benchmark name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cc)
  target_link_libraries(bench_${name} PRIVATE Threads::Threads ${ARGN})
  add_dependencies(pool_benchmarks bench_${name})
endfunction()

poold_pool_benchmark(poold poold::pool)
poold_pool_benchmark(asio Boost::headers)

find_package(TBB CONFIG QUIET)
if(TBB_FOUND)
  poold_pool_benchmark(tbb TBB::tbb)
endif()

if(EXISTS "${POOLD_PEERS}/include/folly")
  poold_pool_benchmark(taskflow)
  poold_pool_benchmark(folly)
  foreach(library folly glog fmt jemalloc)
    target_link_libraries(bench_folly PRIVATE ${POOLD_PEERS}/lib/lib${library}.so)
  endforeach()
  target_link_libraries(bench_folly PRIVATE ${POOLD_PEERS}/lib/libstdc++.so.6)
  target_compile_definitions(bench_folly PRIVATE GLOG_USE_GLOG_EXPORT)
  target_include_directories(bench_folly SYSTEM PRIVATE ${POOLD_PEERS}/include)
  target_include_directories(bench_taskflow SYSTEM PRIVATE ${POOLD_PEERS}/include)
endif()
