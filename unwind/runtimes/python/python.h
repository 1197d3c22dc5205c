/* CPython: its frames are read while the thread is held, and take the place of the eval calls. */
#pragma once

#include "unwind/runtimes/runtime.h"

extern const struct runtime python_runtime;
