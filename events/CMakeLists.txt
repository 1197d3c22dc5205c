prof_dependency(pfm perfmon/pfmlib.h libpfm4-dev)
prof_folder(prof_base dependency::pfm)
