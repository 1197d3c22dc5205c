/* What the command and the recorder print while the browser has the terminal. It goes to a nameless
 * file, not a pipe: the command never waits for prof, and gets no SIGPIPE if prof dies. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

MUST_CHECK struct error *held_output_open(FILE **file);
/* In the recorder's process: points those of its standard streams that are terminals elsewhere. */
MUST_CHECK struct error *held_output_redirect(FILE *file);
/* Frees all but the last mebibyte. */
void held_output_trim(FILE *file);
/* Appends that last part, after a line on how much came before it. */
MUST_CHECK struct error *held_output_read(FILE *file, struct buffer *out);
