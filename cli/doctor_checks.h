/* What this machine lets the present user measure, found by trying, and what would lift each block.
 */
#pragma once

#include "base/vec.h"

enum verdict { VERDICT_OK, VERDICT_LIMITED, VERDICT_BLOCKED };

struct finding {
    const char *topic;
    enum verdict verdict;
    char *text;
    char *remedy; /* NULL if nothing needs doing, or nothing can be done */
};

typedef VEC(struct finding) finding_vec;

/* The first finding says whether events can be opened at all; if not, few others follow. */
MUST_CHECK struct error *doctor_check_all(finding_vec *findings);
void findings_deinit(finding_vec *findings);
