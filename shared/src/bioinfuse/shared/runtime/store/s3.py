"""A store in a bucket on MinIO or any other S3 server."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import certifi
import urllib3
from minio import Minio
from minio.credentials.credentials import Credentials
from minio.credentials.providers import IamAwsProvider, Provider, StaticProvider
from minio.error import InvalidResponseError, S3Error, ServerError

from bioinfuse.shared.errors import NotFound, StoreError, StoreFull, StoreUnavailable
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store.base import CHUNK_BYTES, Entry, Store

PART_BYTES = 16 * 2**20
TRANSIENT_ERROR_CODES = {
    "ConditionalRequestConflict",
    "InternalError",
    "RequestTimeout",
    "ServiceUnavailable",
    "XMinioServerNotInitialized",
    "NoSuchUpload",
}


@contextmanager
def _translate_errors(key: str) -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        code = error.code or ""
        if code == "NoSuchKey":
            raise NotFound(f"The store has no {key}.") from None
        if code in TRANSIENT_ERROR_CODES or code.startswith("SlowDown"):
            raise StoreUnavailable(f"The store is busy or starting ({code}).") from None
        if "StorageFull" in code or "Quota" in code:
            raise StoreFull(
                "The store is full. Delete some jobs and run `bioinfuse gc`, then retry."
            ) from None
        raise StoreError(f"The store refused {key}: {code}, {error.message}") from None
    except (urllib3.exceptions.HTTPError, ServerError, InvalidResponseError) as error:
        raise StoreUnavailable(f"The store cannot be reached ({type(error).__name__}).") from None


class _RoleProvider(IamAwsProvider):
    def retrieve(self) -> Credentials:
        try:
            return super().retrieve()
        except (ValueError, KeyError, OSError) as error:
            raise StoreUnavailable(
                f"The IAM role's credentials cannot be fetched ({type(error).__name__})."
            ) from None


def _create_credentials_provider(settings: Settings) -> Provider:
    if settings.s3_iam_role:
        return _RoleProvider()
    if not (settings.s3_access_key and settings.s3_secret_key):
        raise StoreError(
            "Set BIOINFUSE_S3_ACCESS_KEY and BIOINFUSE_S3_SECRET_KEY, or BIOINFUSE_S3_IAM_ROLE=true."
        )
    token = settings.s3_session_token and settings.s3_session_token.get_secret_value()
    return StaticProvider(settings.s3_access_key, settings.s3_secret_key.get_secret_value(), token or None)


class S3Store(Store):
    def __init__(self, settings: Settings) -> None:
        address = urlsplit(settings.s3_endpoint or "")
        if address.scheme not in ("http", "https"):
            raise StoreError("BIOINFUSE_S3_ENDPOINT must start with http:// or https://.")
        self._bucket = settings.s3_bucket
        # The SDK reads the region from an AWS host name, and would otherwise send a request to find it.
        is_aws = re.search(r"\.amazonaws\.com(\.cn)?$", address.hostname or "")
        self._client = Minio(
            endpoint=address.netloc,
            credentials=_create_credentials_provider(settings),
            secure=address.scheme == "https",
            region=settings.s3_region or (None if is_aws else "us-east-1"),
            http_client=urllib3.PoolManager(
                maxsize=32,
                timeout=urllib3.Timeout(connect=3, read=60),
                ca_certs=os.environ.get("SSL_CERT_FILE") or certifi.where(),
                # Concurrent PUTs of one key occasionally reset the connection.
                retries=urllib3.Retry(total=3, backoff_factor=0.05, status_forcelist=[500, 502, 503, 504]),
            ),
        )

    def make_bucket(self) -> None:
        with _translate_errors(self._bucket):
            try:
                if not self._client.bucket_exists(self._bucket):
                    self._client.make_bucket(self._bucket)
            except S3Error as error:
                if error.code != "BucketAlreadyOwnedByYou":
                    raise

    def stream(self, key: str) -> Iterator[bytes]:
        with _translate_errors(key):
            response = self._client.get_object(self._bucket, key)
            try:
                yield from response.stream(CHUNK_BYTES)
            finally:
                response.close()
                response.release_conn()

    def write(self, key: str, data: bytes | Path) -> None:
        size = data.stat().st_size if isinstance(data, Path) else len(data)
        with _translate_errors(key), data.open("rb") if isinstance(data, Path) else io.BytesIO(data) as file:
            # One part at a time: the SDK's parallel upload reads ahead without bound.
            result = self._client.put_object(
                self._bucket, key, file, size, part_size=PART_BYTES, num_parallel_uploads=1
            )
        # Completing a multipart upload can fail after status 200 is sent. The SDK ignores that error body.
        if not result.etag:
            raise StoreUnavailable(f"The store did not complete the upload of {key}.")

    def create(self, key: str, data: bytes) -> bool:
        with _translate_errors(key):
            try:
                # The public `put_object` would send this header as user metadata.
                self._client._put_object(self._bucket, key, data, headers={"If-None-Match": "*"})
            except S3Error as error:
                if error.code != "PreconditionFailed":
                    raise
                return self._contains(key, data)
        return True

    def get_size(self, key: str) -> int | None:
        with suppress(NotFound), _translate_errors(key):
            return self._client.stat_object(self._bucket, key).size
        return None

    def list_entries(self, prefix: str, after: str = "", batch_size: int = 1000) -> Iterator[Entry]:
        with _translate_errors(prefix):
            # The public `list_objects` always fetches 1,000 keys, which is too slow for a page of jobs.
            for s3_object in self._client._list_objects(
                self._bucket,
                prefix=f"{prefix}/",
                start_after=after or None,
                max_keys=batch_size,
                encoding_type="url",
            ):
                modified = s3_object.last_modified.timestamp() if s3_object.last_modified else 0.0
                yield Entry(s3_object.object_name or "", s3_object.size or 0, modified, s3_object.etag or "")

    def delete(self, key: str) -> None:
        with _translate_errors(key):
            self._client.remove_object(self._bucket, key)
