/* A table that is read at random spends most of its time on misses of the TLB, above all in a VM.
 */
#pragma once

#include <stddef.h>

/* Asks for huge pages behind an allocation, if it is large enough to gain by them. */
void pages_prefer_huge(void *start, size_t size);
