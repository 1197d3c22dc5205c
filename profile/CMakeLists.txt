prof_dependency(zstd zstd.h libzstd-dev)
prof_dependency(z zlib.h zlib1g-dev)
prof_folder(prof_base prof_analysis dependency::zstd dependency::z)
set_target_properties(prof_profile PROPERTIES LINK_INTERFACE_MULTIPLICITY 4)
