"""Times loading, an upsert, a full scan and lookups beside Spark with Hudi. Run it with test/spark/spark-python.

usage: compare.py DOCS
Each engine works on a copy-on-write table of its own, with a record index, after the same steps on a small table.
"""
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

from hudi_session import session
from pyspark.sql import functions as F

UPSERTS, UPSERT_ROWS, SCANS, LOOKUPS, WARM_UP_ROWS = 3, 1000, 5, 20, 20_000
CORES = len(os.sched_getaffinity(0))
SCHEMA = '_id string, title string, text string, source string'
READ = {'hoodie.metadata.record.index.enable': 'true', 'hoodie.enable.data.skipping': 'true'}
WRITE = READ | {
    'hoodie.table.name': 'documents',
    'hoodie.datasource.write.recordkey.field': '_id',
    'hoodie.index.type': 'RECORD_INDEX',
    'hoodie.parquet.compression.codec': 'snappy',
    'hoodie.metadata.record.index.min.filegroup.count': '4',
}


def make_job(docs, folder):
    """Random rows to change and keys to look up, the same for both engines."""
    with docs.open() as lines:
        count = sum(1 for _ in lines)
    chosen = set(random.Random(1).sample(range(count), UPSERTS * UPSERT_ROWS + LOOKUPS))
    with docs.open() as lines:
        rows = [json.loads(line) for number, line in enumerate(lines) if number in chosen]
    upserts = [folder / f'upsert{number}.jsonl' for number in range(UPSERTS)]
    for number, path in enumerate(upserts):
        path.write_text(''.join(json.dumps(row | {'text': row['text'] + ' Revised.'}) + '\n' for row in rows[LOOKUPS + number::UPSERTS]))
    return {'docs': str(docs), 'rows': count, 'upserts': list(map(str, upserts)), 'scans': SCANS,
            'keys': [row['_id'] for row in rows[:LOOKUPS]], 'folder': str(folder)}


def timed(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def run_spark(spark, job):
    table = f'{job["folder"]}/spark'

    def write(path, operation, table=table):
        options = WRITE | {'hoodie.datasource.write.operation': operation}
        spark.read.schema(SCHEMA).json(path).write.format('hudi').options(**options).mode('append').save(table)

    def look_up(key):
        assert len(frame.where(F.col('_id') == key).collect()) == 1

    seconds = {'load': [timed(write, job['docs'], 'upsert')], 'bulk load': [timed(write, job['docs'], 'bulk_insert', f'{table}-bulk')],
               'upsert': [timed(write, path, 'upsert') for path in job['upserts']]}
    frame = spark.read.format('hudi').options(**READ).load(table)
    assert frame.count() == job['rows']
    return seconds | {'scan': [timed(frame.write.format('noop').mode('overwrite').save) for _ in range(job['scans'])],
                      # On the JVM's side, or the rows would go through Python.
                      'rows': [timed(frame._jdf.rdd().count) for _ in range(job['scans'])],
                      'export': [timed(frame.write.mode('overwrite').json, f'{table}.json') for _ in range(job['scans'])],
                      'lookup': [timed(look_up, key) for key in job['keys']]}


def main(docs):
    with tempfile.TemporaryDirectory(prefix='tables-') as work:
        small = Path(work, 'small', 'docs.jsonl')
        small.parent.mkdir()
        with docs.open() as lines:
            small.write_text(''.join(islice(lines, WARM_UP_ROWS)))
        jobs = [make_job(small, small.parent), make_job(docs, Path(work))]
        ours = json.loads(subprocess.check_output(['node', Path(__file__).with_name('lakesearch.mjs'), json.dumps(jobs)]))
        os.sync()
        # The tests' session trades speed for a quick start.
        spark = session(CORES, {'spark.driver.memory': '4g', 'spark.sql.shuffle.partitions': CORES, 'spark.default.parallelism': CORES},
                        java='-XX:+UseParallelGC')
        theirs = [run_spark(spark, job) for job in jobs][-1]
    print(f'{jobs[-1]["rows"]:,} rows, {CORES} cores; median ms\n{"":10}{"spark":>12}{"lakesearch":>12}{"ratio":>10}')
    for step in theirs:
        a, b = (median(seconds[step]) * 1000 for seconds in (theirs, ours))
        print(f'{step:10}{a:12,.1f}{b:12,.2f}{a / b:10,.2f}')


if __name__ == '__main__':
    main(Path(sys.argv[1]).resolve())
