"""Times loading the same files into a new Hudi table beside Spark. Run it with test/spark/spark-python.

usage: compare.py DOCS large|small|wide|typed [--formats csv,json,...] [--rows N] [--files N]
Both engines upsert into a copy-on-write table with a record index, in one commit, after the same load of a few small
files. Spark is given the schema, so it reads each file once; lakesearch is given nothing. Text has no key, so Spark inserts it.
`wide` and `typed` take no documents: their rows have short values of the types in `DRAWN`, drawn with a fixed seed.
"""
import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import namedtuple
from datetime import date, datetime, timedelta
from itertools import islice
from pathlib import Path

import pyspark
from hudi_session import session
from pyspark.sql import functions as F

sys.path.insert(0, str(Path(__file__).parents[1] / 'tables'))
from compare import CORES, SCHEMA, WRITE, timed  # noqa: E402

Rows = namedtuple('Rows', 'path schema')
PARTS = {
    'large': {'formats': 'csv,json,json.gz,text,binary,parquet,avro,orc', 'rows': 300_000, 'files': 4},
    'small': {'formats': 'json', 'rows': 100_000, 'files': 100_000},
    'wide': {'formats': 'csv,json,parquet,avro,orc', 'rows': 300_000, 'files': 4},
    'typed': {'formats': 'parquet,avro,orc', 'rows': 300_000, 'files': 4},
}
DRAWN = {'wide': ['long', 'string', 'double'] * 20, 'typed': ['long', 'string', 'double', 'boolean', 'date', 'timestamp', 'decimal(12,2)'] * 3}
WARM_UP_ROWS = 20_000
# A binary file is one row, so it is cut to the size of a photograph.
ROWS_PER_BINARY_FILE = 2000


def avro_jar():
    jar = Path(os.environ['HUDI_JAR']).with_name(f'spark-avro_2.12-{pyspark.__version__}.jar')
    if not jar.exists():
        artifact = f'-Dartifact=org.apache.spark:spark-avro_2.12:{pyspark.__version__}'
        subprocess.run(['mvn', '--quiet', '--batch-mode', 'dependency:copy', artifact, f'-DoutputDirectory={jar.parent}'], cwd=jar.parent, check=True)
    return jar


def drawn_rows(path, kinds, count):
    draw = random.Random(1)
    words = 'north south east west open closed pending yes no'.split()
    values = {
        'long': lambda: draw.randrange(100_000),
        'string': lambda: draw.choice(words),
        'double': lambda: draw.randrange(100_000) / 100,
        'boolean': lambda: draw.random() < 0.5,
        'date': lambda: str(date(2020, 1, 1) + timedelta(days=draw.randrange(2000))),
        'timestamp': lambda: f'{datetime(2020, 1, 1) + timedelta(days=draw.random() * 2000):%Y-%m-%dT%H:%M:%S.%f}Z',
        'decimal(12,2)': lambda: draw.randrange(10_000_000) / 100,
    }
    columns = {f'column_{n}': kind for n, kind in enumerate(kinds)}
    with path.open('w') as out:
        for row in range(count):
            print(json.dumps({'_id': str(row)} | {name: values[kind]() for name, kind in columns.items()}), file=out)
    return Rows(path, ', '.join(['_id string', *(f'{name} {kind}' for name, kind in columns.items())]))


def names_of(schema):
    return [column.split()[0] for column in schema.split(', ')]


