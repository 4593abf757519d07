# libFuzzer targets. Each runs for a moment as a test; run one by hand to fuzz for longer.
foreach(library poold_base poold_config poold_run poolctl_input)
  target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

function(poold_fuzzer name)
  add_executable(fuzz_${name} ${name}.cc)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_test(NAME Fuzz.${name} COMMAND fuzz_${name} -seed=1 -runs=20000 -max_len=300
    -dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict)
endfunction()

poold_fuzzer(batch_input poolctl_input)
poold_fuzzer(config poold_config)
poold_fuzzer(job_spec poold_jobs)
poold_fuzzer(reply poold_run)
poold_fuzzer(text poold_base)
