#include "cli/caveats.h"

#include "base/text.h"
#include "cli/messages.h"

void say_caveats(const struct profile *profile)
{
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        if (profile->losses[kind])
            say("%s %s", text_count(profile->losses[kind]).text, loss_kind_name(kind));
    }
    vec_for_each (remark, &profile->remarks)
        say("%s", profile_string(profile, *remark));
}
