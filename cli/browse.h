/* Opens the browser on recordings, for `prof view` and `prof report --tui`. */
#pragma once

#include "cli/input_options.h"
#include "report/terminal/browser.h"

/* `first` is as browser_options has it, but for the time, which is taken from the filter. */
MUST_CHECK struct error *browse(struct input_options *input,
                                const struct annotate_options *annotate, const string_vec *parents,
                                struct place first);
