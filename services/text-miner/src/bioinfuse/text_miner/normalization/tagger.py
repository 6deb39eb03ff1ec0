"""Find genes in unannotated text, by the names in a gene table."""

import re
from dataclasses import replace
from functools import lru_cache

from bioinfuse.text_miner.documents.document import Document, Mention
from bioinfuse.text_miner.normalization.dictionary import AMBIGUOUS_WORDS, MIN_GENOME_SIZE, NameIndex
from bioinfuse.text_miner.normalization.genes import FAMILY_PREFIX, HUMAN, GeneTable
from bioinfuse.text_miner.normalization.lexicon import Lexicon, load_lexicon
from bioinfuse.text_miner.normalization.names import GREEK, PRODUCT_SUFFIX, build_key
from bioinfuse.text_miner.normalization.readings import ArticleNames, Name, Reading
from bioinfuse.text_miner.normalization.species import MERGED_TAXA, SPECIES, ArticleSpecies

MIN_USUAL_COUNT = 3
# Symbols or aliases of genes that are methods, clinical terms, cell lines or words, unless a text defines
# them.
EXCLUDED_NAMES = frozenset(
    """aaa abs ad adp age aim all als aml amp an ang anova arm atp auc bmi ca2 camp can cap cell chip ci ckd
    cml
    cns co co2 copd csf ct dc dcs dfs dna dss ec ecg ecm ecs eeg elisa emt end er fact fat fish flow for gap
    gas gfp
    gtp h2o2 hcc hdl hiv hr hs hsc iga igm ii iii impact in iv ko large lps map mass med mhc mice mim min mri
    ms msc
    mut nadph net nets ngs nmr no not nps one or os pcr pd pet pfs pig polymerase proteins ra rcc rest rna roc
    ros
    rt scc
    sd sds set she simple sle snp step tag task ten th1 th2 tip tme tnm top type utr uv was wash wt
    a549 bv2 caco2 cho cos7 h460 hela hl60 huh7 k562 mcf7 mdck pc12 pc3 sw480 t24 thp1 u2os u87
    u937""".split()  # noqa: SIM905
)
_MOLECULAR_CONTEXT = re.compile(
    r" (?:binds|phosphorylates|ubiquitinates|interacts with|mRNA|knockdown|promoter)\b"
)
_CELL_CONTEXT = re.compile(r" cell(?:s|[ -]lines?)\b")
_VIRUS_CONTEXT = re.compile(
    r"(?:\b(?:EBV|HPV-?\d*|HIV(?:-1)?|HBV|HCV|KSHV|HCMV|HSV(?:-\d)?|SARS-CoV(?:-2)?)"
    r"|vir(?:us|al))(?:[- ]encoded| protein)? $"
)


