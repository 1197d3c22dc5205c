#include "cli/source_options.h"

#include "analysis/annotate/annotate.h"

static struct error *parse_syntax(void *intel, const char *value)
{
    int choice;
    TRY(option_choice("att|intel", value, &choice));
    *(bool *)intel = choice;
    return NULL;
}

#define AT(member) offsetof(struct annotate_options, member)

const struct option_spec source_option_specs[] = {
    {0, "source-dir", "DIR", option_list, AT(source_directories),
     "look for source files here first"},
    {'M', "disassembler-style", "att|intel", parse_syntax, AT(intel_syntax),
     "the syntax of x86-64 instructions (att)"},
    {0},
};
