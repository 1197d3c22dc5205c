# The benchmark's own programs. bench/run builds them.
foreach(name timed spin replay make_up relay)
  add_executable(bench_${name} ${name}.c)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
target_link_libraries(bench_spin PRIVATE pthread)
target_link_libraries(bench_relay PRIVATE pthread)
# It is what gets profiled, and ASan may move its large frame off the stack.
target_compile_options(bench_spin PRIVATE -fno-sanitize=all)
target_link_options(bench_spin PRIVATE -fno-sanitize=all)
target_link_libraries(bench_replay PRIVATE prof_record)
target_link_libraries(bench_make_up PRIVATE prof_profile)
