-- The table for `prof export -f rows`. Run this on each server.
CREATE TABLE IF NOT EXISTS samples_shard
(
    time UInt64,            -- nanoseconds since the Unix epoch
    host String,
    labels Array(String),   -- KEY=VALUE
    pid UInt32,
    tid UInt32,
    thread String,
    event String,
    weight UInt64,
    stack Array(String)     -- root first; '[cut]' leads a stack that did not reach its root,
                            -- and '[unsampled]' a cost that was counted but is no sample
)
ENGINE = MergeTree
PARTITION BY toYYYYMMDD(toDateTime(intDiv(time, 1000000000)))
ORDER BY (event, host, time);

-- What is loaded and queried. `fleet` is a cluster in the servers' remote_servers setting.
CREATE TABLE IF NOT EXISTS samples AS samples_shard
ENGINE = Distributed(fleet, default, samples_shard, cityHash64(host));
