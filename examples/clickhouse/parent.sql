-- The rollup of `prof report --parent`: a sample belongs to its innermost matching frame.
-- Set the pattern and the event. To narrow it, add to WHERE: has(labels, 'service=api'),
-- host = 'db1', time >= 1000000000 * toUInt64(now() - 3600).
SELECT
    parent,
    round(100 * cost / total, 4) AS percent,
    cost,
    sample_count
FROM
(
    SELECT
        groupArray(parent) AS parents,
        groupArray(cost) AS costs,
        groupArray(sample_count) AS sample_counts,
        arraySum(costs) AS total
    FROM
    (
        SELECT
            arrayConcat(
                [if(stack[1] IN ('[cut]', '[unsampled]'), stack[1], '[other]')],
                arrayFilter(name -> name NOT IN ('[cut]', '[unsampled]') AND match(name, '^krava_g$'), stack)
            )[-1] AS parent,
            sum(weight) AS cost,
            countIf(stack[1] != '[unsampled]') AS sample_count
        FROM samples
        WHERE event = 'cycles'
        GROUP BY parent
    )
)
ARRAY JOIN parents AS parent, costs AS cost, sample_counts AS sample_count
ORDER BY cost DESC, parent
