"""The client's exceptions."""


class BioinfuseError(Exception):
    pass


class Refused(BioinfuseError):
    """Invalid input, detected before the job started. `fields` maps each invalid field to its message."""

    def __init__(self, message: str, status: int | None = None, fields: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.fields = fields or {}


class Unavailable(BioinfuseError):
    """The gateway, its store or its broker is temporarily unreachable."""
