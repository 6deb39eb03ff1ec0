"""Drafts a mapping from a table."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from difflib import get_close_matches

import yaml

from bioinfuse.kg_builder.drafting import code_columns
from bioinfuse.kg_builder.drafting.columns import (
    add_metadata,
    draft_category_column,
    draft_number_column,
    draft_pair_columns,
    is_pair_column,
    is_tick_box,
    list_units,
)
from bioinfuse.kg_builder.drafting.exclusions import get_exclusion_reason, has_dates
from bioinfuse.kg_builder.drafting.layout import RowLayout, detect_layout
from bioinfuse.kg_builder.drafting.matching import TermMatcher
from bioinfuse.kg_builder.drafting.outcome import draft_outcome
from bioinfuse.kg_builder.drafting.values import (
    MISSING_KEYS,
    NO_VALUES,
    YES_VALUES,
    count_values,
    get_distinct_values,
    is_numeric,
)
from bioinfuse.shared.cohort import MISSING, Cohort, Column, Mapping, Outcome, leakage, phenopackets
from bioinfuse.shared.cohort.cells import Categorical, resolve_decimal_mark
from bioinfuse.shared.cohort.follow_up import check_blank_outcomes
from bioinfuse.shared.cohort.merging import merge_rows
from bioinfuse.shared.cohort.reader import index_patients, parse_cohort
from bioinfuse.shared.cohort.schema import MAX_COLUMNS, MAX_VALUES
from bioinfuse.shared.contracts.graph import DraftOptions
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.ontology import Ontology
from bioinfuse.shared.io.tables import Table

_INTEGER = re.compile(r"\d+([.,]0*)?")


@dataclass(frozen=True)
class Draft:
    mapping: Mapping
    notices: list[str]
    row_count: int  # after merging

    def to_yaml(self) -> str:
        fields = {"format": self.mapping.format, "missing": self.mapping.missing}
        fields |= self.mapping.model_dump(mode="json", exclude_defaults=True)
        comments = "".join(f"# {''.join(c if c.isprintable() else ' ' for c in n)}\n" for n in self.notices)
        return comments + yaml.safe_dump(
            fields, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110
        )


def resolve_column_names(table: Table, options: DraftOptions) -> DraftOptions:
    """Return `options` with its column names spelled as in the header."""
    if repeated := [name for name, count in Counter(table.header).items() if name and count > 1]:
        raise InputError(f'{table.source}: two columns are named "{repeated[0]}". Rename or remove one.')

    def resolve(name: str) -> str:
        if (index := table.find(name)) is None:
            matches = get_close_matches(name, table.header, 1)
            hint = f'Did you mean "{matches[0]}"?' if matches else f"The columns are {table.format_header()}."
            raise InputError(f'{table.source}: found no column "{name}". {hint}')
        return table.header[index]

    names = {
        field: resolve(name)
        for field in ("outcome", "time", "id", "group")
        if (name := getattr(options, field))
    }
    if list(names.values()).count(names["outcome"]) > 1:
        raise InputError(
            f'{table.source}: the outcome "{names["outcome"]}" cannot also be the time, id or group.'
        )
    return options.model_copy(update=names | {"keep": list(map(resolve, options.keep))})


def draft_mapping(table: Table, options: DraftOptions, ontology: Ontology) -> Draft:
    return _Drafter(table, resolve_column_names(table, options), ontology).draft()


class _Drafter:
    def __init__(self, table: Table, options: DraftOptions, ontology: Ontology) -> None:
        self.table, self.options, self.ontology = table, options, ontology
        self.matcher = TermMatcher(ontology)
        self.exclusions: dict[str, str] = {}
        self.leaks: set[str] = set()
        self.notices: dict[str, list[str]] = {}  # by column

    def draft(self) -> Draft:
        table, options = self.table, self.options
        outcome, outcome_notice = draft_outcome(table, options, self.matcher)
        cells = self._encode_columns(table)
        codes = self._draft_code_columns(cells)
        layout = detect_layout(table, cells, codes, options, outcome.type == "multiclass")
        self.exclusions |= {n: r for n, r in layout.exclusions.items() if n not in options.keep}
        if layout.merge_rows:
            codes = self._merge_code_columns(codes, layout)
            cells = self._encode_columns(self._merge_rows(layout))
        counts = {
            name: count_values(cells[name]) for name in cells if name not in (options.outcome, options.time)
        }
        self._exclude_leaks_by_name(counts, outcome, set(codes))
        columns = self._draft_columns(cells, counts, codes)
        mapping = self._build_mapping(outcome, columns, layout)
        cohort = parse_cohort(table, mapping, outcomes=True)
        self._exclude_leaks_by_value(cohort, cells, layout)
        columns = {
            name: column.model_copy(update={"missing_indicator": None})
            for name, column in cohort.mapping.columns.items()
            if name not in self.exclusions
        }
        mapping = self._build_mapping(outcome, columns, layout)
        notices = [outcome_notice, *layout.notices, *self._describe_columns(mapping, counts)]
        return Draft(mapping, notices, len(cohort))

    @staticmethod
    def _encode_columns(table: Table) -> dict[str, Categorical]:
        return {
            n: Categorical.from_array(column)
            for n, column in zip(table.header, table.columns, strict=True)
            if n
        }

    def _is_term(self, name: str) -> bool:
        return bool(self.ontology.terms and self.matcher.match_exact(name))

    def _draft_code_columns(self, cells: dict[str, Categorical]) -> dict[str, Column]:
        names = [
            n
            for n in cells
            if n not in (self.options.outcome, self.options.time, self.options.id, self.options.group)
        ]
        counts = {name: count_values(cells[name]) for name in names}
        drafts = {name: code_columns.draft_code_column(name, counts[name], self._is_term) for name in names}
        return {name: column for name, column in drafts.items() if column and not has_dates("", counts[name])}

    def _merge_code_columns(self, codes: dict[str, Column], layout: RowLayout) -> dict[str, Column]:
        return {
            name: column.model_copy(
                update={"type": "code_list", "excluded_if": layout.excluded_if.get(name, {})}
            )
            for name, column in codes.items()
        }

    def _merge_rows(self, layout: RowLayout) -> Table:
        table = self.table
        patients = index_patients(table, layout.id or "", [], "identifies the patient whose rows are merged")
        outcome_indices = [
            table.header.index(name) for name in (self.options.outcome, self.options.time) if name
        ]
        return merge_rows(table, patients, MISSING_KEYS, {}, outcome_indices, patients < 0)

    def _exclude_leaks(self, reasons: dict[str, str]) -> None:
        for name, reason in reasons.items():
            if name not in self.options.keep and name not in self.exclusions:
                self.exclusions[name] = reason
                self.leaks.add(name)

    def _exclude_leaks_by_name(
        self, counts: dict[str, Counter[str]], outcome: Outcome, code_names: set[str]
    ) -> None:
        table = self.table
        names = [
            name
            for name in counts
            if not (reason := get_exclusion_reason(name, counts[name], 0, True)) or "identifier" in reason
        ]
        reasons = leakage.find_leaks_by_name(names, table.labels, outcome.column)
        if table.format == phenopackets.FORMAT and outcome.column in phenopackets.DIAGNOSIS_COLUMNS:
            reasons |= {
                name: "it is part of the diagnosis."
                for name in phenopackets.DIAGNOSIS_COLUMNS
                if name in counts
            }
        flags = {
            name
            for name, cells in counts.items()
            if 0 < len(cells) < 6 and get_distinct_values(cells).keys() <= YES_VALUES | NO_VALUES
        }
        if outcome.type != "multiclass":
            block = leakage.find_outcome_block(
                table.header, flags, {*reasons, outcome.column, outcome.time or outcome.column}
            )
            reasons |= dict.fromkeys(
                block, "it is a yes/no column among the outcomes at the end of the table."
            )
        self._exclude_leaks(reasons)

    def _draft_columns(
        self, cells: dict[str, Categorical], counts: dict[str, Counter[str]], codes: dict[str, Column]
    ) -> dict[str, Column]:
        table = self.table
        counts = {name: values for name, values in counts.items() if name not in self.exclusions}
        codes = code_columns.merge_numbered_columns(
            {n: c for n, c in codes.items() if n in counts}, list(counts)
        )
        first_sources = {(column.sources or [name])[0]: name for name, column in codes.items()}
        consumed = {source for name, column in codes.items() for source in column.sources or [name]}
        for prefix, names in code_columns.find_indicator_columns(counts, self._is_term).items():
            first_sources[names[0]] = f"{prefix} codes"
            codes[f"{prefix} codes"] = Column(type="code_list", header_prefix=f"{prefix}:")
            consumed.update(names)
        pairs = {name for name in counts.keys() - consumed if is_pair_column(counts[name])}
        numeric = pairs | {name for name in counts.keys() - consumed if is_numeric(counts[name])}
        for name in counts.keys() - consumed:
            if reason := self._get_exclusion_reason(name, cells[name], counts[name], name in numeric):
                self.exclusions[name] = reason
        decimal = resolve_decimal_mark(
            table, [i for i, n in enumerate(table.header) if n in numeric and n not in self.exclusions]
        )
        columns: dict[str, Column] = {}
        for name, values in counts.items():
            notices, label = self.notices.setdefault(name, []), table.labels.get(name, "")
            if name in first_sources:
                column = codes[first_sources[name]]
                columns[first_sources[name]] = column.model_copy(
                    update={"label": label if first_sources[name] == name else ""}
                )
                notices.append(_describe_code_column(first_sources[name], column))
            elif name in self.exclusions or name in consumed:
                continue
            elif name in pairs:
                parts = draft_pair_columns(name, values, decimal)
                columns |= {
                    part: add_metadata(column, part, "", self.matcher) for part, column in parts.items()
                }
                notices.append(
                    f'"{name}" holds pairs such as 120/80, and is read as two numbers: {" and ".join(parts)}.'
                )
            elif name in numeric:
                columns[name] = add_metadata(
                    draft_number_column(name, values, decimal, notices), name, label, self.matcher
                )
            else:
                column = draft_category_column(name, values, _count_blanks(cells[name]), self.matcher)
                columns[name] = add_metadata(column, name, label, self.matcher)
                notices += (
                    [f'"{name}" is read as a tick box: an empty cell means no.'] if column.blank else []
                )
        return columns

    def _get_exclusion_reason(
        self, name: str, cells: Categorical, counts: Counter[str], is_number: bool
    ) -> str | None:
        reason = get_exclusion_reason(name, counts, len(cells.indices), is_number)
        if reason and (name not in self.options.keep or (not is_number and len(counts) > MAX_VALUES)):
            return reason
        if is_number and len(units := list_units(counts)) > 1:
            return (
                f"its numbers have different units ({', '.join(units[:5])}). Convert them to one unit "
                "to use it."
            )
        if (
            len(counts) < 20
            and len(get_distinct_values(counts)) < 2
            and not is_tick_box(counts, _count_blanks(cells))
        ) and (not counts or counts.total() > 0.9 * len(cells.indices) or counts.total() < 10):
            return "it has only one value." if counts else "it is empty."
        return None

    def _exclude_leaks_by_value(
        self, cohort: Cohort, cells: dict[str, Categorical], layout: RowLayout
    ) -> None:
        table, outcome = self.table, cohort.mapping.outcome
        if layout.group and not layout.merge_rows:
            cohort = replace(cohort, groups=cells[layout.group].indices)
        self._exclude_leaks(leakage.find_leaks_by_value(cohort, table.header))
        if outcome.type == "binary" and outcome.blank is None:
            times = {n: cells[n] for n in cells if n in self.leaks and " time" in self.exclusions[n]}
            check_blank_outcomes(table.source, outcome.column, cohort.outcomes == MISSING, times)

    def _build_mapping(self, outcome: Outcome, columns: dict[str, Column], layout: RowLayout) -> Mapping:
        header = self.table.header
        left_out = {
            name or f"column {index + 1}": self.exclusions.get(name, "it has no name.")
            for index, name in enumerate(header)
            if not name or name in self.exclusions
        }
        left_out |= {name: reason for name, reason in self.exclusions.items() if name not in header}
        if not 0 < len(columns) <= MAX_COLUMNS:
            reasons = "".join(f' Left out "{name}": {reason}' for name, reason in list(left_out.items())[:5])
            raise InputError(
                f"{self.table.source}: found {len(columns):,} usable columns beside the outcome, and a "
                "study takes "
                f"1 to {MAX_COLUMNS:,}."
                + (reasons + " Use --keep to put one back." * bool(self.leaks) if not columns else "")
            )
        return Mapping(
            outcome=outcome,
            columns=columns,
            id=layout.id,
            merge_rows=layout.merge_rows,
            group=layout.group,
            left_out=left_out,
            keep=[name for name in self.options.keep if name not in left_out],
        )

    def _describe_columns(self, mapping: Mapping, counts: dict[str, Counter[str]]) -> list[str]:
        notices = [
            f'Left out "{name}": {reason}'
            + (f' To use it anyway, add --keep "{name}".' if name in self.leaks else "")
            for name, reason in mapping.left_out.items()
        ]
        notices += [*texts for name, texts in self.notices.items() if name not in self.exclusions]
        times = [name for name, reason in mapping.left_out.items() if "follow-up time," in reason]
        if times and mapping.outcome.type == "binary":
            notices.append(
                "Follow-up differs between patients. A survival study accounts for that: --time "
                f'"{times[0]}".'
            )
        if possible_codes := [
            name
            for name, column in mapping.columns.items()
            if column.type == "number"
            and name in counts
            and len(counts[name]) <= 5
            and all(map(_INTEGER.fullmatch, counts[name]))
        ]:
            notices.append(
                f"Read {', '.join(possible_codes[:30])} as numbers. For codes without an order, "
                "set the type to category and remove the bins."
            )
        return notices + (
            _describe_term_matches(mapping.columns, self.ontology) if self.ontology.terms else []
        )


def _count_blanks(cells: Categorical) -> int:
    return sum(int(count) for name, count in zip(cells.names, cells.count_rows(), strict=True) if not name)


def _describe_code_column(name: str, column: Column) -> str:
    system = {"icd9": "ICD-9 ", "icd10": "ICD-10 ", "atc": "ATC ", None: ""}[column.system]
    content = f"a list of {system}codes" if column.type == "code_list" else f"one {system}code"
    if column.header_prefix:
        return f'The columns named "{column.header_prefix}…" are read as one list of codes, "{name}".'
    if column.sources:
        return f'The columns {", ".join(column.sources[:30])} are read as {content}, "{name}".'
    return f'"{name}" is read as {content}{", of findings that are excluded" * column.excluded}.'


def _describe_term_matches(columns: dict[str, Column], ontology: Ontology) -> list[str]:
    columns = {name: column for name, column in columns.items() if column.type in ("number", "category")}
    unmatched = [n for n, c in columns.items() if not c.terms and not any(v.terms for v in c.values.values())]
    matched = len(columns) - len(unmatched)
    notices = [f"Matched {matched} of {len(columns)} columns to terms of {ontology.name}. Check them."]
    if unmatched:
        preview = ", ".join(unmatched[:30]) + (", …" if len(unmatched) > 30 else "")
        notices.append(f'No term for {preview}. Give a label, a synonym or an IRI under their "terms".')
    return notices if columns else []
