#include "analysis/load.h"

#include "analysis/input.h"
#include "analysis/open_counts.h"
#include "analysis/pattern.h"
#include "analysis/pools/held_samples.h"
#include "analysis/pools/joining.h"
#include "analysis/unsampled.h"
#include "analysis/weigh.h"
#include "base/text.h"
#include "profile/merge.h"

#include <fnmatch.h>
#include <sys/stat.h>

static struct error *check_times(const struct profile *profile)
{
    vec_for_each (source, &profile->sources) {
        if (!source->end)
            return error_new(
                ERROR_FAILED,
                "--time needs samples that have times, and folded text "
                "and pprof files have none\nLeave it out, or read the recording itself.");
    }
    return NULL;
}

static void check_folder(const char *option, const char *path, struct warnings *warnings)
{
    struct stat status;
    if (path && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
        warn_of(warnings, WARNING_OPTION, "%s %s is not a folder, so nothing will be found there",
                option, path);
}

/* A recording is known by its start on its host, so a copy counts too; folded text by its file. */
static struct error *check_repeats(const struct profile *profile, const char *const *paths,
                                   size_t count, struct warnings *warnings)
{
    CLEANUP(id_map_deinit) struct id_map first_with = {0};
    for (size_t i = 0; i < MIN(count, profile->sources.len); i++) {
        const struct source *source = &profile->sources.at[i];
        struct stat status = {0};
        if (!source->start && stat(paths[i], &status) != 0)
            continue;
        uint64_t key = source->start
                           ? hash_mix(source->start, pair_key(source->host, source->command))
                           : hash_mix(status.st_dev, status.st_ino);
        uint32_t first = id_map_get(&first_with, key);
        if (first == NO_ID)
            TRY(id_map_put(&first_with, key, (uint32_t)i));
        else
            warn_of(warnings, WARNING_BAD_FILE,
                    "%s and %s are the same recording, so its samples and counts are added twice",
                    paths[first], paths[i]);
    }
    return NULL;
}

/* A long wait is written in pieces, and the last of them only when the recording ends. */
static struct error *doubt_open_waits(struct profile *profile)
{
    vec_for_each (event, &profile->events) {
        if (!(event->flags & EVENT_WAITS) || profile_finished(profile))
            continue;
        event->flags &= ~(uint32_t)EVENT_TIMED;
        TRY(warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                         "the recording is unfinished, so waits that were still "
                         "open at its end are too short, and their shares too low"));
    }
    return NULL;
}

struct reading_job {
    const char *symfs;
    struct profile *profile;
    struct sample_sink sink;
    struct warnings *warnings;
};

static struct error *read_one(void *context, const char *path)
{
    struct reading_job *job = context;
    return input_read(path, job->symfs, job->profile, &job->sink, job->warnings);
}

static struct weigh_request weigh_request_of(const struct load_options *options)
{
    struct weigh_request request = {
        .wanted = options->weighting, .all = options->all_weightings, .event = options->view.event};
    weigh_request_settle(&request);
    return request;
}

/* The length of a rotated file's name without its time, as in "web.20270102T141451.016448Z"; or 0.
 */
static size_t rotated_stem(const char *name)
{
    const size_t stamp = strlen(".20270102T141451.016448Z");
    return fnmatch("?*.????????T??????.??????Z", name, 0) == 0 ? strlen(name) - stamp : 0;
}

static int compare_base_names(const void *left, const void *right)
{
    return strcmp(base_name(*(const char *const *)left), base_name(*(const char *const *)right));
}

/* The parts of one run are read as they were written, however they were listed. */
static struct error *put_in_order(const char *const *paths, size_t count, string_vec *ordered)
{
    const size_t stem = count ? rotated_stem(base_name(paths[0])) : 0;
    bool is_one_run = stem;
    for (size_t i = 0; i < count; i++) {
        is_one_run &= rotated_stem(base_name(paths[i])) == stem &&
                      strncmp(base_name(paths[i]), base_name(paths[0]), stem) == 0;
        TRY(vec_push(ordered, paths[i]));
    }
    if (is_one_run)
        vec_sort(ordered, compare_base_names);
    return NULL;
}

static struct error *read_all(const struct load_options *options, const char *const *paths,
                              size_t count, struct warnings *warnings, struct held_samples *held,
                              struct loaded *loaded)
{
    TRY(profile_init(&loaded->profile));
    const struct weigh_request request = weigh_request_of(options);
    bool weighs = request.wanted || request.all;
    loaded->store = (struct sample_store){.profile = &loaded->profile,
                                          .next = aggregate_sink(&loaded->aggregate),
                                          .thinned = !weighs,
                                          .most = request.wanted ? 0 : options->most_samples / 2};
    loaded->aggregate =
        (struct aggregate){.batched = true,
                           .by_cpu = options->by_cpu,
                           .keep_samples = options->keep_samples,
                           .keep_activity = request.wanted == WEIGHTING_ELAPSED || request.all,
                           .thinning.most = options->most_samples,
                           .filter = &options->view.filter,
                           .profile = &loaded->profile};
    struct reading_job job = {.symfs = options->symbols.symfs,
                              .profile = &loaded->profile,
                              .sink = weighs || options->thinned_store
                                          ? sample_store_sink(&loaded->store)
                                          : loaded->store.next,
                              .warnings = warnings};
    *held =
        (struct held_samples){.profile = &loaded->profile,
                              .next = job.sink,
                              .keeps_order = weighs || aggregate_knows_times(&loaded->aggregate)};
    job.sink = options->own_stacks ? job.sink : held_samples_sink(held);
    TRY(merge_files(&loaded->profile, paths, count, request.event, read_one, &job));
    TRY(check_repeats(&loaded->profile, paths, count, warnings));
    TRY(doubt_open_waits(&loaded->profile));
    return options->view.filter.time.text ? check_times(&loaded->profile) : NULL;
}

