/* query FILE PATTERN...: a second front end, which is linked without cli/ and report/. It loads the
 * file once, makes a view for each pattern, and prints their weights and the number of warnings. */
#include "analysis/load.h"

#include <inttypes.h>

static struct error *run(const char *path, char **patterns)
{
    static const struct load_options options = {0};
    CLEANUP(warnings_deinit) struct warnings warnings = {0};
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load(&options, &path, 1, &warnings, &loaded));
    for (; *patterns; patterns++) {
        CLEANUP(view_deinit) struct view view = {0};
        struct view_options focused = {.filter.focus = {(const char **)patterns, 1},
                                       .warnings = &warnings};
        TRY(view_init(&view, &loaded.graph, &focused));
        printf("%" PRIu64 "\n", view.total.weight);
    }
    printf("%zu\n", warnings.all.len);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    struct error *error = run(argv[1], argv + 2);
    int status = error != NULL;
    error_destroy(error);
    return status;
}
