/* database: two seconds of work in SQLite's own library. Prints each part's share of their CPU
 * time. */
#include <sqlite3.h>
#include <stdio.h>
#include <time.h>

#define PART __attribute__((noinline)) static int

static sqlite3 *database;

PART insert_rows(void)
{
    return sqlite3_exec(database,
                        "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x+1 FROM c WHERE x<500)"
                        "REPLACE INTO t SELECT x, x%37, printf('%08x', x*2654435761) FROM c",
                        NULL, NULL, NULL);
}

PART group_rows(void)
{
    return sqlite3_exec(database, "SELECT k, count(*), max(s) FROM t GROUP BY k ORDER BY 3", NULL,
                        NULL, NULL);
}

PART join_rows(void)
{
    return sqlite3_exec(database, "SELECT count(*) FROM t a JOIN t b ON a.k=b.k AND a.s<b.s", NULL,
                        NULL, NULL);
}

/* The CPU seconds since the last call. */
static double lap(double *last)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    double before = *last;
    *last = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    return *last - before;
}

int main(void)
{
    int failed = sqlite3_open(":memory:", &database) ||
                 sqlite3_exec(database, "CREATE TABLE t(x PRIMARY KEY, k, s)", NULL, NULL, NULL);
    double last = 0, inserting = 0, grouping = 0, joining = 0;
    for (lap(&last); !failed && last < 2;) {
        failed |= insert_rows();
        inserting += lap(&last);
        failed |= group_rows();
        grouping += lap(&last);
        failed |= join_rows();
        joining += lap(&last);
    }
    double percent = 100 / (inserting + grouping + joining);
    printf("insert_rows %f\ngroup_rows %f\njoin_rows %f\n", inserting * percent, grouping * percent,
           joining * percent);
    return failed;
}
