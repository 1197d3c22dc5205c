/* One step through a frame of the JVM's generated code.
 *
 * A thread's stack alternates between native frames, which have unwind tables, and these:
 *
 *   compiled      has a fixed size, and ends with the caller's fp and the return address
 *   interpreted   hangs on fp, and holds its method, its bytecode and its caller's sp
 *   stub          either; native code enters Java through the call stub, which hangs on fp
 *
 * All of that is in the sample's copy of the stack, so nothing is read while the thread is held. */
#pragma once

#include "unwind/runtimes/hotspot/sites.h"

/* step->ip is in the code cache. The step is taken or ended, never declined. */
MUST_CHECK struct error *step_java_frame(struct metadata *metadata,
                                         const struct runtime_sample *sample, struct step *step);
