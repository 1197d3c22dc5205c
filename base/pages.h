/* A large array spends much of its time on page faults as it is filled, and on misses of the TLB if
 * it is read at random, above all in a VM. */
#pragma once

#include <stddef.h>

/* Asks for huge pages behind an allocation, if it is large enough to gain by them. */
void pages_prefer_huge(void *start, size_t size);
