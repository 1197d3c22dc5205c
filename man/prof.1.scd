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

# EXIT STATUS

0 for success, 1 for a failure, and 2 for wrong usage. A command that runs a
program returns that program's status, or 128+_N_ if signal _N_ ended it; 127 if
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
