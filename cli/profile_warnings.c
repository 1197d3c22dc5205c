#include "cli/profile_warnings.h"

#include "base/text.h"
#include "cli/messages.h"

void print_warnings(const struct profile *profile)
{
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        if (profile->losses[kind])
            print_message("%s %s", text_count(profile->losses[kind]).text, loss_kind_name(kind));
    }
    vec_for_each (warning, &profile->warnings.all)
        print_message("%s", warning->text);
}
