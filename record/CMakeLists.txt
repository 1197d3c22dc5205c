prof_dependency(unwind-generic libunwind.h libunwind-dev)
prof_folder(prof_counters prof_symbols dependency::unwind-generic)

# It finds the callers of x86-64 code that has neither unwind tables nor frame pointers.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  prof_dependency(Zydis Zydis/Zydis.h libzydis-dev OPTIONAL)
  if(TARGET dependency::Zydis)
    target_link_libraries(prof_record PUBLIC dependency::Zydis)
    target_compile_definitions(prof_record PRIVATE HAVE_ZYDIS)
  endif()
endif()

# Checks the unwinder at every instruction of a program. The guest's build has it on request.
add_executable(stepper ${PROJECT_SOURCE_DIR}/tests/tools/stepper.c)
target_link_libraries(stepper PRIVATE prof_record)
if(NOT BUILD_TESTING)
  set_target_properties(stepper PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