/* What the recorder has said of missing names is in the header already, and is not said again. */
static struct error *name_locations(const struct load_options *options, struct profile *profile,
                                    struct warnings *warnings)
{
    CLEANUP(warnings_deinit) struct warnings known = {0};
    TRY(warnings_copy(&known, &profile->warnings, SCOPE_USER));
    known.parent = warnings;
    struct symbolize_options symbols = options->symbols;
    symbols.depth = options->naming.no_inline && !options->lines ? DEBUG_NONE : DEBUG_ALL;
    symbols.use_cache = symbols.depth == DEBUG_ALL;
    return symbolize(profile, &symbols, &known);
}

static struct error *join_workers(struct held_samples *held, struct loaded *loaded)
{
    struct joined_samples joined = {0};
    if (held->samples.len) {
        TRY(pool_roles_update(&held->roles, &loaded->profile));
        TRY(pools_join(&loaded->profile, &held->roles, &held->samples, &joined));
    }
    TRY(held_samples_release(held));
    return pools_warn_of_joining(&loaded->profile, &joined);
}

static struct error *read_and_name(const struct load_options *options, const string_vec *paths,
                                   struct warnings *warnings, struct loaded *loaded)
{
    CLEANUP(held_samples_deinit) struct held_samples held = {0};
    TRY(read_all(options, paths->at, paths->len, warnings, &held, loaded));
    if (!options->is_named)
        TRY(name_locations(options, &loaded->profile, warnings));
    TRY(join_workers(&held, loaded));
    /* A thinned store serves only a hint, which is not worth opening any program's files for. */
    if (loaded->profile.threads.len > 1 && loaded->store.samples.len &&
        (!loaded->store.thinned || held.roles.has_pool))
        TRY(spinning_find(&loaded->profile, &loaded->store.samples, &options->symbols,
                          &loaded->store.spinning));
    return aggregate_flush(&loaded->aggregate);
}

/* [unsampled], and the weightings' events. */
static struct error *add_derived(const struct weigh_request *request, struct loaded *loaded)
{
    struct profile *profile = &loaded->profile;
    const size_t measured = profile->counts.len;
    TRY(open_counts_estimate(profile, &loaded->aggregate));
    TRY(unsampled_add(profile, &loaded->aggregate,
                      loaded->store.thinned ? NULL : &loaded->store.in_kernel));
    memset(loaded->weightings.events, FILL_NO_ID, sizeof(loaded->weightings.events));
    if (request->wanted || request->all)
        TRY(weigh(request, profile, &loaded->store, &loaded->aggregate, &loaded->weightings));
    profile->counts.len = measured;
    return NULL;
}

static struct error *make_graph(const struct load_options *options, struct loaded *loaded)
{
    struct call_graph *graph = &loaded->graph;
    struct naming_options naming = options->naming;
    TRY(call_graph_init(graph, &loaded->profile, &loaded->aggregate, &naming));
    if (options->keeps_style)
        return NULL;
    const struct filter *filter = &options->view.filter;
    const string_vec *lists[] = {&filter->focus, &filter->ignore, options->parents};
    bool splits = false;
    for (size_t i = 0; i < ARRAY_SIZE(lists) && lists[i]; i++) {
        vec_for_each (pattern, lists[i])
            TRY(pattern_splits_routine(graph, *pattern, &splits));
    }
    if (options->symbol)
        TRY(pattern_splits_routine(graph, options->symbol, &splits));
    if (!splits)
        return NULL;
    call_graph_deinit(graph);
    naming.style = NAME_FULL;
    return call_graph_init(graph, &loaded->profile, &loaded->aggregate, &naming);
}

struct error *load(const struct load_options *options, const char *const *paths, size_t count,
                   struct warnings *warnings, struct loaded *loaded)
{
    check_folder("--symfs", options->symbols.symfs, warnings);
    vec_for_each (folder, &options->symbols.debug_directories)
        check_folder("--debug-dir", *folder, warnings);
    AUTO_VEC string_vec ordered = {0};
    TRY(put_in_order(paths, count, &ordered));
    TRY(read_and_name(options, &ordered, warnings, loaded));
    const struct weigh_request request = weigh_request_of(options);
    TRY(add_derived(&request, loaded));
    TRY(make_graph(options, loaded));
    struct view_options shown = options->view;
    const bool has_patterns = shown.filter.focus.len || shown.filter.ignore.len;
    shown.warnings = options->is_old_side && has_patterns ? NULL : warnings;
    shown.event = request.wanted ? weighting_event_name(request.wanted) : request.event;
    TRY(view_init(&loaded->view, &loaded->graph, &shown));
    if (loaded->view.unfiltered.samples && cost_is_empty(&loaded->view.total))
        warn_of(shown.warnings, WARNING_OPTION,
                "the filters keep none of the %s samples; `prof report -s comm,pid,tid,cpu,dso` "
                "shows what there is",
                text_count(loaded->view.unfiltered.samples).text);
    return NULL;
}

void loaded_deinit(struct loaded *loaded)
{
    view_deinit(&loaded->view);
    weightings_deinit(&loaded->weightings);
    sample_store_deinit(&loaded->store);
    call_graph_deinit(&loaded->graph);
    aggregate_deinit(&loaded->aggregate);
    profile_deinit(&loaded->profile);
}
