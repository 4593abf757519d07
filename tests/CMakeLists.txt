option(POOLD_FUZZ "Build the libFuzzer targets, which needs clang and AddressSanitizer" OFF)

find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# poold_tests(NAME SOURCES ... LIBRARIES ... [LABEL threads]), where `threads` marks the tests that
# can run under ThreadSanitizer.
function(poold_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" LABEL "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 300 LABELS "${arg_LABEL}")
endfunction()

add_subdirectory(pool)

if(POOLD_BUILD_DAEMON)
  poold_tests(base_tests SOURCES base/address_test.cc base/text_test.cc base/units_test.cc
    LIBRARIES poold_base)
  poold_tests(client_tests SOURCES client/command_template_test.cc LIBRARIES poolctl_input)
  poold_tests(server_tests LABEL threads
    SOURCES server/call_test.cc server/config_test.cc server/engine_test.cc
      server/power_loss_test.cc server/reply_test.cc server/state_machine_test.cc server/store_test.cc
    LIBRARIES poold_jobs SQLite::SQLite3)
  foreach(preload late_clock slow_sync)
    add_library(${preload} MODULE support/${preload}.cc)
    set_target_properties(${preload} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  endforeach()
  add_executable(sort_lines ../examples/handlers/sort_lines.cc)
  add_subdirectory(../examples/server examples)
  add_subdirectory(bench)
  if(POOLD_FUZZ)
    add_subdirectory(fuzz)
  endif()
endif()
