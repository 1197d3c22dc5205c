/* JavaScript in node. frames.h walks V8's frames, and code_cache.h proves whose they are. */
#pragma once

#include "unwind/runtimes/runtime.h"

extern const struct runtime v8_runtime;
