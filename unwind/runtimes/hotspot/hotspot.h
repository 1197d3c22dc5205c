/* HotSpot, the JVM of OpenJDK. From the bottom up:
 *
 *   vm_structs    the layout of its structures
 *   history       whether what is read now was there at the sample
 *   methods       a method's name, file and lines
 *   scopes        the inlined methods at each safepoint of compiled code
 *   scan          the way to the caller from any other instruction
 *   code_cache    the piece of generated code at an address
 *   sites         the frames and the rule of an instruction, worked out once
 *   java_frames   one step of a walk */
#pragma once

#include "unwind/runtimes/hotspot/vm_structs.h"
#include "unwind/runtimes/runtime.h"

extern const struct runtime hotspot_runtime;

/* Its `create`, for a JVM whose symbols are found in another way than in its file. */
MUST_CHECK struct error *hotspot_create(const struct runtime_process *process,
                                        struct vm_symbols symbols, void **state);
