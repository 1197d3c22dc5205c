#include "analysis/unnamed.h"

#include "symbols/packages/debian_package.h"

static void add_remedy(const char *path, struct buffer *out)
{
    AUTO_BUFFER struct buffer package = {0};
    bool is_the_systems = (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/")) ||
                          starts_with(path, "/lib") || starts_with(path, "/bin/") ||
                          starts_with(path, "/sbin/");
    if (!is_the_systems)
        buffer_add_text(out, "give its debug file with --debug-dir, or do not strip it.");
    else if (debian_package_of(path, &package))
        buffer_printf(out, "install %s-%s, or set DEBUGINFOD_URLS.", buffer_text(&package),
                      strcmp(buffer_text(&package), "libc6") == 0 ? "dbg" : "dbgsym");
    else
        buffer_add_text(out, "install its debug package, or set DEBUGINFOD_URLS.");
}

struct error *unnamed_describe(const struct view *view, struct buffer *out)
{
    enum { LEAST_SHARE = 5 };
    const struct profile *profile = view->profile;
    AUTO_VEC id_vec object_of = {0}; /* by routine; NO_ID for one with a name */
    bool any = false;
    TRY(vec_extend(&object_of, view->graph->routines.len, FILL_NO_ID));
    for (size_t id = 0; id < profile->functions.len; id++) {
        const struct function *function = &profile->functions.at[id];
        if ((function->flags & FUNCTION_NAMELESS) &&
            profile->objects.at[function->object].kind == OBJECT_ELF) {
            object_of.at[view->graph->routine_of_function.at[id]] = function->object;
            any = true;
        }
    }
    if (!any)
        return NULL;
    AUTO_VEC u64_vec weights = {0};
    uint64_t all = 0;
    uint32_t worst = 0;
    TRY(vec_extend(&weights, profile->objects.len, 0));
    vec_for_each (entry, &view->entries) {
        uint32_t object = object_of.at[view->graph->calls.at[entry->call].routine];
        if (object == NO_ID)
            continue;
        all += entry->cost.weight;
        weights.at[object] += entry->cost.weight;
        worst = weights.at[object] > weights.at[worst] ? object : worst;
    }
    if (share_of(all, view->total.weight) < LEAST_SHARE)
        return NULL;
    buffer_printf(out, "%.0f%% has no names, %sin %s: ", share_of(all, view->total.weight),
                  weights.at[worst] == all      ? ""
                  : weights.at[worst] > all / 2 ? "mostly "
                                                : "as ",
                  profile_object_name(profile, worst));
    add_remedy(profile_string(profile, profile->objects.at[worst].path), out);
    return buffer_check(out);
}
