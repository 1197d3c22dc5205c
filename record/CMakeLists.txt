prof_folder(prof_ingest)

# Checks the unwinder at every instruction of a program. The guest's build has it on request.
add_executable(stepper ${PROJECT_SOURCE_DIR}/tests/tools/stepper.c)
target_link_libraries(stepper PRIVATE prof_record)
if(NOT BUILD_TESTING)
  set_target_properties(stepper PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
