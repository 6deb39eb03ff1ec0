"""A corpus's size and exclusions, in words."""

from bioinfuse.shared.io.markdown_output import format_bullets
from bioinfuse.text_miner.corpus.storage import CorpusMetadata

EXCLUSION_REASONS = {
    "duplicates": "repeated articles",
    "bad_records": "bad records",
    "not_fetched": "articles that PubTator3 lacks",
    "misplaced_mentions": "mentions whose offsets do not match their text",
    "oversized_sentences": "sentences above the size limits",
    "unlabelled_pairs": "unlabelled pairs (no gold label, or a gene of a species not known to be covered)",
}


def describe_exclusions(metadata: CorpusMetadata) -> list[str]:
    return [
        f"{metadata.counts[name]:,} {reason}"
        for name, reason in EXCLUSION_REASONS.items()
        if metadata.counts.get(name)
    ]


def format_read_statistics(metadata: CorpusMetadata) -> str:
    text = "{documents:,} documents; {sentences:,} sentences name two genes.".format(**metadata.counts)
    text += f" Excluded: {'; '.join(describe_exclusions(metadata))}." if describe_exclusions(metadata) else ""
    return f"{text}\n\n{format_bullets(metadata.problems[:5])}".rstrip() + "\n"


def format_corpus_summary(metadata: CorpusMetadata) -> str:
    size = "{samples:,} labelled pairs, {positives:,} positive.".format(**metadata.counts)
    return f"{size}\n\n{format_read_statistics(metadata)}"
