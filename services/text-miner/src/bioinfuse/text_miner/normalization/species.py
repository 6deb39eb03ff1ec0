"""The species that an article, or one of its sentences, is about."""

import re
from collections import Counter
from typing import NamedTuple

from bioinfuse.text_miner.normalization.genes import HUMAN

MOUSE, RAT = "10090", "10116"
RODENTS = (MOUSE, RAT)
MERGED_TAXA = (HUMAN, *RODENTS)  # whose genes are named by the human gene if the table lacks their own
# Taxon → its name, and the words for it. A higher taxon stands for species that are not listed.
SPECIES = {
    HUMAN: ("human", r"humans?|patients?|wom[ae]n|children|probands?|hela|hek-?293t?|mammal(?:s|ian)"),
    MOUSE: ("mouse", r"mice|mouse|murine|mefs"),
    RAT: ("rat", r"rats?"),
    "3702": ("Arabidopsis", r"arabidopsis|thaliana"),
    "4530": ("rice", r"rice|oryza"),
    "4577": ("maize", r"maize|zea mays"),
    "33090": ("plant", r"plants|plant(?![- "
    "](?:extract|derived|based))|seedlings?|tomato|wheat|barley|soybean|nicotiana"
              r"|brassica|medicago|auxin|abscisic|jasmon\w+|chloroplasts?|photomorphogen\w+|stomatal?"),
    "4896": ("fission yeast", r"fission yeast|pombe"),
    "4932": ("yeast", r"yeasts?|cerevisiae"),
    "4751": ("fungus", r"candida albicans|aspergillus|neurospora|cryptococcus|fusarium"),
    "7227": ("Drosophila", r"drosophila|melanogaster|flies|fly"),
    "50557": ("insect", r"silkworms?|bombyx|mosquito(?:es)?|aedes|anopheles|tribolium"),
    "6239": ("C. elegans", r"elegans|nematodes?|worms?"),
    "7955": ("zebrafish", r"zebrafish|danio"),
    "8355": ("Xenopus", r"xenopus"),
    "9031": ("chicken", r"chickens?|chick|broilers?"),
    "9823": ("pig", r"porcine|(?<!guinea )pigs|piglets?|swine"),
    "9913": ("cattle", r"bovine(?! serum)|cattle|cows"),
    "562": ("E. coli", r"(?:e\.|escherichia) coli"),
    "1423": ("B. subtilis", r"subtilis"),
    "5782": ("Dictyostelium", r"dictyostelium"),
    "5820": ("Plasmodium", r"plasmodium|falciparum"),
}  # fmt: skip
_SPECIES_WORD = re.compile(
    r"\b(?:" + "|".join(f"(?P<t{taxon}>{words})" for taxon, (_, words) in SPECIES.items()) + r")\b", re.I
)
# An assay, an expression host or a homolog does not make the article one about that species.
_INCIDENTAL_BEFORE = re.compile(
    r"(?:(?:homolog|ortholog)\w* (?:of|to|in|with)|(?:express|produc)\w+ in"
    r"|purified from|medicinal|similar(?:ity)? to) (?:the )?$",
    re.I,
)
_INCIDENTAL_AFTER = re.compile(
    r"[- ](?:two|2|one|three)[- ]hybrid| oocytes| artificial| (?:homolog|ortholog)", re.I
)
TITLE_WEIGHT = 3


class SpeciesMention(NamedTuple):
    start: int
    end: int
    taxon: str
    is_incidental: bool


class ArticleSpecies:
    def __init__(self, text: str) -> None:
        self.text = text
        self.mentions = [
            SpeciesMention(
                *match.span(),
                (match.lastgroup or "")[1:],
                bool(
                    _INCIDENTAL_AFTER.match(text, match.end())
                    or _INCIDENTAL_BEFORE.search(text, max(0, match.start() - 30), match.start())
                ),
            )
            for match in _SPECIES_WORD.finditer(text)
        ]
        title_end, counts = text.find("\n"), Counter[str]()
        for mention in self.mentions:
            counts[mention.taxon] += (
                0 if mention.is_incidental else TITLE_WEIGHT if mention.start < title_end else 1
            )
        merged = Counter({taxon: counts.pop(taxon, 0) for taxon in MERGED_TAXA})
        if counts.total() > merged.total():
            self.taxon = max(
                counts, key=lambda taxon: (counts[taxon] > 0 and taxon != "33090", counts[taxon])
            )
        else:
            self.taxon = max(merged, key=merged.__getitem__)

    def get_taxon(self, offset: int) -> str:
        """Return the taxon of the gene at `offset`: the one named just before it, else the article's."""
        if self.mentions and self.mentions[0].start < offset:
            previous = next(mention for mention in reversed(self.mentions) if mention.start < offset)
            sentence_start = self.text.rfind(". ", 0, max(0, previous.start - 3))
            is_adjacent = offset - previous.end < 12 and re.fullmatch(
                r" (?:gene |protein )?", self.text[previous.end : offset]
            )
            is_setting = (  # "In Arabidopsis, ..." holds to the end of the sentence
                previous.taxon not in MERGED_TAXA
                and re.fullmatch(r"\W*In(?: \w+\.?){0,2} ", self.text[sentence_start + 1 : previous.start])
                and ". " not in self.text[previous.end : offset]
            )
            if is_adjacent or is_setting:
                return previous.taxon
        return self.taxon
