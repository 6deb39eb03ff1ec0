"""The schema and parser of mapping files."""

import re
import unicodedata
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    model_validator,
)

from bioinfuse.shared.builtin import list_builtin_files
from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import read_text

FORMAT = 1
MAX_COLUMNS = 5_000
MAX_VALUES = 200
MAX_CLASSES = 2_000
MAX_MAPPING_BYTES = 8 * 2**20
MISSING_MARKERS = ["?", "NA", "N/A", "NaN", "null", "#N/A", "."]

type ColumnTypeName = Literal["number", "category", "code", "code_list"]
type OutcomeType = Literal["binary", "multiclass", "survival"]
StringList = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _MappingModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data or {}
        for name in data:
            if name not in cls.model_fields:
                close_matches = get_close_matches(str(name).lower(), cls.model_fields, 1) or cls.model_fields
                raise ValueError(f'unknown field "{name}". Did you mean {" or ".join(close_matches)}?')
        return {name: value for name, value in data.items() if value != ""}


class Value(_MappingModel):
    """A category, or a bin from the previous bin's `below` (inclusive) to its own (exclusive)."""

    spellings: StringList = []
    below: FiniteFloat | None = None
    terms: StringList = []  # candidates; the first that the ontology has is used


_TYPES_BY_FIELD = {
    **dict.fromkeys(("bins", "range", "part"), ("number",)),
    **dict.fromkeys(("values", "blank"), ("category",)),
    **dict.fromkeys(("system", "excluded", "excluded_if"), ("code", "code_list")),
    **dict.fromkeys(("separator", "header_prefix"), ("code_list",)),
    "sources": ("number", "code_list"),
}


class Column(_MappingModel):
    type: ColumnTypeName
    label: str = ""
    unit: str = ""
    role: Literal["age", "sex"] | None = None  # the report has a subgroup analysis for each role
    aliases: StringList = []
    missing: StringList = []
    range: tuple[FiniteFloat, FiniteFloat] | None = None
    terms: StringList = []
    values: dict[str, Value] = Field({}, max_length=MAX_VALUES)
    bins: dict[str, Value] = Field({}, max_length=MAX_VALUES)
    blank: str = ""  # the category that an empty cell stands for
    missing_indicator: bool | None = None  # whether being missing is a feature; by default from the table
    sources: StringList = []  # the table columns to read, if they are not named like this one
    part: Annotated[int, Field(ge=1, le=2)] | None = None  # of a pair such as 120/80
    separator: str = ""
    system: Literal["icd9", "icd10", "atc"] | None = None
    header_prefix: str = ""  # every column whose name is a code with this prefix is that code's tick box
    excluded: bool = False  # the codes are findings that the patient does not have
    excluded_if: dict[str, StringList] = {}  # a column, and its values that mark a row's code as excluded

    @property
    def levels(self) -> dict[str, Value]:
        """The categories or the bins: each is a value node."""
        return self.bins if self.type == "number" else self.values

    @property
    def edges(self) -> list[float]:
        return [level.below for level in self.bins.values() if level.below is not None]

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        for name, types in _TYPES_BY_FIELD.items():
            if getattr(self, name) and self.type not in types:
                raise ValueError(f'"{name}" belongs to the type {" or ".join(types)}, not to {self.type}')
        if self.part and len(self.sources) != 1:
            raise ValueError('"part" needs the one column of pairs under "sources"')
        if (
            self.blank
            and self.values
            and normalize_category(self.blank) not in map(normalize_category, self.values)
        ):
            raise ValueError(f'"blank" is "{self.blank}", which is not among the "values"')
        if self.bins and [b.below for b in self.bins.values()] != [*sorted(set(self.edges)), None]:
            raise ValueError('each bin but the last needs a "below" that is higher than the one before it')
        _check_distinct_spellings([[name, *value.spellings] for name, value in self.values.items()])
        return self


class Outcome(_MappingModel):
    column: str
    type: OutcomeType = "binary"
    time: str | None = None  # survival: the column of follow-up times
    unit: str = ""  # of `time`
    label: str = ""
    aliases: StringList = []
    positive: StringList = []  # survival: the event
    negative: StringList = []  # survival: censored
    classes: StringList = Field([], max_length=MAX_CLASSES)  # multiclass; by default those in the table
    blank: Literal["unknown", "negative"] | None = None
    missing: StringList = []
    terms: StringList = []

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if bool(self.time) != (self.type == "survival"):
            raise ValueError('"type: survival" and "time", the column of follow-up times, require each other')
        if self.type == "multiclass":
            if self.positive or self.negative:
                raise ValueError('a multiclass outcome has "classes", not "positive" and "negative"')
        elif self.classes:
            raise ValueError('"classes" require "type: multiclass"')
        elif not self.positive or not (self.negative or self.blank == "negative"):
            raise ValueError(f'a {self.type} outcome needs the values of both "positive" and "negative"')
        _check_distinct_spellings([self.positive, self.negative, *([name] for name in self.classes)])
        return self

    @property
    def class_names(self) -> list[str]:
        names = {"binary": ["negative", "positive"], "survival": ["censored", "event"]}
        return names.get(self.type, self.classes)


