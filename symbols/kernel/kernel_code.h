/* The running kernel's instructions, from /proc/kcore, which only root may read. They are the ones
 * that ran, with all that the kernel has patched since it booted. */
#pragma once

#include "symbols/kernel/kallsyms.h"

struct kernel_code;

/* The stamps are those of a kernel object. The error says why its code cannot be had. */
MUST_CHECK struct error *kernel_code_open(const char *root, uint64_t boot_stamp,
                                          uint64_t load_stamp, struct kernel_code **code);
void kernel_code_destroy(struct kernel_code *code);

unsigned kernel_code_machine(const struct kernel_code *code);
/* The name and the bounds of the function around an address; or NULL. */
const char *kernel_code_function(const struct kernel_code *code, uint64_t address, uint64_t *start,
                                 uint64_t *end);
/* They last until the next call. NULL if they cannot be read. */
const uint8_t *kernel_code_bytes(struct kernel_code *code, uint64_t address, size_t size);
