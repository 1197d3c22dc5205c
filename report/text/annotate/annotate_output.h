/* `prof annotate` as text and as JSON. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "report/text/table.h"

MUST_CHECK struct error *annotation_text(const struct annotation *annotation,
                                         const struct screen *screen);
void annotation_json(const struct annotation *annotation, FILE *out);
