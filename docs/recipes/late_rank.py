"""Finds the rank that keeps a training job waiting, from more traces than one machine can open.

    spark-submit late_rank.py TRACES FOLDER

TRACES is a folder with one trace for each rank, and FOLDER gets the Parquet files. Every executor needs the `tracedrop`
command, and has to see both folders at these paths.
"""

import subprocess
import sys
from pathlib import Path

from pyspark.sql import SparkSession

# A command that sees only its own ranks cannot pair their collectives with the others', so this query does, as the GPU page
# would. The n-th communication kernel of a name and process group is the same collective on every rank. All its parts end
# together, so the rank with the shortest arrived last. Only lengths are compared, and the ranks need no common clock.
QUERY = """
WITH named AS (
  SELECT run.rank, op.ts, op.dur, regexp_extract(op.name, '^[^(<]*', 0) AS name,
         get_json_object(slice.args, "$['Process Group Name']") AS process_group
  FROM gpu_op AS op
  JOIN slice ON slice.run_key = op.run_key AND slice.id = op.slice_id
  JOIN run ON run.run_key = op.run_key
  WHERE op.kind = 'communication'
), part AS (
  SELECT *, row_number() OVER (PARTITION BY rank, process_group, name ORDER BY ts) AS nth,
            count(*) OVER (PARTITION BY rank, process_group, name) AS recorded
  FROM named
), paired AS (
  -- Ranks that recorded different numbers of a collective would be paired wrongly.
  SELECT *, min(recorded) OVER series = max(recorded) OVER series AS is_whole
  FROM part WINDOW series AS (PARTITION BY process_group, name)
), collective AS (
  SELECT min_by(rank, struct(dur, rank)) AS last_rank, max(dur) - min(dur) AS delay_ns
  FROM paired WHERE is_whole GROUP BY process_group, name, nth HAVING count(*) > 1
)
SELECT last_rank AS rank, count(*) AS times_last, sum(delay_ns) AS caused_wait_ns
FROM collective GROUP BY last_rank ORDER BY caused_wait_ns DESC
"""


def main(traces: Path, folder: Path) -> None:
    spark = SparkSession.builder.appName("late rank").getOrCreate()

    def export(trace: Path) -> None:
        subprocess.run(["tracedrop", "export", trace, "--output", folder, "--format", "parquet"], check=True)

    spark.sparkContext.parallelize(sorted(traces.glob("*.json*"))).foreach(export)
    for table in ("run", "slice", "gpu_op"):
        spark.read.parquet(str(folder / table)).createOrReplaceTempView(table)
    spark.sql(QUERY).show(5)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
