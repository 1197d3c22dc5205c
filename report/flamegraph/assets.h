/* The files of report/flamegraph/web/, which are built into the program. */
#pragma once

#include "base/util.h"

/* With `viewer`, these add what only the HTML file needs. */
void assets_put_style(bool viewer, FILE *out);
void assets_put_script(bool viewer, FILE *out);
