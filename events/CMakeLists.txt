prof_dependency(pfm perfmon/pfmlib.h libpfm4-dev)
add_subdirectory(on_demand)
# libprof must not get this file.
set_source_files_properties(on_demand/pfm.c PROPERTIES HEADER_FILE_ONLY ON)
prof_folder(prof_base prof_pfm_on_demand)
target_include_directories(prof_events SYSTEM PRIVATE ${pfm_INCLUDE_DIR})
