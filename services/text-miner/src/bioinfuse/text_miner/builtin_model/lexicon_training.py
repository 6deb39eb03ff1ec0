"""Count gene names in annotated abstracts, and fit the regression that chooses among their readings."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import files
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.documents import Document
from bioinfuse.text_miner.normalization.dictionary import NameIndex
from bioinfuse.text_miner.normalization.genes import GeneTable
from bioinfuse.text_miner.normalization.lexicon import Lexicon
from bioinfuse.text_miner.normalization.names import build_key
from bioinfuse.text_miner.normalization.readings import ArticleNames

FOLDS = 10
COMMON_NAME_COUNT = 8  # the article count that a name in common_names.txt is credited with
MIN_FEATURE_COUNT = 3
# FamPlex families that name a kind of protein, and not one node of a network
GENERIC_FAMILY = re.compile(
    r"(?i)(protease|histone|gtpase|gef|gap|rtk|ubiquitin|chemokine|cytokine|hormone|ligase|phosphatase|.*_channels?|.*_receptors?_.*)$"
)


def read_families() -> dict[str, str]:
    """Return the names that FamPlex grounds to one of its families or complexes."""
    # The wheel installs its resources outside the package, where `famplex.load` does not find them.
    paths = [path for path in files("famplex") or () if path.name == "grounding_map.csv"]
    if not paths:
        raise InputError("The famplex package has no grounding_map.csv. Install famplex 0.0.5.")
    with Path(paths[0].locate()).open(encoding="utf-8", newline="") as stream:
        return {
            name: id
            for name, space, id, *_ in csv.reader(stream)
            if space == "FPLX" and "/" not in name and not GENERIC_FAMILY.match(id)
        }


def select_shipped_genes(genes: GeneTable) -> GeneTable:
    """Drop the uncharacterized loci and regulatory regions, which no text names."""
    return GeneTable(
        gene for gene in genes.by_id.values() if not re.fullmatch(r"LOC\d+", gene.symbol) or gene.aliases
    )


def _count_names(documents: Sequence[Document], genes: GeneTable, families: dict[str, str]) -> Lexicon:
    readings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    popularity, words = Counter[str](), Counter[str]()
    for document in documents:
        mentions = document.mentions or ()
        names = {
            (
                build_key(document.text[mention.start : mention.end]),
                genes.by_id[mention.genes[0]].symbol.upper(),
            )
            for mention in mentions
            if len(mention.genes) == 1 and mention.genes[0] in genes.by_id
        }
        for key, symbol in names:
            readings[key][symbol] += 1
        popularity.update({symbol for _, symbol in names})
        gene_words = {
            word for mention in mentions for word in document.text[mention.start : mention.end].split()
        }
        words.update(set(re.findall(r"\b[a-z]{2,9}\b", document.text)) - gene_words)
    for line in Path(__file__).with_name("common_names.txt").read_text(encoding="utf-8").splitlines()[1:]:
        for name, symbol in map(str.split, line.split("; ")):
            readings[build_key(name)][symbol] += COMMON_NAME_COUNT
            popularity[symbol] += 2
    return Lexicon(
        {key: dict(counts) for key, counts in readings.items()}, {}, dict(popularity), dict(words), families
    )


def _iter_gold_genes(document: Document, article: ArticleNames) -> Iterator[tuple[str, set[str]]]:
    """Yield each name's key, and the ids of the gold mentions that overlap it."""
    for key, name in article.names.items():
        yield (
            key,
            {
                *m.genes
                for m in document.mentions or ()
                for match in name.matches
                if m.start < match.end and match.start < m.end
            },
        )


def train_lexicon(documents: Sequence[Document], genes: GeneTable) -> Lexicon:
    """Each article's features use the counts of the other folds, as those of a new article will."""
    families = read_families()
    lexicon = _count_names(documents, genes, families)
    index = NameIndex(genes, lexicon)
    articles = [ArticleNames(document.text, index) for document in documents]
    gold = [dict(_iter_gold_genes(*item)) for item in zip(documents, articles, strict=True)]

    def count_usage(rows: Sequence[int]) -> dict[str, list[int]]:
        seen, as_gene = (
            Counter(key for row in rows for key in gold[row]),
            Counter(key for row in rows for key, ids in gold[row].items() if ids),
        )
        return {key: [count, as_gene[key]] for key, count in seen.items()}

    samples, labels = [], []
    for fold in range(FOLDS):
        rows = [row for row in range(len(documents)) if row % FOLDS != fold]
        counts = _count_names([documents[row] for row in rows], genes, families)
        counts.usage = count_usage(rows)
        for article, gold_genes in zip(articles[fold::FOLDS], gold[fold::FOLDS], strict=True):
            for key, ids in gold_genes.items():
                readings = list(article.iter_readings(article.names[key], counts))
                if key in index.families and not any(reading.kind == "symbol" for reading in readings):
                    continue
                if ids and ids.isdisjoint(
                    genes.by_id
                ):  # another species: only a certain ortholog is a sample
                    readings = [
                        reading
                        for reading in readings
                        if reading.kind == "symbol" or (len(readings) == 1 and reading.kind != "corpus")
                    ]
                    ids = {reading.gene for reading in readings}
                samples += [reading.features for reading in readings]
                labels += [reading.gene in ids for reading in readings]
    feature_counts = Counter(feature for sample in samples for feature in sample)
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(
        {k: v for k, v in sample.items() if feature_counts[k] >= MIN_FEATURE_COUNT} for sample in samples
    )
    regression = LogisticRegression(max_iter=1000).fit(matrix, labels)
    lexicon.weights = dict(zip(vectorizer.feature_names_, regression.coef_[0].round(4).tolist(), strict=True))
    lexicon.weights["intercept"] = round(float(regression.intercept_[0]), 4)
    lexicon.usage = count_usage(range(len(documents)))
    return lexicon
