/* Where the kernel is not sampled, a thread in a system call is missing from the count of those
 * that run, and the others' samples get its part of the elapsed time. Beside a busy thread, it
 * would get none at all. The counts say how much such time each thread has, and roughly when. So in
 * each block where threads overlap, this takes from the samples what is the kernel's, and leaves it
 * vacant. */
#pragma once

#include "analysis/weighting/concurrency.h"
#include "analysis/weighting/vacancies.h"

/* `parts` are those of the weighing's samples. It also sets `in_kernel` and `beside_others`. */
MUST_CHECK struct error *hidden_threads_make_room(struct division *division, float *parts);
