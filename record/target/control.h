/* --control: commands that another program sends to a running recorder, in perf's protocol. */
#pragma once

#include "base/error.h"

enum control_command {
    CONTROL_NONE, /* none is waiting */
    CONTROL_ENABLE,
    CONTROL_DISABLE,
    CONTROL_STOP,
    CONTROL_PING,
    CONTROL_UNKNOWN,
};

struct control {
    int fd, ack_fd; /* -1 if absent */
    char word[32];  /* the last command, as it came */
};

/* `channels` is "fifo:PATH[,ACK_PATH]" or "fd:N[,ACK_N]". */
MUST_CHECK struct error *control_open(struct control *control, const char *channels);
void control_close(struct control *control);

/* Does not wait. */
enum control_command control_next(struct control *control);
void control_acknowledge(const struct control *control);
