"""An ontology's terms under the ids that patient tables use. A model carries it, to read codes new to it."""

from functools import cached_property

from pydantic import BaseModel

from bioinfuse.shared.cohort.codes import CodeSystem, list_implied_ancestors, normalize_code

_SYSTEM_PREFIXES = {"icd9": ("ICD9",), "icd10": ("ICD10",), "atc": ("ATC",), None: ("SNOMED", "SCT")}


class TermHierarchy(BaseModel, frozen=True):
    terms: dict[str, tuple[str, list[str]]] = {}  # id → label, parents
    aliases: dict[str, str] = {}  # a former id, a cross-reference, a label or a synonym → id

    @cached_property
    def _ids_by_local_code(self) -> dict[tuple[str | None, str], str]:
        """Map a bare code such as `E11.9` to the term that is, or refers to, `ICD10CM:E11.9`."""
        return {
            (system, normalize_code(key.partition(":")[2], system)): identifier  # type: ignore[arg-type]
            for key, identifier in [*self.aliases.items(), *zip(self.terms, self.terms, strict=True)]
            if key[0] in "IAS"
            for system, prefixes in _SYSTEM_PREFIXES.items()
            if key.startswith(prefixes) and ":" in key
        }

    def find_term(self, code: str, system: CodeSystem | None = None) -> str | None:
        """Return the id of the current term for a normalized code or label."""
        local_code = (
            code.partition(":")[2] if code.startswith(_SYSTEM_PREFIXES[None]) and ":" in code else code
        )
        for key in (code, local_code):
            if key in self.terms or key in self.aliases:
                return self.aliases.get(key, key)
        return self._ids_by_local_code.get((system, local_code))

    def get_label(self, code: str, system: CodeSystem | None = None) -> str:
        term = self.find_term(code, system)
        return self.terms[term][0] if term else ""

    def list_ancestors(self, code: str, system: CodeSystem | None = None) -> set[str]:
        """Return the terms of `code` and its ancestors, with the ancestors that its spelling implies."""
        ancestors: set[str] = set()
        pending = [
            self.find_term(other, system) or other for other in [code, *list_implied_ancestors(code, system)]
        ]
        while pending:
            if (term := pending.pop()) not in ancestors:
                ancestors.add(term)
                pending += self.terms[term][1] if term in self.terms else []
        return ancestors
