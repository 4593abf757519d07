add_custom_target(poold_generated)

# Compiles the named files into `target`: their messages for `pb`, their services for `grpc.pb`.
function(poold_generate target kind)
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  if(kind STREQUAL "pb")
    set(generator --cpp_out=${out})
  else()
    set(generator --grpc_out=${out} --plugin=protoc-gen-grpc=${POOLD_GRPC_PLUGIN})
  endif()
  add_library(${target} STATIC)
  foreach(name IN LISTS ARGN)
    add_custom_command(
      OUTPUT ${out}/${name}.${kind}.cc ${out}/${name}.${kind}.h
      COMMAND ${POOLD_PROTOC} ${generator} -I. ${name}.proto
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      DEPENDS ${name}.proto)
    target_sources(${target} PRIVATE ${out}/${name}.${kind}.cc)
  endforeach()
  get_target_property(sources ${target} SOURCES)
  add_custom_target(${target}_sources DEPENDS ${sources})
  add_dependencies(${target} ${target}_sources)
  add_dependencies(poold_generated ${target}_sources)
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_compile_options(${target} PRIVATE -w)
endfunction()

set(services poold/v1/admin_service poold/v1/job_service grpc/health/v1/health
  grpc/reflection/v1alpha/reflection)

poold_generate(poold_messages pb ${services}
  poold/v1/access poold/v1/error poold/v1/job poold/v1/pool poold/shared/news
  google/rpc/error_details google/rpc/status poolctl/servers)
target_link_libraries(poold_messages PUBLIC poold_protobuf)

poold_generate(poold_services grpc.pb ${services})
target_link_libraries(poold_services PUBLIC poold_messages poold_grpc)
