"""Time how long dcmtk's storescu takes to send a real T1 series to Overread and to Orthanc, both syncing each file.

./run python -m benchmarks.dicom
"""

import statistics
import tarfile
import tempfile
import time
from pathlib import Path

from overread_client.dicom import Dicom, DicomCaller
from tests.pacs import orthanc, tool
from tests.samples import DATA
from tests.stacks import running_stack

ROUNDS = 3


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with tarfile.open(DATA / "brain/dicom_t1/studyforrest_t1.tar.bz2") as archive:
            archive.extractall(folder / "t1", filter="data")
        files = sorted((folder / "t1").rglob("*.dcm"))
        (folder / "home").mkdir()
        with (
            running_stack(folder / "home", "embedded", OVERREAD_DICOM_QUIET_S="600") as stack,
            stack.client() as client,
            orthanc(folder / "orthanc", SyncStorageArea=True) as pacs,
        ):
            port = Dicom(client).allow(DicomCaller(ae_title="STORESCU")).listening.rpartition(":")[2]
            times = {("OVERREAD", port): [], ("ORTHANC", pacs.port): []}
            for _ in range(ROUNDS):
                tool("dcmodify", "-nb", "-gin", "-m", f"SeriesInstanceUID=2.25.{time.time_ns()}", *files)
                for (title, its_port), taken in times.items():
                    start = time.perf_counter()
                    tool("storescu", "-aec", title, "127.0.0.1", its_port, *files)
                    taken.append(time.perf_counter() - start)
        for (title, _), taken in times.items():
            print(f"{title}: {len(files)} instances in {statistics.median(taken):.2f} s")


if __name__ == "__main__":
    main()
