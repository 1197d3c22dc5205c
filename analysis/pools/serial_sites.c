#include "analysis/pools/serial_sites.h"

/* Ways to catch a caller and a worker in one region: their samples nearly coincide, or the caller's
 * lie close on both sides of the worker's. On one CPU neither can be, and they take turns. */
enum { AT_ONCE, BETWEEN, IN_TURNS, WAYS };
enum { MOMENTS_IN_PERIOD = 16, FEWER = 8 };

#define LONGEST_TURN (50 * NS_PER_MS)

struct meetings {
    double chances[WAYS], met[WAYS];
};

struct tally {
    struct id_map at;
    VEC(struct meetings) all;
};

static void tally_deinit(struct tally *tally)
{
    id_map_deinit(&tally->at);
    vec_free(&tally->all);
}

/* Adds to the site, and to its body as a whole. */
static struct error *tally_add(struct tally *tally, const struct sighting *sighting, int way,
                               bool met)
{
    const uint64_t keys[] = {hash_mix(sighting->body, sighting->site), sighting->body};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        struct meetings *meetings;
        TRY(id_map_item(&tally->at, &tally->all, keys[i], &meetings, (struct meetings){0}));
        (met ? meetings->met : meetings->chances)[way]++;
    }
    return NULL;
}

static bool are_of_one_site(const struct sighting *last, const struct sighting *next)
{
    return last && next && last->body == next->body && last->site == next->site;
}

static bool are_one_visit(const struct sightings *sightings, const struct sighting *last,
                          const struct sighting *next)
{
    return are_of_one_site(last, next) && next->time < last->time + 2 * sightings->pace.period;
}

static struct error *tally_meetings(const struct sightings *sightings, const sample_vec *samples,
                                    struct tally *tally)
{
    const uint64_t moment = sightings->pace.period / MOMENTS_IN_PERIOD;
    vec_for_each (one, &sightings->all) {
        TRY(tally_add(tally, one, AT_ONCE, false));
        if (one > sightings->all.at && are_one_visit(sightings, one - 1, one))
            TRY(tally_add(tally, one, BETWEEN, false));
        if (one > sightings->all.at && are_of_one_site(one - 1, one))
            TRY(tally_add(tally, one, IN_TURNS, false));
    }
    vec_for_each (sample, samples) {
        const uint32_t body = sightings->sites->places.at[sample->stack].bodies[0];
        if (body == NO_ID)
            continue;
        const struct neighbours near =
            sightings_around(sightings, sample->task, body, sample->time);
        if (near.last && sample->time - near.last->time < moment)
            TRY(tally_add(tally, near.last, AT_ONCE, true));
        if (near.next && near.next->time - sample->time < moment)
            TRY(tally_add(tally, near.next, AT_ONCE, true));
        if (are_one_visit(sightings, near.last, near.next))
            TRY(tally_add(tally, near.last, BETWEEN, true));
        if (are_of_one_site(near.last, near.next) && near.last->cpu == sample->cpu &&
            near.next->time < near.last->time + LONGEST_TURN)
            TRY(tally_add(tally, near.last, IN_TURNS, true));
    }
    return NULL;
}

#define LONG_VISITS 0.8 /* of a site's sightings follow another of its own */

/* Workers between two of a site's samples serve it only if no other call can hide there. So the
 * other sites' calls must be long too. */
static bool takes_turns(const struct meetings *own, const struct meetings *all)
{
    return own->chances[IN_TURNS] > LONG_VISITS * own->chances[AT_ONCE] &&
           all->chances[IN_TURNS] - own->chances[IN_TURNS] >
               LONG_VISITS * (all->chances[AT_ONCE] - own->chances[AT_ONCE]) &&
           own->met[IN_TURNS] * FEWER >= own->chances[IN_TURNS];
}

/* Whether workers have met the site far less often than they have the body's other sites, and than
 * a single busy worker would. */
static bool works_alone(const struct tally *tally, const struct sighting *sighting)
{
    enum { LEAST_EXPECTED = 10 };
    const struct meetings *own =
        &tally->all.at[id_map_get(&tally->at, hash_mix(sighting->body, sighting->site))];
    const struct meetings *all = &tally->all.at[id_map_get(&tally->at, sighting->body)];
    if (takes_turns(own, all))
        return false;
    for (int way = 0; way < IN_TURNS; way++) {
        const double others = all->chances[way] - own->chances[way];
        const double rate = MIN((all->met[way] - own->met[way]) / MAX(others, 1),
                                way == AT_ONCE ? 2.0 / MOMENTS_IN_PERIOD : 1);
        const double expected = own->chances[way] * rate;
        /* Whether samples coincide changes over time, so only sites that take turns compare. */
        if (way == AT_ONCE && own->chances[BETWEEN] > LONG_VISITS * own->chances[AT_ONCE])
            continue;
        if (expected >= LEAST_EXPECTED && all->met[way] >= LEAST_EXPECTED &&
            own->met[way] * FEWER < expected)
            return true;
    }
    return false;
}

struct error *serial_sites_drop(struct sightings *sightings, const sample_vec *samples)
{
    CLEANUP(tally_deinit) struct tally tally = {0};
    TRY(tally_meetings(sightings, samples, &tally));
    size_t kept = 0;
    vec_for_each (one, &sightings->all) {
        if (!tally.all.at || !works_alone(&tally, one))
            sightings->all.at[kept++] = *one;
    }
    sightings->all.len = kept;
    return NULL;
}
