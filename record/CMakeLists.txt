prof_dependency(unwind-generic libunwind.h libunwind-dev)
prof_folder(prof_counters prof_symbols dependency::unwind-generic)
