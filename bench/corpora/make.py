"""The documents of the three corpora. Each function takes the main corpus, and a folder for downloads."""
import json
import re
import runpy
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

FEW = 5000
LONG_COUNT, LONG_CHARACTERS = 5000, 20_000
PASSAGE_BYTES = 300

# What a paragraph must have to count as translated, and the language's code in the names of packages.
LANGUAGES = {
    'german': (re.compile(r'\b(?:der|das|und|ist|wird|nicht|eine?|mit|für|von|zu)\b'), 'de', 'de-DE'),
    'russian': (re.compile('[а-я]{4}'), 'ru', 'ru-RU'),
    'japanese': (re.compile('[ぁ-ん]{2}'), 'ja', 'ja-JP'),
}


def rows_of(docs):
    with docs.open(encoding='utf-8') as lines:
        yield from map(json.loads, lines)


def few_documents(docs, _):
    return islice(rows_of(docs), FEW)


def long_documents(docs, _):
    """Passages of one source, joined."""
    def joined():
        texts = defaultdict(str)
        for row in rows_of(docs):
            texts[row['source']] += row['text'] + '\n\n'
            if len(texts[row['source']]) >= LONG_CHARACTERS:
                yield row | {'text': texts.pop(row['source']).rstrip()}

    return islice(joined(), LONG_COUNT)


def passages_with(mark, paragraphs, seen):
    """Joins short paragraphs, by their bytes since Japanese has no spaces. Drops those seen before and the untranslated."""
    text = ''
    for paragraph in paragraphs:
        paragraph = ' '.join(paragraph.split())
        if paragraph in seen or not mark.search(paragraph):
            continue
        seen.add(paragraph)
        text += ' ' + paragraph
        if len(text.encode()) >= PASSAGE_BYTES:
            yield text.lstrip()
            text = ''


def foreign_documents(_, folder):
    """Debian's manuals in three languages, in digest order so that any prefix is a fair sample."""
    corpus = runpy.run_path(Path(__file__).parent.with_name('make-corpus'))
    sources, rows = corpus['sources'], {}
    for language, (mark, code, locale) in LANGUAGES.items():
        for source in [*sources(f'manpages-{code} manpages-{code}-dev', r'/man\d/', corpus['read_man']),
                       *sources(f'libreoffice-help-{code} gimp-help-{code}'),
                       *sources('debian-handbook', rf'/{locale}/.*\.html$')]:
            for digest, line in corpus['extract'](folder, *source, partial(passages_with, mark)):
                row = json.loads(line)
                rows.setdefault(digest, row | {'_id': f'{code}:{row["_id"]}', 'language': language})
    return [rows[digest] for digest in sorted(rows)]
