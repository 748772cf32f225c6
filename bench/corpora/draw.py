"""Draws queries from a corpus, of the kinds in ../queries.jsonl and in about their proportions."""
import random
import re
from collections import Counter, defaultdict

# How many of each kind, and how its words are written. A phrase is quoted from the text.
KINDS = {
    'union': (180, ' '.join),
    'intersection': (180, lambda words: ' '.join(f'+{word}' for word in words)),
    'phrase': (180, None),
    'intersection_union': (24, lambda words: '+' + ' '.join(words)),
    'negated': (12, lambda words: f'+{words[0]} -{words[-1]}'),
    'term': (12, lambda words: words[0]),
}
WORD = re.compile(r'\b[^\W\d_]{4,20}\b')
WORDS = {
    'russian': re.compile(r'\b[а-яё]{4,20}\b', re.I),
    'japanese': re.compile('(?<![一-鿿])[一-鿿]{2,4}(?![一-鿿])|[ァ-ヺ][ァ-ヺー]{2,}'),  # a run of ideographs or of katakana
}
# Between the words of a query: a space, or in Japanese a particle.
GAP = re.compile(' |[ぁ-ん]?')
# A language's commonest words are left out, as people leave them out. So are those that only some engines take for stop words.
COMMONEST = 100
FUNCTION_WORDS = set('''about above after again against also although among another anyone anything because been before being below
    between both cannot could does doing done during each either from further have having hence here hers herself himself however
    itself just many might more most much must myself neither once only other ours over same shall should since some than theirs
    them themselves therefore those though through thus under until upon various very were what when where whereas whether which
    while whom whose within would your yours yourself'''.split())
SAMPLE_CHARACTERS = 2000


def neighbours(texts, word, generator):
    """Yields two or three neighbouring words and the text that they span, without end."""
    counts = Counter(found.lower() for text in texts for found in word.findall(text))
    common = FUNCTION_WORDS | {found for found, _ in counts.most_common(COMMONEST)}
    while True:
        text, length = generator.choice(texts), generator.choice([2, 2, 3])
        matches = [match for match in word.finditer(text) if match[0].lower() not in common]
        runs = [matches[start:start + length] for start in range(len(matches) - length + 1)]
        runs = [run for run in runs if all(GAP.fullmatch(text, a.end(), b.start()) for a, b in zip(run, run[1:]))]
        if runs:
            run = generator.choice(runs)
            yield [match[0].lower() for match in run], text[run[0].start():run[-1].end()].lower()


def draw_queries(rows):
    """Where rows name their language, the languages share the queries, and a kind is such as `german:union`."""
    texts, generator = defaultdict(list), random.Random(1)
    for row in rows:
        texts[row.get('language')].append(row['text'][:SAMPLE_CHARACTERS])
    for language in texts:
        drawn = neighbours(texts[language], WORDS.get(language, WORD), generator)
        for kind, (count, write) in KINDS.items():
            for _ in range(count // len(texts)):
                words, span = next(drawn)
                if language == 'japanese':  # unquoted, lakesearch would split a compound by a dictionary, which the peers lack
                    words = [f'"{word}"' for word in words]
                yield {'query': write(words) if write else f'"{span}"', 'tags': [f'{language}:{kind}' if language else kind]}
