/* The pipeline's host while recording: this machine, and the processes that live on it. */
#pragma once

#include "ingest/host.h"
#include "record/live/live_reads.h"

/* Zeroed, it is ready. */
struct live_host {

    struct live_reads reads;
    struct kernel_layout kernel;
    uint64_t kernel_listed; /* when, on the monotonic clock */
};

struct host live_host_interface(struct live_host *live);
void live_host_deinit(struct live_host *live);
