"""The queries that every engine gets, for `compare` and `features`."""
import json
import random
import re
from collections import defaultdict
from itertools import islice

from engines import read_jsonl

STOP_WORDS = set('a an and are as at be but by for if in into is it no not of on or such that the their then there these '
                 'they this to was will with'.split())
CJK = re.compile('[\\u3005\\u3040-\\u30ff\\u3400-\\u9fff]')  # kana and ideographs


def without_stop_words(query):
    clauses = re.findall(r'[+-]?"[^"]*"|\S+', query)
    kept = [clause for clause in clauses if clause.lstrip('+-').lower() not in STOP_WORDS]
    return ' '.join(kept if any(clause[0] != '-' for clause in kept) else clauses)


def read_queries(path):
    """(kind, text) pairs, shuffled so that any prefix holds the kinds in proportion."""
    by_kind = defaultdict(list)
    for row in read_jsonl(path):
        by_kind[row['tags'][0]].append(without_stop_words(row['query']))
    placed, shuffle = [], random.Random(1).shuffle
    for kind, texts in by_kind.items():
        shuffle(texts)
        placed += [((rank + 1) / (len(texts) + 1), kind, text) for rank, text in enumerate(texts)]
    return [(kind, text) for _, kind, text in sorted(placed)]


def make_decoys(texts, docs):
    """Queries of the same shapes from other words of the corpus. They warm an engine's code but not the real queries' data."""
    taken = {word[:4] for text in texts for word in re.findall(r'\w+', text.lower())}
    passages = [[word for word in re.findall(r'\b[^\W\d_A-Z]{3,20}\b', row['text'][:2000])
                 if word[:4] not in taken and word not in STOP_WORDS]
                for row in islice(read_jsonl(docs), 5000)]
    passages, choose = [words for words in passages if words], random.Random(1).choice
    vocabulary = sorted({word for words in passages for word in words})

    def decoy(text, words):
        words = iter(words * len(text))
        return re.sub(r'\w+', lambda match: match[0] if match[0] in STOP_WORDS else next(words), text)

    # Neighbouring words, then common, rare and absent ones mixed, so that the compiler meets every path.
    return [decoy(text, words) for text in texts if passages for words in (
        choose(passages), [choose([choose(choose(passages)), choose(vocabulary), choose(vocabulary), 'zqxj']) for _ in range(8)])]


def spaced(text):
    return ' '.join(CJK.sub(r' \g<0> ', text).split())


def spaced_query(query):
    """Each Chinese or Japanese word becomes a phrase of its characters, which is how lakesearch matches it in quotes."""
    def clause(match):
        sign, words = match[1], match[2].strip('"')
        return f'{sign}"{spaced(words)}"' if CJK.search(words) else match[0]

    return re.sub(r'([+-]?)("[^"]*"|\S+)', clause, query)


def write_spaced(docs, path):
    with path.open('w', encoding='utf-8') as file:
        for row in read_jsonl(docs):
            print(json.dumps(row | {'text': spaced(row['text'])}, ensure_ascii=False), file=file)
