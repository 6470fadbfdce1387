"""Hooks for schemathesis. Most calls name things that exist, none ends the run, and none names an outside address."""

import json
import os
import re
import zlib

import schemathesis

KNOWN, OWN_ADDRESS = json.loads(os.environ["FUZZ_KNOWN"]), os.environ["FUZZ_ADDRESS"]
FATAL = ("erase", "revoke_key", "remove_mapping")  # with the ids that it has seen in answers


def each_text(change, value, name=""):
    if isinstance(value, dict):
        return {key: each_text(change, each, str(key)) for key, each in value.items()}
    if isinstance(value, list):
        return [each_text(change, each, name) for each in value]
    return change(name, value) if isinstance(value, str) else value


@schemathesis.hook
def before_call(context, case, kwargs):
    luck = zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode())

    def chosen(kind, text):
        if case.operation.definition.raw["operationId"] in FATAL:
            return f"{text}0"
        if "://" in text or re.search("address|url|host", kind):
            return OWN_ADDRESS
        known = KNOWN.get(kind) or KNOWN.get(f"{kind}s")
        return known[luck // 5 % len(known)] if known and luck % 5 else text

    if isinstance(case.body, dict | list):
        case.body = each_text(chosen, case.body)
    if case.media_type == "multipart/related":
        case.headers["Content-Type"] = 'multipart/related; type="application/dicom"; boundary=cut'
    for kind, name in re.findall(r"([\w-]+)/{(\w+)}", case.operation.path):
        case.path_parameters[name] = chosen(kind, str(case.path_parameters[name]))


@schemathesis.serializer("multipart/related")
def as_dicom_part(context, value):
    content = value if isinstance(value, bytes) else getattr(value, "data", ascii(value).encode())
    return b"--cut\r\nContent-Type: application/dicom\r\n\r\n" + bytes(128) + b"DICM" + content + b"\r\n--cut--\r\n"
