"""PubMed XML, JATS full text and EndNote XML."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bioinfuse.shared.io.articles.article import Article, Revision, build_article
from bioinfuse.shared.io.articles.markup import extract_text
from bioinfuse.shared.io.xml_records import Element, iter_elements


def _get_version(pmid: Element) -> int:
    version = pmid.get("Version", "")
    return int(version) if version.isdecimal() else 1


def iter_pubmed_xml(path: Path) -> Iterator[Article]:
    for element in iter_elements(
        path, "PubmedArticle", "PubmedBookArticle", "DeleteCitation", "DeleteDocument"
    ):
        location = f"line {element.sourceline}"
        if element.tag.startswith("Delete"):
            for pmid in element.iterfind("PMID"):
                revision = Revision(_get_version(pmid), is_deletion=True)
                yield Article(extract_text(pmid).strip(), "", (), location, revision)
            continue
        pmid = element.find("*/PMID")
        title = extract_text(element.find(".//ArticleTitle")) or extract_text(element.find(".//BookTitle"))
        sections = map(extract_text, element.iterfind(".//Abstract/AbstractText"))
        article = build_article(location, [extract_text(pmid)], title, sections)
        date = tuple(int(part) for part in element.xpath("*/DateRevised/*/text()") if part.isdecimal())
        yield replace(article, revision=Revision(_get_version(pmid), date)) if article.id else article


def iter_jats(path: Path) -> Iterator[Article]:
    """Read the title, abstracts, body and captions. References and peer reviews are left out."""
    for element in iter_elements(path, "{*}article"):
        metadata = "{*}front/{*}article-meta/"
        ids = {id.get("pub-id-type"): extract_text(id) for id in element.iterfind(metadata + "{*}article-id")}
        if ids.get("pmc", "").isdecimal():  # a bare number would pass for a PMID
            ids["pmc"] = f"PMC{ids['pmc']}"
        sections = (metadata + "{*}abstract", "{*}body", "{*}floats-group")
        yield build_article(
            f"line {element.sourceline}",
            (ids.get(kind, "") for kind in ("pmid", "pmcid", "pmc", "doi")),
            extract_text(element.find(metadata + "{*}title-group/{*}article-title")),
            (extract_text(part) for section in sections for part in element.iterfind(section)),
        )


def iter_endnote_xml(path: Path) -> Iterator[Article]:
    for element in iter_elements(path, "record"):
        accession, doi, title, abstract = (
            extract_text(element.find(name))
            for name in ("accession-num", "electronic-resource-num", "titles/title", "abstract")
        )
        yield build_article(f"line {element.sourceline}", [accession, doi], title, [abstract])
