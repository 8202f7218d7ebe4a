"""Lists the slices that take the most time in each recording of a folder that `tracedrop export` has written.

    python slowest_slices.py FOLDER        needs duckdb and pandas
"""

import sys

import duckdb

QUERY = """
SELECT run.name AS recording, slice.name, count(*) AS calls, sum(self_dur) / 1e6 AS self_ms
FROM read_parquet($folder || '/slice/*.parquet') AS slice
JOIN read_parquet($folder || '/run/*.parquet') AS run USING (run_key)
GROUP BY run_key, run.name, slice.name
QUALIFY rank() OVER (PARTITION BY run_key ORDER BY self_ms DESC) <= 5
ORDER BY recording, self_ms DESC
"""

if __name__ == "__main__":
    frame = duckdb.execute(QUERY, {"folder": sys.argv[1]}).df()
    print(frame.to_string(index=False))
