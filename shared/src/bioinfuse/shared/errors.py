"""Exceptions that are reported to users as a message instead of a traceback."""

import errno


class UserFacingError(Exception):
    """An error whose message is written for the person who submitted the job."""

    user_facing = True  # lets the client identify these errors without importing server code


class InputError(UserFacingError, ValueError):
    """Invalid input. The message names the file, the location, the value and the fix."""


class NotFound(UserFacingError, LookupError):
    """No such job, artifact or object."""


class Forbidden(UserFacingError):
    """The request needs an admin's key."""


class Conflict(UserFacingError):
    """The request conflicts with the state of its job or artifact."""


class StoreError(UserFacingError):
    """The store is full, denies access, or is corrupt. An immediate retry will not help."""


class Corrupt(StoreError):
    """An object in the store is corrupt, or is referenced but missing."""


class StoreFull(StoreError):
    """The store has no space for a write."""


class StoreUnavailable(StoreError):
    """The store is temporarily unreachable."""


class Interrupted(Exception):
    """Raised by a step that saved a checkpoint because its worker is shutting down."""


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
