#include "analysis/naming/routine.h"

const char *path_end(const char *path, size_t parts)
{
    const char *at = path + strlen(path);
    while (parts && at > path && (at[-1] != '/' || --parts))
        at--;
    return at;
}

size_t path_without_serial(const char *path)
{
    const char *serial = strrchr(path, '#');
    const bool has_one = serial && serial[1] && !serial[1 + strspn(serial + 1, "0123456789")];
    return has_one ? (size_t)(serial - path) : strlen(path);
}

/* A path's start counts as a slash, and comes just before one. */
static int rank_of_byte_before(const char *path, size_t at)
{
    return !at ? 0 : path[at - 1] == '/' ? 1 : 2 + (uint8_t)path[at - 1];
}

int compare_path_ends(const char *a, const char *b)
{
    size_t in_a = strlen(a), in_b = strlen(b);
    for (; in_a && in_b && a[in_a - 1] == b[in_b - 1]; in_a--)
        in_b--;
    return COMPARE(rank_of_byte_before(a, in_a), rank_of_byte_before(b, in_b));
}

static bool path_ends_in(const char *path, const char *end, size_t length)
{
    size_t before = strlen(path) - length;
    return before <= strlen(path) && memcmp(path + before, end, length) == 0 &&
           (!before || !length || path[before - 1] == '/');
}

struct short_text position_text(struct source_position position)
{
    struct short_text result = {""};
    if (position.column)
        snprintf(result.text, sizeof(result.text), ":%u:%u", position.line, position.column);
    else if (position.line)
        snprintf(result.text, sizeof(result.text), ":%u", position.line);
    return result;
}

/* The length of a place without the routine's start, if it ends in that. */
static size_t without_start(const struct routine *routine, const char *place, size_t length)
{
    const struct source_position forms[] = {
        routine->position, routine->start, {routine->start.line}};
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        const struct short_text end = position_text(forms[i]);
        const size_t size = strlen(end.text);
        if (size && size < length && memcmp(place + length - size, end.text, size) == 0)
            return length - size;
    }
    return length;
}

bool routine_is_placed_by(const struct routine *routine, const char *text, size_t *name_length)
{
    if (!ends_with(text, ")"))
        return false;
    for (const char *at = text; (at = strstr(at, " (")); at++) {
        size_t length = without_start(routine, at + strlen(" ("), strlen(at) - strlen(" ()"));
        *name_length = (size_t)(at - text);
        const char *path = routine->place == routine->object ? routine->object : routine->path;
        if (length && path_ends_in(path, at + strlen(" ("), length))
            return true;
    }
    return false;
}

bool routines_share_place(const struct routine *a, const struct routine *b)
{
    return position_key(a->position) == position_key(b->position) &&
           path_ends_in(a->path, b->path_end, strlen(b->path_end)) &&
           path_ends_in(b->path, a->path_end, strlen(a->path_end));
}

/* Names and objects are interned, so equal ones are one pointer. */
static int compare_routines(const void *left, const void *right, void *context)
{
    const struct routine *all = context;
    const struct routine *a = &all[*(const uint32_t *)left], *b = &all[*(const uint32_t *)right];
    if (a->name != b->name)
        return strcmp(a->name, b->name);
    return a->object != b->object ? strcmp(a->object, b->object)
                                  : compare_path_ends(a->path, b->path);
}

/* Lengthens the end of a routine's path until it is not also the end of the other's. */
static void set_apart(struct routine *routine, const struct routine *other)
{
    if (routine->name != other->name || routine->object != other->object)
        return;
    while (routine->path_end > routine->path &&
           path_ends_in(other->path, routine->path_end, strlen(routine->path_end))) {
        do
            routine->path_end--;
        while (routine->path_end > routine->path && routine->path_end[-1] != '/');
    }
}

/* Each is set apart from the files before and after its own. */
static void set_all_apart(struct routine *all, id_vec *order)
{
    vec_sort_with(order, compare_routines, all);
    for (size_t first = 0, end = 0; first < order->len; first = end) {
        while (end < order->len && !compare_routines(&order->at[first], &order->at[end], all))
            end++;
        for (size_t i = first; i < end; i++) {
            if (first)
                set_apart(&all[order->at[i]], &all[order->at[first - 1]]);
            if (end < order->len)
                set_apart(&all[order->at[i]], &all[order->at[end]]);
        }
    }
}

