/* Lists of CPU numbers, as sysfs and -C write them: "0-3,8". They come out sorted and distinct. */
#pragma once

#include "base/vec.h"

enum { MAX_CPUS = 8192 };

MUST_CHECK struct error *cpus_parse(const char *text, int_vec *cpus);
MUST_CHECK struct error *cpus_online(int_vec *cpus);
bool cpus_contain(const int_vec *cpus, int cpu);
