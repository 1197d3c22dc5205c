#include "record/sources/off_cpu/look_timer.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

struct error *look_timer_set(struct look_timer *timer, const struct rings *rings, uint64_t pause)
{
    if (timer->fd < 0) {
        struct epoll_event ready = {.events = EPOLLIN | EPOLLET};
        timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        if (timer->fd < 0 || epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, timer->fd, &ready) != 0)
            return error_errno(errno, "cannot make a timer for --off-cpu");
    }
    struct itimerspec once = {
        .it_value = {.tv_sec = (time_t)(pause / NS_PER_S), .tv_nsec = (long)(pause % NS_PER_S)}};
    timerfd_settime(timer->fd, 0, &once, NULL);
    return NULL;
}
