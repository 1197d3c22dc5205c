libprof(3)

# NAME

libprof - event counters from inside a program

# SYNOPSIS

```
#include <prof.h>

cc program.c $(pkg-config --cflags --libs prof)
```

With CMake, use *find_package(prof)* and link *prof::prof* or *prof::static*.

# DESCRIPTION

A *prof_counter* counts events, named as in *prof*(1), in one of five scopes:
the calling thread, a set of threads, a thread and all that it starts, some CPUs,
or some running processes. It is read into a *prof_result*, which has a value for
each event in each row, and in the row *PROF_COMBINED*. Every value is exact,
estimated or unavailable.

Events that fit the hardware are counted as one group, so their ratios hold.
Otherwise the groups take turns, and their values are estimated. Events in braces
are never parted.

A call that can fail returns NULL for success, or a *prof_error* that the caller
frees. The library never exits, installs a signal handler or starts a thread, and
it writes only to a stream that it is given. No call is async-signal-safe or safe
to cancel. The child of a fork may close the counters that it inherited, and
nothing else. Descriptors are closed on exec.

# CALLS

@list@
# JSON

*scope*
	"thread", "slots", "inherited", "cpus" or "processes".

*rows*
	An array. Each row has its *tid*, *cpu* or *pid*, and *counts* and *metrics*.

*combined*
	The *counts* and *metrics* of all rows together.

*counts*
	For each event as it was written: *value* (null if unavailable), *status*, a
	*reason* unless it is exact, and *scope* "user" if it had to be narrowed.

*metrics*
	*value* and *status* for each of *ipc*, *cache_miss_rate*,
	*branch_miss_rate*, *l1d_miss_rate*, *llc_miss_rate* and *dtlb_miss_rate*
	whose events were named.

# EXAMPLE

```
prof_counter *counter = NULL;
prof_result *result = NULL;
prof_error *error = prof_open_thread(&counter, "instructions:u");
if (!error) error = prof_result_new(&result, counter);
if (!error) error = prof_start(counter);
work();
if (!error) error = prof_stop(counter);
if (!error) error = prof_read(counter, result);
if (!error) error = prof_result_print(result, PROF_TABLE, stdout);
if (error) fprintf(stderr, "%s\\n", prof_error_message(error));
prof_error_free(error);
prof_result_free(result);
prof_close(counter);
```

# SEE ALSO

*prof*(1), *perf_event_open*(2)
