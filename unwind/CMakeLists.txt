prof_dependency(unwind-generic libunwind.h libunwind-dev)
prof_folder(prof_symbols dependency::unwind-generic)

# It finds the callers of x86-64 code that has neither unwind tables nor frame pointers.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  prof_dependency(Zydis Zydis/Zydis.h libzydis-dev OPTIONAL)
  if(TARGET dependency::Zydis)
    target_link_libraries(prof_unwind PUBLIC dependency::Zydis)
    target_compile_definitions(prof_unwind PRIVATE HAVE_ZYDIS)
  endif()
endif()
