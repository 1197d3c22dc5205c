/* Builds a source file into the program, as `const char name[]` with a closing NUL. The path starts
 * at the top of the project. */
#pragma once

#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char name[] __attribute__((visibility("hidden")))