/* Where objects of one name have a function in common, the object is its place. */
static struct error *label_by_objects(struct routine *all, size_t count, struct strings *names)
{
    CLEANUP(id_map_deinit) struct id_map first_with = {0};
    AUTO_BUFFER struct buffer text = {0};
    for (uint32_t id = 0; id < count; id++) {
        if (!strchr(all[id].object, '/'))
            continue;
        uint32_t first = id_map_get(&first_with, (uintptr_t)all[id].name), label;
        if (first == NO_ID)
            TRY(id_map_put(&first_with, (uintptr_t)all[id].name, id));
        if (first == NO_ID || all[first].object == all[id].object)
            continue;
        for (struct routine *both[] = {&all[first], &all[id]}, **at = both; at < both + 2; at++) {
            if (*(*at)->place)
                continue;
            text.len = 0;
            buffer_printf(&text, "%s (%s)", (*at)->name, (*at)->object);
            TRY(strings_intern(names, buffer_text(&text), &label));
            (*at)->place = (*at)->path_end = (*at)->object;
            (*at)->label = strings_get(names, label);
        }
    }
    return buffer_check(&text);
}

struct error *routines_label(struct routine *all, size_t count, struct strings *names)
{
    AUTO_VEC id_vec order = {0};
    for (uint32_t id = 0; id < count; id++) {
        all[id].label = all[id].name;
        all[id].place = "";
        all[id].path_end = all[id].has_namesake ? base_name(all[id].path) : "";
        if (all[id].has_namesake && *all[id].path)
            TRY(vec_push(&order, id));
    }
    set_all_apart(all, &order);
    AUTO_BUFFER struct buffer text = {0};
    vec_for_each (id, &order) {
        uint32_t place, label;
        text.len = 0;
        buffer_printf(&text, "%s%s", all[*id].path_end, position_text(all[*id].position).text);
        TRY(strings_intern(names, buffer_text(&text), &place));
        all[*id].place = strings_get(names, place);
        text.len = 0;
        buffer_printf(&text, "%s (%s)", all[*id].name, all[*id].place);
        TRY(strings_intern(names, buffer_text(&text), &label));
        all[*id].label = strings_get(names, label);
    }
    return error_first(buffer_check(&text), label_by_objects(all, count, names));
}

size_t common_path_parts(const char *a, const char *b)
{
    size_t parts = 0;
    for (const char *end = NULL;
         end != a && strcmp(path_end(a, parts + 1), path_end(b, parts + 1)) == 0;)
        end = path_end(a, ++parts);
    return parts;
}

static int compare_files(const void *left, const void *right, void *profile)
{
    return compare_path_ends(profile_string(profile, *(const uint32_t *)left),
                             profile_string(profile, *(const uint32_t *)right));
}

struct error *source_places(const struct profile *profile, string_vec *places)
{
    AUTO_VEC id_vec files = {0};
    TRY(vec_extend(places, strings_count(&profile->strings), 0));
    vec_for_each (frame, &profile->frames) {
        if (frame->file && !places->at[frame->file])
            TRY(vec_push(&files, frame->file));
        places->at[frame->file] = base_name(profile_string(profile, frame->file));
    }
    vec_sort_with(&files, compare_files, (void *)profile);
    for (size_t i = 1; i < files.len; i++) {
        const char *a = profile_string(profile, files.at[i - 1]);
        const char *b = profile_string(profile, files.at[i]);
        bool same = path_ends_in(b, a, strlen(a)); /* a relative path comes first */
        size_t parts = common_path_parts(a, b) + 1;
        if (same) {
            places->at[files.at[i]] = b + strlen(b) - strlen(places->at[files.at[i - 1]]);
            continue;
        }
        places->at[files.at[i - 1]] = MIN(places->at[files.at[i - 1]], path_end(a, parts));
        places->at[files.at[i]] = path_end(b, parts);
    }
    return NULL;
}
