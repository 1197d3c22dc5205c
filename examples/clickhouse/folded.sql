-- Folded stacks, for `prof flamegraph -i -` or any other reading command. Set the event.
SELECT
    arrayStringConcat(stack, ';') AS frames,
    sum(weight)
FROM samples
WHERE event = 'cycles'
GROUP BY frames
FORMAT TabSeparatedRaw
