#include "report/terminal/event_choice.h"

/* In the recording as it was first loaded, which has no weightings. */
static uint32_t present_event(const struct scene *scene)
{
    const char *name = scene->place.question.event;
    return name ? profile_choose_event(&scene->loaded->profile, name, EVENT_SAMPLED)
                : scene->loaded->view.event;
}

static struct error *choose(struct scene *scene, uint32_t event, enum weighting weighting)
{
    const struct profile *profile = &scene->loaded->profile;
    TRY(scene_remember(scene));
    scene->place.question.weighting = weighting;
    scene->place.positions[PANE_FUNCTIONS] = (struct position){0}; /* the ranking is another */
    const char *name = profile_string(profile, profile->events.at[event].name);
    if (weighting == WEIGHTING_ELAPSED)
        scene_say(scene, "Shares of elapsed time: threads that run together divide each moment.");
    else if (weighting == WEIGHTING_CRITICAL_PATH)
        scene_say(scene, "Shares of the chain of work and waits that decided when the run ended.");
    else
        scene_say(scene, "Shares of %s.", name);
    return scene_keep(scene, event == scene->loaded->view.event ? NULL : name,
                      &scene->place.question.event);
}

struct error *choose_next_event(struct scene *scene)
{
    const struct profile *profile = &scene->loaded->profile;
    uint32_t present = present_event(scene), count = (uint32_t)profile->events.len;
    for (uint32_t step = 1; present != NO_ID && step < count; step++) {
        if (profile->events.at[(present + step) % count].flags & EVENT_SAMPLED)
            return choose(scene, (present + step) % count, WEIGHTING_NONE);
    }
    scene_say(scene, "No other event was sampled; w weighs this one by elapsed time.");
    return NULL;
}

static uint32_t event_to_weigh(const struct scene *scene)
{
    const struct profile *profile = &scene->loaded->profile;
    uint32_t event = present_event(scene);
    bool of_waits = event != NO_ID && (profile->events.at[event].flags & EVENT_WAITS);
    return of_waits ? profile_choose_event(profile, NULL, EVENT_SAMPLED) : event;
}

struct error *choose_next_weighting(struct scene *scene)
{
    const struct profile *profile = &scene->loaded->profile;
    uint32_t event = event_to_weigh(scene);
    enum weighting present = scene->place.question.weighting;
    for (enum weighting next = present + 1; next < WEIGHTINGS; next++) {
        struct error *lack = weighting_check(next, profile, event);
        if (!lack)
            return choose(scene, event, next);
        if (!present)
            return lack;
        error_destroy(lack);
    }
    return choose(scene, event, WEIGHTING_NONE);
}

/* Whatever fails here is said when the user asks for that weighting. */
void prepare_next_weighting(struct scene *scene)
{
    enum weighting next = scene->asked.weighting + 1;
    uint32_t event = present_event(scene);
    if (!scene->view || next == WEIGHTINGS || event != event_to_weigh(scene))
        return;
    struct error *lack = weighting_check(next, &scene->loaded->profile, event);
    error_destroy(lack ? lack : scene_weigh(scene, next));
}
