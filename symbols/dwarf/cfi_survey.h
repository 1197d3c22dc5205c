/* One look over a file, for the code that its unwind tables do not describe well. */
#pragma once

#include "symbols/elf/elf_file.h"

/* Code whose tables are missing or mislead, known by its section or its name. */
struct special_range {
    enum {
        CFI_PLT,
        CFI_GO_ROOT,
        CFI_GO_SWITCH,    /* it moves to another stack */
        CFI_GO_INTERRUPT, /* a signal handler makes it look called */
    } kind;
    uint64_t start, size;
};

struct cfi_survey {
    bool go, glibc; /* which runtime the file has */
    size_t count;
    struct special_range ranges[32];
};

void cfi_survey(const struct elf_file *file, struct cfi_survey *survey);
/* NULL if there is none. */
const struct special_range *special_range_at(const struct cfi_survey *survey, uint64_t address);
