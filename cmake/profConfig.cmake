# find_package(prof) gives prof::prof, the shared library, and prof::static.
if(NOT TARGET prof::pfm)
  # Only prof::static needs it. The soname serves where libpfm4's development files are missing.
  find_library(prof_PFM_LIBRARY NAMES pfm libpfm.so.4)
  mark_as_advanced(prof_PFM_LIBRARY)
  add_library(prof::pfm INTERFACE IMPORTED)
  if(prof_PFM_LIBRARY)
    set_target_properties(prof::pfm PROPERTIES INTERFACE_LINK_LIBRARIES "${prof_PFM_LIBRARY}")
  else()
    set_target_properties(prof::pfm PROPERTIES INTERFACE_LINK_LIBRARIES -lpfm)
  endif()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/profTargets.cmake")
