/* no_ptrace COMMAND...: runs it with ptrace refused, as Yama or a container's filter does. */
#include <sys/syscall.h>

#undef SYS_perf_event_open
#define SYS_perf_event_open SYS_ptrace
#include "forbid.c" /* NOLINT(bugprone-suspicious-include) */
