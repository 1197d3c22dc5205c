prof_package(libunwind-generic libunwind-dev)
# It finds the callers of x86-64 code that has neither unwind tables nor frame pointers.
prof_dependency(Zydis Zydis/Disassembler.h "libzydis-dev, version 4 or later")
prof_folder(prof_symbols PkgConfig::libunwind-generic dependency::Zydis)

# Checks the unwinder at every instruction of a program. The guest's build has it on request.
add_executable(stepper ${PROJECT_SOURCE_DIR}/tests/tools/stepper.c)
target_link_libraries(stepper PRIVATE prof_unwind)
if(NOT BUILD_TESTING)
  set_target_properties(stepper PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
