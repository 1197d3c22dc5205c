#include "record/rings/reader_turns.h"

void reader_turns_add(struct reader_turns *turns, struct reader_turn turn)
{
    uint64_t count = turns->count;
    turns->at[count % READER_TURNS_KEPT].to = turn.to;
    turns->at[count % READER_TURNS_KEPT].from = turn.from;
    turns->count = count + 1;
}

/* A place that has been used again holds a later turn, whose end is written first and read last. */
struct reader_turn reader_turns_before(struct reader_turns *turns, uint64_t time)
{
    uint64_t count = turns->count;
    if (count - turns->passed > READER_TURNS_KEPT)
        turns->passed = count - READER_TURNS_KEPT;
    while (turns->passed < count && turns->at[turns->passed % READER_TURNS_KEPT].to <= time)
        turns->passed++;
    uint64_t place = (turns->passed - 1) % READER_TURNS_KEPT;
    struct reader_turn turn = {.from = turns->at[place].from};
    turn.to = turns->at[place].to;
    return turn.to <= time ? turn : (struct reader_turn){0};
}
