"""The browser's readers of archives, against Python's writers, and the other way round."""

import io
import tarfile
import zipfile

import pytest

FILES = {"a/é.png": b"first" * 300, f"{'long/' * 40}b.png": b"x" * 512, "empty.png": b""}
UNPACK = """async ([path, bytes]) => {
    const {membersOf} = await import("/console/files/archives.js");
    const members = await membersOf({path, blob: new Blob([new Uint8Array(bytes)])}).catch((error) => error.message);
    return members.map ? Promise.all(members.map(async ({path, blob}) => [path, await blob.text()])) : members;
}"""
PACK = """async (texts) => {
    const {tarOf} = await import("/console/files/archives.js");
    return [...new Uint8Array(await tarOf(texts.map((text) => new Blob([text]))).arrayBuffer())];
}"""


def zipped(compression):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        archive.comment = b"A comment follows the directory."
        archive.mkdir("a")
        for name, data in FILES.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(mode, format):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode, format=format) as archive:
        for name, data in FILES.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def test_archives_open_as_they_are_saved_or_say_why_not(visitor):
    def unpacked(name, content):
        return visitor.page.evaluate(UNPACK, [name, list(content)])

    visitor.open("/")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 10)
        large = zipped(zipfile.ZIP_DEFLATED)
    archives = [("a.zip", each) for each in (zipped(zipfile.ZIP_STORED), zipped(zipfile.ZIP_DEFLATED), large)]
    archives += [("a.tar", tarred("w", each)) for each in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT)]
    for name, content in [*archives, ("a.tgz", tarred("w:gz", tarfile.PAX_FORMAT))]:
        assert {path: text.encode() for path, text in unpacked(name, content)} == FILES
        assert "cut off or damaged" in unpacked(name, content[: min(1000, len(content) // 2)])
    assert "compression" in unpacked("a.zip", zipped(zipfile.ZIP_BZIP2))

    texts = [data.decode() for data in FILES.values()]
    with tarfile.open(fileobj=io.BytesIO(bytes(visitor.page.evaluate(PACK, texts)))) as archive:
        assert [archive.extractfile(member).read() for member in archive] == list(FILES.values())
