/* stages ITEMS PARSE TRANSFORM STORE: three threads pass items through two short queues, and spend
 * that many microseconds of CPU time on each. A fourth thread only ticks. Prints the nanoseconds
 * that it took. */
#include "known/known.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CAPACITY = 4, STAGES = 3 };

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int length;
};

struct stage {
    const char *name;
    long (*work)(long);
    long items, cost;
    struct queue *in, *out;
};

KEEP int change(struct queue *queue, int by)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->length + by < 0 || queue->length + by > CAPACITY)
        pthread_cond_wait(&queue->changed, &queue->lock);
    queue->length += by;
    pthread_mutex_unlock(&queue->lock);
    return pthread_cond_signal(&queue->changed) + 1;
}

INLINE long burn(long us)
{
    for (long end = thread_cpu() + 1000 * us; thread_cpu() < end;)
        continue;
    return us;
}

KEEP long parse(long us)
{
    return burn(us);
}

KEEP long transform(long us)
{
    return burn(us);
}

KEEP long store(long us)
{
    return burn(us);
}

static void *run_stage(void *argument)
{
    const struct stage *stage = argument;
    pthread_setname_np(pthread_self(), stage->name);
    for (long i = 0; i < stage->items; i++) {
        if (stage->in)
            change(stage->in, -1);
        stage->work(stage->cost);
        if (stage->out)
            change(stage->out, 1);
    }
    return NULL;
}

static void *tick(void *unused)
{
    pthread_setname_np(pthread_self(), "ticker");
    while (usleep(20000) == 0)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    struct queue queues[STAGES - 1];
    struct stage stages[STAGES] = {
        {.name = "parser", .work = parse, .out = &queues[0]},
        {.name = "transformer", .work = transform, .in = &queues[0], .out = &queues[1]},
        {.name = "storer", .work = store, .in = &queues[1]}};
    pthread_t threads[STAGES], ticker;
    if (argc != STAGES + 2)
        return 2;
    for (int i = 0; i < STAGES - 1; i++)
        queues[i] =
            (struct queue){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    long start = now();
    pthread_create(&ticker, NULL, tick, NULL);
    for (int i = 0; i < STAGES; i++) {
        stages[i].items = strtol(argv[1], NULL, 10);
        stages[i].cost = strtol(argv[i + 2], NULL, 10);
        pthread_create(&threads[i], NULL, run_stage, &stages[i]);
    }
    for (int i = 0; i < STAGES; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", now() - start);
    return 0;
}