class Mapping(_MappingModel):
    format: int = FORMAT
    outcome: Outcome
    columns: dict[str, Column] = Field(min_length=1, max_length=MAX_COLUMNS)
    id: str | None = None  # the patient's identifier; a patient's rows share a fold
    merge_rows: bool = False  # whether a patient's rows are merged into one
    group: str | None = None  # rows that share this column's value share a fold
    patient_terms: StringList = ["Patient"]
    missing: StringList = MISSING_MARKERS
    decimal: Literal[".", ","] | None = None
    headerless: StringList = []  # the columns of a file without a header
    left_out: dict[str, str] = {}  # the columns that are no features, with the reasons that the report gives
    keep: StringList = []  # the columns that a study uses even if they appear to leak the outcome
    simulated: bool = False  # the table is made up, which the report then says
    hint: str = ""  # added to the message about a value that is not allowed

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.format > FORMAT:
            raise ValueError(f"format {self.format} is newer than this release reads. Upgrade bioinfuse")
        if self.outcome.column in self.columns:
            raise ValueError(f'the outcome "{self.outcome.column}" must not be listed under "columns" too')
        if self.merge_rows and not self.id:
            raise ValueError('"merge_rows" needs "id", the column that identifies a patient')
        return self

    def get_label(self, column: str) -> str:
        return self.columns[column].label or column


def _check_distinct_spellings(groups: list[list[str]]) -> None:
    group_by_spelling: dict[str, int] = {}
    for index, spellings in enumerate(groups):
        for text in spellings:
            if group_by_spelling.setdefault(normalize_category(text), index) != index:
                raise ValueError(f'the spelling "{text}" stands for two different values')


class _StringLoader(yaml.BaseLoader):
    """Loads scalars as strings, which preserves `no` and `1.10`. Rejects duplicate keys and aliases."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases (*name) are not read", problem_mark=self.get_mark())
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen: set[str] = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f'"{key.value}" is given twice', problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_mapping(path: Path) -> Mapping:
    text = read_text(path, MAX_MAPPING_BYTES)
    try:
        return _parse_mapping(text, path.name)
    except InputError:
        # YAML takes these characters for text, and its own message would not show them.
        if match := re.search(r"(?m)(^[ -]*|^[^#\n]*?[:,{] *)([\xa0\u2000-\u200b\u202f\u3000])", text):
            line, name = text.count("\n", 0, match.end()) + 1, unicodedata.name(match[2]).lower()
            raise InputError(
                f"{path.name}, line {line}: found a {name.replace('no-break', 'non-breaking')} "
                f"(U+{ord(match[2]):04X}), which YAML does not read as a space. Replace it with a "
                "plain space."
            ) from None
        raise


def _parse_mapping(text: str, source: str) -> Mapping:
    try:
        return Mapping.model_validate(_parse_fields(text, source))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ", at " + ".".join(map(str, first_error["loc"])) if first_error["loc"] else ""
        raise InputError(f"{source}{location}: {first_error['msg'].removeprefix('Value error, ')}") from None


def _parse_fields(text: str, source: str) -> dict[str, Any]:
    try:
        fields = yaml.load(text, _StringLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError, RecursionError:
        raise InputError(f"{source}: not valid YAML.") from None
    if not isinstance(fields, dict):
        raise InputError(
            f'{source}: expected a mapping with "outcome" and "columns". See `bioinfuse mapping`.'
        )
    base = fields.pop("extends", None)
    if base is None:
        return fields
    builtins = {f"builtin:{path.name}": path for path in list_builtin_files().values()}
    if f"{base}.yaml" not in builtins:
        raise InputError(
            f'{source}, at extends: expected a built-in mapping such as builtin:heart, not "{base}".'
        )
    merged: dict[str, Any] = _merge_fields(
        _parse_fields(builtins[f"{base}.yaml"].read_text("utf-8"), base), fields
    )
    return merged


def _merge_fields(base: Any, overrides: Any) -> Any:
    """Merge `overrides` into `base` recursively. The value `null` removes a field."""
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    merged = base | {name: _merge_fields(base.get(name), value) for name, value in overrides.items()}
    return {name: value for name, value in merged.items() if overrides.get(name) != "null"}
