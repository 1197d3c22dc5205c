prof_dependency(dw elfutils/libdw.h libdw-dev)
prof_dependency(elf gelf.h libelf-dev)
prof_dependency(iberty libiberty/demangle.h libiberty-dev)
prof_folder(prof_profile dependency::dw dependency::elf dependency::iberty)
