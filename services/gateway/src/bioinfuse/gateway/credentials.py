"""API keys and browser sessions. The store holds only hashes of their secrets.

keys/NAME.json         a named key; a revoked one stays, so that restoring a backup cannot reactivate it
sessions/HASH.json     a browser's session
"""

import hashlib
import hmac
import re
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import BaseModel, ValidationError

from bioinfuse.shared.errors import Conflict, Forbidden, InputError, NotFound
from bioinfuse.shared.runtime.jobs import ADMIN
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import Store

KEY_NAME_PATTERN = "[a-z0-9][a-z0-9_-]{0,39}"
SESSION_SECONDS = 12 * 3600


@dataclass(frozen=True)
class Principal:
    """The caller of a request, with the credential that it presented."""

    name: str
    is_admin: bool = False
    api_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)

    def can_access(self, owner: str) -> bool:
        return self.is_admin or self.name == owner

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden(f'This needs an admin\'s key, and "{self.name}" is not one.')


ADMINISTRATOR = Principal(ADMIN, is_admin=True)


class KeyView(BaseModel, frozen=True):
    name: str
    admin: bool
    created: datetime
    revoked: datetime | None = None


class KeyRecord(KeyView, frozen=True):
    sha256: str


class Session(BaseModel, frozen=True):
    name: str
    expires: float
    signature: str  # binds the session to the key that opened it


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _sign_token(token: str, key: KeyRecord) -> str:
    return hmac.new(key.sha256.encode(), token.encode(errors="replace"), hashlib.sha256).hexdigest()


class Credentials:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._admin_key = settings.api_key and KeyRecord(
            name=ADMIN,
            admin=True,
            created=datetime.now(UTC),
            sha256=_hash_secret(settings.api_key.get_secret_value()),
        )

    @property
    def are_required(self) -> bool:
        return bool(self._admin_key)

    def create_key(self, name: str, admin: bool) -> str:
        """Return a new key. It owns whatever an earlier, revoked key of the same name stored."""
        if not self.are_required:
            raise Conflict("This gateway checks no keys. Start it with BIOINFUSE_API_KEY, the admin's key.")
        if name == ADMIN or not re.fullmatch(KEY_NAME_PATTERN, name):
            raise InputError(
                f"{name[:80]!a} cannot name a key. Use up to 40 lower-case letters, digits, - and _, "
                f'other than "{ADMIN}".'
            )
        key, store_key = f"{name}.{secrets.token_urlsafe(32)}", f"keys/{name}.json"
        record = KeyRecord(name=name, admin=admin, created=datetime.now(UTC), sha256=_hash_secret(key))
        if (existing := self._read(store_key, KeyRecord)) and existing.revoked:
            self._store.write(store_key, record.model_dump_json().encode())
        elif not self._store.create(store_key, record.model_dump_json().encode()):
            raise Conflict(f'The key "{name}" exists. To replace it, revoke it first.')
        return key

    def revoke_key(self, name: str) -> None:
        if name == ADMIN:
            raise Conflict("The admin's key is BIOINFUSE_API_KEY. Change it there, and restart the gateway.")
        if not (record := self._find_active_key(name)):
            raise NotFound(f"There is no active key {name[:80]!a}.")
        revoked = record.model_copy(update={"revoked": datetime.now(UTC)})
        self._store.write(f"keys/{name}.json", revoked.model_dump_json().encode())

    def list_keys(self) -> list[KeyView]:
        return [key for entry in self._store.list_entries("keys") if (key := self._read(entry.key, KeyView))]

    def authenticate_admin_key(self, api_key: str) -> Principal | None:
        """Check for `BIOINFUSE_API_KEY`, which needs no access to the store."""
        matches = self._admin_key and hmac.compare_digest(_hash_secret(api_key), self._admin_key.sha256)
        return Principal(ADMIN, True, api_key) if matches else None

    def authenticate(self, api_key: str | None, session_token: str | None) -> Principal | None:
        if not self.are_required:
            return ADMINISTRATOR
        if api_key:
            if principal := self.authenticate_admin_key(api_key):
                return principal
            key = self._find_active_key(api_key.partition(".")[0])
            if key and hmac.compare_digest(_hash_secret(api_key), key.sha256):
                return Principal(key.name, key.admin, api_key)
        elif session_token and (session := self._read(self._get_session_key(session_token), Session)):
            key = self._find_active_key(session.name)
            if key and session.expires > time.time() and session.signature == _sign_token(session_token, key):
                return Principal(key.name, key.admin, session_token=session_token)
        return None

    def create_session(self, principal: Principal) -> str | None:
        """Return a session token if `principal` presented a key."""
        if not principal.api_key or not (key := self._find_active_key(principal.name)):
            return None
        token = secrets.token_urlsafe(32)
        session = Session(
            name=key.name, expires=time.time() + SESSION_SECONDS, signature=_sign_token(token, key)
        )
        self._store.write(self._get_session_key(token), session.model_dump_json().encode())
        return token

    def delete_session(self, token: str) -> None:
        self._store.delete(self._get_session_key(token))

    def _get_session_key(self, token: str) -> str:
        return f"sessions/{_hash_secret(token)}.json"

    def _find_active_key(self, name: str) -> KeyRecord | None:
        if name == ADMIN:
            return self._admin_key or None
        key = self._read(f"keys/{name}.json", KeyRecord) if re.fullmatch(KEY_NAME_PATTERN, name) else None
        return key if key and not key.revoked else None

    def _read[M: BaseModel](self, store_key: str, model: type[M]) -> M | None:
        try:
            return model.model_validate_json(self._store.read(store_key))
        except NotFound, ValidationError:
            return None
