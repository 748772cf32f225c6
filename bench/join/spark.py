"""Spark's half of run.mjs. usage: spark-python spark.py DOCS TABLE

They talk in lines of JSON. It writes the table and prints {written}. Then it reads {index, queries}, where a query is a
list of {keyword, hash}, and prints {answers}, each with its seconds and rows.
"""
import json
import os
import sys
import time

from hudi_session import session

CORES = len(os.sched_getaffinity(0))
docs, table = sys.argv[1:]
# The tests' session trades speed for a quick start.
spark = session(CORES, {'spark.driver.memory': '4g', 'spark.sql.shuffle.partitions': CORES, 'spark.default.parallelism': CORES},
                java='-XX:+UseParallelGC')


def search(keywords):
    """Every document that has one of the keywords, unranked. Naming `keyword` too lets Spark skip pages."""
    hashes, words = ([keyword[part] for keyword in keywords] for part in ('hash', 'keyword'))
    marks = ', '.join('?' * len(keywords))
    began = time.perf_counter()
    rows = spark.sql(f"""SELECT _id, title, text FROM documents WHERE _hoodie_record_key IN
        (SELECT EXPLODE(document_ids) FROM inverted_index WHERE keyword_hash IN ({marks}) AND keyword IN ({marks}))""",
                     args=hashes + words).collect()
    return {'seconds': time.perf_counter() - began, 'rows': len(rows)}


frame = spark.read.schema('_id string, title string, text string, source string').json(docs)
frame.write.format('hudi').options(**{'hoodie.table.name': 'documents', 'hoodie.datasource.write.recordkey.field': '_id'}).save(table)
print(json.dumps({'written': True}), flush=True)

job = json.loads(input())
for name, location in ('documents', table), ('inverted_index', job['index']):
    spark.read.format('hudi').load(location).createTempView(name)
search(job['queries'][-1])  # the first query also loads and compiles Spark's code
print(json.dumps({'answers': [search(keywords) for keywords in job['queries']]}), flush=True)