class Tagger:
    """Matches the table's names, and chooses each name's reading by a logistic regression over its
    article.
    """

    def __init__(self, genes: GeneTable, lexicon: Lexicon | None = None) -> None:
        self.genes = genes
        self.lexicon = lexicon or load_lexicon()
        self.index = NameIndex(genes, self.lexicon)
        self._taxa = {gene.taxon for gene in genes.by_id.values()}

    def normalize(self, document: Document) -> Document:
        text = document.text
        article, species = ArticleNames(text, self.index), ArticleSpecies(text)
        genes_by_name: dict[tuple[str, str], str | None] = {}
        long_form_starts = {
            name.definition.short_start: name.definition.start
            for name in article.names.values()
            if name.definition
        }
        mentions: list[Mention] = []
        for start, end, keys in article.matches:
            if _VIRUS_CONTEXT.search(text, max(0, start - 25), start):
                continue
            taxon = species.get_taxon(start)
            for key in keys:
                if (key, taxon) not in genes_by_name:
                    genes_by_name[key, taxon] = self._resolve_name(article, article.names[key], taxon)
            if genes := tuple(dict.fromkeys(filter(None, (genes_by_name[key, taxon] for key in keys)))):
                if ")" in text[start:end]:  # "interleukin (IL)-6" is one mention
                    start = long_form_starts.get(start, text.rfind(" ", 0, max(0, start - 2)) + 1)
                    start = max(start, text.rfind("\n", 0, end) + 1)
                    mentions = [mention for mention in mentions if mention.end <= start]
                mentions.append(Mention(((start, end),), genes, self._get_mention_taxon(genes[0], taxon)))
        return replace(document, mentions=tuple(mentions))

    def find_human_gene(self, name: str) -> str | None:
        """Return the only human gene with this name, its official one, or the one that it usually means."""
        key = self.index.find_key(name, build_key(name)) or ""
        genes, counts = self.genes.by_id, self.lexicon.readings.get(key, {})
        ranks = {
            id: (kind == "symbol", counts.get(genes[id].symbol, 0))
            for id, (kind, _) in self.index.entries.get(key, {}).items()
            if genes[id].taxon == HUMAN and (kind == "symbol" or key not in self.index.families)
        }
        best = [id for id, rank in ranks.items() if rank == max(ranks.values())]
        return best[0] if len(best) == 1 else None

    def _get_mention_taxon(self, id: str, taxon: str) -> str:
        """A human id with a rodent's taxon stands for that rodent's ortholog."""
        gene = self.genes.by_id.get(id)
        return taxon if not gene or gene.taxon == HUMAN else gene.taxon

    def _resolve_name(self, article: ArticleNames, name: Name, taxon: str) -> str | None:
        """Return an id of the table, a FamPlex id, a name without an id, or None if it is no gene."""
        spelling, genes = article.get_spelling(name), self.genes.by_id
        readings = list(article.iter_readings(name, self.lexicon))
        is_foreign = taxon not in MERGED_TAXA and taxon not in self._taxa and HUMAN in self._taxa
        gene = self._find_family(name, spelling, readings)
        if not gene and re.match(r"mir(let)?\d", name.key):
            gene = next((reading.gene for reading in readings if reading.kind == "symbol"), spelling)
        if not gene:
            own_readings = [reading for reading in readings if genes[reading.gene].taxon == taxon]
            gene = self._select_reading(article, name, spelling, own_readings or readings)
        if gene and is_foreign and (gene not in genes or genes[gene].taxon in MERGED_TAXA):
            return f"{spelling} ({SPECIES[taxon][0]})"
        return gene

    def _find_family(self, name: Name, spelling: str, readings: list[Reading]) -> str | None:
        families = self.index.families.get(name.key)
        if not families or any(reading.kind == "symbol" for reading in readings):
            return None
        family = FAMILY_PREFIX + families.get(spelling, next(iter(families.values())))
        if name.definition:
            long_form = name.definition.long_form
            is_gene = any("definition same" in reading.features for reading in readings)
            is_family = build_key(long_form) in self.index.families or (
                PRODUCT_SUFFIX.search(long_form.lower()) and not is_gene
            )
            return family if is_family or (len(name.key) > 4 and not is_gene) else None
        is_listed = (
            spelling in families
            or len(name.key) > 5
            or (len(name.key) > 3 and " " not in spelling and not spelling.islower())
        )
        return family if is_listed and len(name.key) > 2 and name.key not in EXCLUDED_NAMES else None

    def _select_reading(
        self, article: ArticleNames, name: Name, spelling: str, readings: list[Reading]
    ) -> str | None:
        if not readings or spelling.lower() == spelling in AMBIGUOUS_WORDS:
            return None
        weights = self.lexicon.weights
        logits = [
            sum(weights.get(feature, 0) * value for feature, value in reading.features.items())
            for reading in readings
        ]
        logit, best = max(zip(logits, readings, strict=True), key=lambda item: item[0])
        if name.definition and "definition same" in best.features:
            if PRODUCT_SUFFIX.search(name.definition.long_form.lower()):
                return best.gene
        elif (
            best.kind == "symbol"
            and best.spelling == spelling
            and len(spelling) > 2
            and _count_contexts(article, name, _MOLECULAR_CONTEXT)
        ):
            return best.gene
        elif (
            (spelling[:-1].isupper() and build_key(spelling.removesuffix("s")) in EXCLUDED_NAMES)
            or name.key in EXCLUDED_NAMES
            or spelling == "eGFR"
        ):
            return None
        if best.kind != "symbol" and 2 * _count_contexts(article, name, _CELL_CONTEXT) > len(name.matches):
            return None
        is_likely = logit + weights.get("intercept", 0) > 0
        return (
            best.gene if is_likely or (not name.definition and self._is_safe(name, spelling, best)) else None
        )

    def _is_safe(self, name: Name, spelling: str, reading: Reading) -> bool:
        """The regression distrusts rare genes and short texts. Accept a usual or an unmistakable name
        anyway.
        """
        lexicon, symbol = self.lexicon, self.genes.by_id[reading.gene].symbol.upper()
        seen, as_gene = lexicon.usage.get(name.key, (0, 0))
        if lexicon.readings.get(name.key, {}).get(symbol, 0) >= MIN_USUAL_COUNT:
            return (
                len(name.key) > 2
                and 2 * as_gene >= seen
                and (2 * as_gene > seen or not self.index.is_word(spelling))
            )
        if 2 * as_gene < seen or name.key in lexicon.words:
            return False
        is_genome = len(self.genes) >= MIN_GENOME_SIZE
        if reading.kind == "symbol":
            is_official = reading.spelling == spelling or (
                reading.spelling == spelling.upper() and name.key[-1].isdecimal()
            )
            return is_official and len(spelling) > 2 + is_genome
        is_specific = not is_genome or name.key[-1].isdecimal() or bool(re.search(GREEK, name.key))
        return (
            reading.kind in ("description", "derived")
            and is_specific
            and bool(PRODUCT_SUFFIX.search(spelling.lower()))
        )


def _count_contexts(article: ArticleNames, name: Name, following: re.Pattern[str]) -> int:
    return sum(bool(following.match(article.text, match.end)) for match in name.matches)


@lru_cache(maxsize=2)
def get_tagger(genes: GeneTable) -> Tagger:
    """Return a cached tagger, because indexing one species' names takes 1 to 2 seconds."""
    return Tagger(genes)
