/* With --rotate, takes each finished interval as a file in memory, in place of one on disk. It is
 * called on the thread that names them, and the descriptor is closed afterwards. */
#pragma once

struct interval_taker {
    void (*take)(void *context, int fd);
    void *context;
};
