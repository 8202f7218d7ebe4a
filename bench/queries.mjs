/** The queries that are timed. Perfetto and Tracedrop get the same text. */
export const SLICE_QUERIES = {
  count: "select count(*) from slice",
  "by name": "select name, count(*), sum(dur) as total from slice group by name order by total desc limit 20",
  search: "select count(*) from slice where name glob '*_12*'",
};

/** What people type about a PyTorch trace. `ARG(name)` is each viewer's way to read an argument. */
export const EVERYDAY_QUERIES = {
  slow: "select name, count(*), avg(dur) from slice where dur > 20000 group by name order by 2 desc limit 20",
  longest: "select id, name, dur from slice order by dur desc limit 100",
  "per second": "select ts / 1000000000 as second, count(*), sum(dur) from slice group by 1",
  range: `select name, sum(dur) from slice
    where ts between (select min(ts) + 1000000000 from slice) and (select min(ts) + 3000000000 from slice) group by name`,
  like: "select category, count(*), max(dur) from slice where name like '%1%' group by 1",
  parent: "select p.name, count(*) from slice c join slice p on p.id = c.parent_id group by 1 order by 2 desc limit 20",
  gaps: `select max(gap) from
    (select ts - lag(ts + dur) over (partition by track_id order by ts) as gap from slice where depth = 0)`,
  flows: "select avg(b.ts - a.ts) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in",
  argument: "select count(distinct ARG(correlation)) from slice where category = 'kernel'",
};

/** Each looks something up for every row, and would be quadratic without an index or an order to do that with. */
export const LOOKUP_QUERIES = {
  "join on arg": `select avg(kernel.ts - launch.ts) from slice kernel join slice launch
    on arg(launch.id, 'correlation') = arg(kernel.id, 'correlation')
    where kernel.category = 'kernel' and launch.category = 'cuda_runtime'`,
  "next slice": `select avg((select min(ts) from slice b where b.track_id = a.track_id and b.ts > a.ts) - ts)
    from slice a where category = 'kernel'`,
  "counter at": `select avg((select value from counter c where c.ts <= s.ts order by c.ts desc limit 1))
    from slice s where category = 'kernel'`,
};

/** How Tracedrop is asked for the totals that generators report. */
export const TOTALS = {
  slices: "select count(*) from slice where kind = 'span'",
  slice_dur_ns: "select sum(dur) from slice",
  flows: "select count(*) from flow",
  counters: "select count(*) from counter",
};