def write_files(spark, docs, kind, rows, files, folder):
    """Returns how many rows a table of them has."""
    per_file = -(-rows // files)
    if kind == 'binary':
        per_file = min(per_file, ROWS_PER_BINARY_FILE)
    folder.mkdir()
    if kind in ('parquet', 'avro', 'orc'):
        frame = spark.read.schema(docs.schema).json(str(docs.path)).limit(rows).coalesce(1)
        frame.write.format(kind).option('maxRecordsPerFile', per_file).mode('append').save(str(folder))
        return rows
    starts = range(0, rows, per_file)
    names = names_of(docs.schema)
    with docs.path.open() as lines:
        for start in starts:
            part = list(islice(lines, min(per_file, rows - start)))
            with (folder / f'{start}.{kind.removesuffix(".gz")}').open('w', newline='') as out:
                if kind == 'csv':
                    csv.writer(out, lineterminator='\n').writerows([names, *([row[name] for name in names] for row in map(json.loads, part))])
                else:
                    out.writelines([' '.join(json.loads(line)['text'].split()) + '\n' for line in part] if kind == 'text' else part)
    if kind.endswith('.gz'):
        subprocess.run(['gzip', '--recursive', folder], check=True)
    return len(starts) if kind == 'binary' else rows


def load_with_spark(spark, schema, kind, folder, table):
    options = WRITE | {'hoodie.datasource.write.operation': 'upsert'}
    if kind == 'text':
        frame = spark.read.text(str(folder))
        options['hoodie.datasource.write.operation'] = 'insert'
        del options['hoodie.datasource.write.recordkey.field']
    elif kind == 'binary':
        frame = spark.read.format('binaryFile').load(str(folder)).withColumn('_id', F.col('path'))
    else:
        reading = {'header': True, 'multiLine': True, 'escape': '"'} if kind == 'csv' else {}
        # lakesearch keeps CSV as text, so Spark converts nothing either.
        schema = ', '.join(f'{name} string' for name in names_of(schema)) if kind == 'csv' else schema
        frame = spark.read.schema(schema).options(**reading).format(kind.removesuffix('.gz')).load(str(folder))
    frame.write.format('hudi').options(**options).mode('append').save(str(table))


def compare(spark, docs, kind, rows, files, work):
    jobs = []
    for name, size in ('warm-up', (min(rows, WARM_UP_ROWS), min(files, 200))), ('real', (rows, files)):
        count = write_files(spark, docs, kind, *size, work / name)
        jobs.append({'source': str(work / name), 'table': str(work / f'{name}-ours'), 'format': kind.removesuffix('.gz'), 'rows': count})
    os.sync()
    ours = float(subprocess.check_output(['node', Path(__file__).with_name('load.mjs'), json.dumps(jobs)]))
    os.sync()
    theirs = [timed(load_with_spark, spark, docs.schema, kind, work / name, work / f'{name}-spark') for name in ('warm-up', 'real')][-1]
    assert spark.read.format('hudi').load(str(work / 'real-spark')).count() == count
    sizes = [path.stat().st_size for path in (work / 'real').iterdir() if path.name[0] not in '._']
    print(f'{kind:10}{len(sizes):10,}{sum(sizes) / 1e6:10,.0f}{theirs:10.1f}{ours:12.2f}{theirs / ours:10.2f}', flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument('docs', type=lambda path: Path(path).resolve())
    parser.add_argument('part', choices=PARTS)
    parser.add_argument('--formats')
    parser.add_argument('--rows', type=int)
    parser.add_argument('--files', type=int)
    parser.set_defaults(**PARTS[parser.parse_args().part])
    given = parser.parse_args()
    drawn = tempfile.NamedTemporaryFile(prefix='formats-')
    docs = drawn_rows(Path(drawn.name), DRAWN[given.part], given.rows) if given.part in DRAWN else Rows(given.docs, SCHEMA)
    with docs.path.open() as lines:
        rows = sum(1 for _ in islice(lines, given.rows))
    conf = {'spark.driver.memory': '4g', 'spark.sql.shuffle.partitions': CORES, 'spark.default.parallelism': CORES,
            'spark.driver.extraClassPath': f'{os.environ["HUDI_JAR"]}:{avro_jar()}'}
    spark = session(CORES, conf, java='-XX:+UseParallelGC')
    print(f'{rows:,} rows, {CORES} cores; seconds\n{"":10}{"files":>10}{"MB":>10}{"spark":>10}{"lakesearch":>12}{"ratio":>10}')
    for kind in given.formats.split(','):
        with tempfile.TemporaryDirectory(prefix='formats-') as work:
            compare(spark, docs, kind, rows, given.files, Path(work))


if __name__ == '__main__':
    main()
