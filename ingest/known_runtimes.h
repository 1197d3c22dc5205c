/* The language runtimes that prof can read. */
#pragma once

#include "unwind/runtimes/runtime.h"

/* The one that the module's file holds, or NULL. The module remembers the answer. */
const struct runtime *runtime_of_module(struct unwind_module *module);
