/** The queries that are timed. Perfetto and Tracedrop get the same text. */
export const SLICE_QUERIES = {
  count: "select count(*) from slice",
  "by name": "select name, count(*), sum(dur) as total from slice group by name order by total desc limit 20",
  search: "select count(*) from slice where name glob '*_12*'",
};

/** How Tracedrop is asked for the totals that generators report. */
export const TOTALS = {
  slices: "select count(*) from slice where kind = 'span'",
  slice_dur_ns: "select sum(dur) from slice",
  flows: "select count(*) from flow",
  counters: "select count(*) from counter",
};
