prof_package(libunwind-generic libunwind-dev)
# It finds the callers of x86-64 code that has neither unwind tables nor frame pointers.
prof_dependency(Zydis Zydis/Disassembler.h "libzydis-dev, version 4 or later")
prof_folder(prof_symbols PkgConfig::libunwind-generic dependency::Zydis)
