prof(1)

# NAME

prof - a sampling profiler with exact counts and whole stacks

# SYNOPSIS

*prof* _COMMAND_ [OPTIONS]++
*prof* *--help* | *--version*

# DESCRIPTION

*prof* records where a program spends its time, in all its threads and child
processes, and counts each thread's events. It needs no frame pointers, no root
and no hardware counters. Where a count is not exact or a stack is not whole, it
says so.

Results go to standard output; notes, progress and errors go to standard error.

# COMMANDS

@list@
# EVENTS

*-e* takes a list of names with commas between them, in any letter case.

*cycles*, *instructions*, *task-clock*, *page-faults*, *L1-dcache-load-misses*
	Generic events.

*cycles:u*
	Only in user space; *:k* is only in the kernel.

*r1a8*, *cpu/event=0xc0/*, *skl::UOPS_ISSUED:ANY*
	The CPU's own events: by number, through sysfs, or by libpfm4's name.

*mem:*_ADDRESS_[/_LENGTH_][:rwx]
	Accesses to an address.

*calls:*_FUNCTION_[@_FILE_]
	The calls of a function in the program or its libraries. Beside *prof report*
	*--parent* _FUNCTION_, it gives the cost of one call.

*sched:sched_switch*
	A tracepoint.

*{cycles,instructions}*
	A group, whose events are always counted at the same time.

# DEBUG FILES

For _/usr/bin/app_, whose *.gnu_debuglink* says _app.debug_ (which is also the
default), *prof* looks in this order. The build id must match, or the link's
checksum if there is none.

. _/usr/bin/app.debug_ and _/usr/bin/.debug/app.debug_.
. In each *--debug-dir*, then in _/usr/lib/debug_: _.build-id/ab/cdef.debug_,
  _usr/bin/app.debug_ and _app.debug_.
. An unstripped _app_ in each *--debug-dir*.
. The servers in *DEBUGINFOD_URLS*, through _libdebuginfod.so.1_. The recorder
  never uses the network.
. The program's *.gnu_debugdata* and *.dynsym*, and the function table of Go 1.18
  and later, which gives names and whole stacks but no lines.

*--symfs* _DIR_ goes before the program's path, and _DIR/usr/lib/debug_ is
searched too. _app.dwp_ lies beside the program or in a debug folder. For a
process in a container, the recorder also looks at the first two places inside it.

A C++ name whose text would pass 64 KiB plus 16 times its mangled length is shown
without template arguments.

# EXPORTS

*folded*
	A line for each distinct stack, root first, then the sum of its samples'
	periods. Inlined functions are frames. A ; in a name becomes \\x3b.

*pprof*
	The sample types are *samples* and the event: *cpu* in nanoseconds for a
	clock, and otherwise its name as an identifier. Locations have the address in
	the object's file, lines and inline frames; functions have their first line;
	mappings have a path and a build id. The text labels are *thread*, *host* and
	those of *--label*, and the number labels *pid* and *tid*. The comments hold
	the header of *prof report*.

*speedscope*
	A profile for each thread, heaviest first, after one of all threads. Samples
	are in time order along the event's weight, so sleep takes no room.

*rows*
	A JSON object for each sample: *time* in nanoseconds since the Unix epoch,
	*host*, *labels*, *pid*, *tid*, *thread*, *event*, *weight*, and *stack*, from
	the root.

*prof script*
	As *perf script*: thread name, TID, CPU, time, period and event, then the
	frames from the leaf. An address is the one in the object's file, and a name
	has no offset.

*prof script -D*
	Each line is led by its kind. *SOURCE:*, *LABEL:*, *EVENT:*, *OBJECT:* and
	*THREAD:* say what was recorded. *PERF_RECORD_SAMPLE:* is a sample.
	*PERF_RECORD_READ:* _PID TID EVENT VALUE_ is a thread's count, and ends in
	(estimated), (incomplete) or (unavailable) unless it is exact. *TOTAL:*,
	*REMAINDER:* and *CPU_COUNT:* are the kernel's sum, what no thread accounts
	for, and one CPU's count. *LOSS:* and *REMARK:* say what is missing.

# EXIT STATUS

0 for success, 1 for a failure, and 2 for wrong usage. A command that runs a
program returns that program's status, or 128+_N_ if signal _N_ ended it
(after Ctrl-C, prof dies of SIGINT too, so that a shell's loop ends); 127 if
the program is not found, 126 if it cannot be run, and 125 if *prof* fails.

# ENVIRONMENT

*NO_COLOR*
	Turns colour off on a terminal.

# FILES

_prof.data_
	The recording, unless *-o* or *-i* names another. The one before it is kept
	as _prof.data.old_.

_~/.cache/prof_
	Names that are slow to find, up to 128 MiB; safe to delete. It follows
	*XDG_CACHE_HOME*.

_.prof-\*_
	A recording whose command has not started yet. The next recording to that
	path removes one that a kill left.

# EXAMPLE

```
prof record ./program
prof report
prof report --parent parse_request
prof flamegraph
prof stat --vs './old input' -- ./new input
```

# SEE ALSO

*libprof*(3), *perf_event_open*(2), and the longer manual in _share/doc/prof_
under the prefix of the installation.
