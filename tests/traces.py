"""Search all that an installation has stored, byte by byte, as a privacy officer's check would."""

import gzip
import io
import zipfile
from urllib.parse import urlsplit

import psycopg
from minio import Minio
from redis import Redis


def bucket_of(home):
    parts = urlsplit(home.env["OVERREAD_S3_URL"])
    address = parts.netloc.rpartition("@")[2]
    return Minio(endpoint=address, access_key=parts.username, secret_key=parts.password, secure=False), parts.path[1:]


def _stored(home):
    yield from ((str(path), path.read_bytes()) for path in home.path.rglob("*") if path.is_file())
    if "OVERREAD_S3_URL" in home.env:
        minio, bucket = bucket_of(home)
        for each in minio.list_objects(bucket_name=bucket, include_version=True):
            if not each.is_delete_marker:
                with minio.get_object(
                    bucket_name=bucket, object_name=each.object_name, version_id=each.version_id
                ) as it:
                    yield each.object_name, it.read()
    if "OVERREAD_DATABASE_URL" in home.env:
        with psycopg.connect(home.env["OVERREAD_DATABASE_URL"], autocommit=True) as db:
            db.execute("CHECKPOINT")
            yield from db.execute(
                "SELECT relname, pg_read_binary_file(pg_relation_filepath(oid), 0, 1000000000, true) FROM pg_class "
                "WHERE pg_relation_filepath(oid) IS NOT NULL AND (oid > 16383 OR relname LIKE 'pg_statistic%')"
            )
    if "OVERREAD_REDIS_URL" in home.env:
        with Redis.from_url(home.env["OVERREAD_REDIS_URL"]) as redis:
            yield from ((key, key + (redis.dump(key) or b"")) for key in redis.scan_iter())


def _unpacked(content):
    if content.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def traces(home, *needles):
    """The places that hold any of the needles. Text is found in either case."""
    found = set()
    for place, content in _stored(home):
        plain = _unpacked(content or b"")
        lower = plain.lower()
        if any(each.lower().encode() in lower if isinstance(each, str) else each in plain for each in needles):
            found.add(place)
    return found
