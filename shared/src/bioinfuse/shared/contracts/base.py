"""Base classes and field types of job specs and steps."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

SOURCES = ("artifact:", "builtin:", "job:")


class Ref(str):
    """A reference to an artifact: `artifact:ID`, `builtin:NAME`, `job:ID/OUTPUT` or `step:N/OUTPUT`."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_after_validator_function(
            cls._validate, core_schema.str_schema(max_length=500)
        )

    @classmethod
    def _validate(cls, text: str) -> Ref:
        if not text.startswith((*SOURCES, "step:")):
            raise ValueError(_NOT_A_SOURCE)
        return cls(text)


_NOT_A_SOURCE = (
    "expected artifact:ID, builtin:NAME or job:ID/OUTPUT. The gateway reads no paths: "
    "upload the file first, as the client does"
)


def _require_external_source(ref: Ref) -> Ref:
    if not ref.startswith(SOURCES):
        raise ValueError(_NOT_A_SOURCE)
    return ref


def wrap_in_list(value: Any) -> Any:
    """Let users write one item where a list is expected."""
    return [value] if isinstance(value, str) else value


def _validate_model_source(text: str) -> str:
    if text.startswith(SOURCES):
        return Ref(text)
    parts = text.split("/")
    is_valid = all(part[:1].isalnum() and part.isascii() and _is_hub_name_part(part) for part in parts)
    if len(parts) > 2 or not is_valid or ".." in text:
        raise ValueError(
            "expected a hub name such as google-bert/bert-base-uncased, a model directory, or job:ID/model"
        )
    return text


def _is_hub_name_part(part: str) -> bool:
    return all(character.isalnum() or character in "._-" for character in part)


def make_file_field(shape: Literal["one", "many", "named", "folder", "model", "table"]) -> Any:
    """Mark a field in the JSON schema, so that the client uploads its paths and the console offers files."""
    return Field(json_schema_extra={"x-file": shape})


Source = Annotated[Ref, AfterValidator(_require_external_source)]
Label = Annotated[str, Field(min_length=1, max_length=100)]
HubNameOrSource = Annotated[str, Field(max_length=200), AfterValidator(_validate_model_source)]

# In a spec, write `x: File` or, when optional, `x: File | None = None`.
File = Annotated[Source, make_file_field("one")]
FileOrDirectory = Annotated[Source, make_file_field("table")]
Directory = Annotated[Source, make_file_field("folder")]
Files = Annotated[
    list[Source], BeforeValidator(wrap_in_list), Field(max_length=10_000), make_file_field("many")
]
NamedFiles = Annotated[dict[Label, Source], Field(max_length=20), make_file_field("named")]
# A `Ref` (test with isinstance) or a hub name. A step's field for it is `Ref | str`.
ModelSource = Annotated[HubNameOrSource, make_file_field("model")]


def suggest_name(name: str, choices: Collection[str]) -> str:
    matches = get_close_matches(name[:80].lower(), choices, n=1)
    return f'Did you mean "{matches[0]}"?' if matches else f"The choices are {', '.join(choices)}."


class StrictModel(BaseModel):
    """A frozen model that rejects unknown fields and suggests the closest known name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_fields(cls, data: Any) -> Any:
        choices = [field.alias or name for name, field in cls.model_fields.items()]
        for name in data if isinstance(data, dict) else ():
            if name not in choices and name not in cls.model_fields:
                hint = suggest_name(str(name), choices)
                raise PydanticCustomError(
                    "unknown_field",
                    "unknown field. {hint}",
                    {"field": ascii(str(name)[:80])[1:-1], "hint": hint},
                )
        return data


ColumnChoice = Annotated[int, Field(ge=1, le=100_000)] | Annotated[str, Field(max_length=500)] | None


class EdgeColumns(StrictModel):
    source: ColumnChoice = Field(default=None, description="The column's name, or its number from 1.")
    target: ColumnChoice = Field(default=None, description="The column's name, or its number from 1.")
    predicate: ColumnChoice = Field(default=None, description="The relation type. An empty name ignores it.")
    weight: ColumnChoice = Field(default=None, description="The edge weight. An empty name ignores it.")

    @model_validator(mode="after")
    def _require_both_endpoints(self) -> Self:
        if bool(self.source) != bool(self.target):
            raise ValueError("give both `source` and `target`, or neither")
        return self

    def get_choices(self) -> dict[str, str | int]:
        return {
            role: column
            for role, column in self
            if column or (column == "" and role in ("predicate", "weight"))
        }


class JobSpec(StrictModel):
    """A job as users write it. A subclass sets `kind: Literal["name"] = "name"`; its docstring is its help.

    File fields that have a default must hold `Ref`s, such as `Ref("builtin:heart")`.
    """

    kind: str
    seed: int = Field(default=0, ge=0, lt=2**31, description="The same seed gives the same result.")
    # These two are excluded from `model_dump`, so that they never become a step's parameters.
    name: Label | None = Field(default=None, exclude=True, description="A name for the job, shown in lists.")
    timeout_minutes: float | None = Field(
        default=None,
        gt=0,
        le=10**6,
        exclude=True,
        description="Fail the job if one of its steps runs longer than this.",
    )


class Step(StrictModel):
    """A pure function of its fields. `Ref`s, at any depth, are inputs; all other values are parameters."""

    queue: ClassVar[str]
    # True for a step that reads an external service. Its result is cached for its own job only.
    external: ClassVar[bool] = False

    @classmethod
    def get_task_name(cls) -> str:
        """The Celery task's name, as Flower shows it: `embedder.embed-graph`."""
        words = "".join(
            f"-{character.lower()}" if character.isupper() else character for character in cls.__name__
        )
        return f"{cls.queue}.{words.lstrip('-')}"


def find_refs(value: object) -> Iterator[Ref]:
    """Yield every `Ref` in a spec, a step or a container of them."""
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, BaseModel):
        yield from find_refs(value.__dict__)
    elif isinstance(value, dict):
        yield from find_refs(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from find_refs(item)
