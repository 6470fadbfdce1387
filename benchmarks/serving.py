"""Serve one WDBC model with Overread, MLServer and BentoML, on the same cores and under the same load from wrk.

    python -m venv ML && ML/bin/pip install mlserver mlserver-sklearn "protobuf<7" uvloop==0.21.0
    python -m venv BENTO && BENTO/bin/pip install bentoml scikit-learn
    ./run python -m benchmarks.serving --mlserver ML --bentoml BENTO [--million]

Each request is one row. A peer runs in several settings. In each it takes turns with Overread, since a shared
machine's speed drifts, and the figures are the medians of those rounds.
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import numpy as np

from tests import samples
from tests.stacks import BIN, running_stack, until

ROUNDS, SECONDS, CLIENTS = 5, 2, 32
# parallel_workers, max_batch_size and max_batch_time
MLSERVER = ((1, 0, 0), (0, 0, 0), (0, 16, 0.002), (0, 32, 0.005), (1, 32, 0.005))
BENTOML = ((1, False), (2, False), (1, True))  # workers, and whether they batch

FIT = """
import sys, joblib
from sklearn import datasets, linear_model, pipeline, preprocessing
model = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression())
joblib.dump(model.fit(*datasets.load_breast_cancer(return_X_y=True)), sys.argv[1])
"""
SERVICE = """
import bentoml, joblib, numpy

@bentoml.service(workers={workers}, logging={{"access": {{"enabled": False}}}}, metrics={{"enabled": False}})
class Breast:
    def __init__(self):
        self.model = joblib.load("model.joblib")

    @bentoml.api(batchable={batchable})
    def predict(self, rows: numpy.ndarray) -> numpy.ndarray:
        return self.model.predict_proba(rows)
"""
LOAD = """
local requests, sent = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("POST", nil, nil, body) end
end
function request() sent = sent + 1; return requests[sent % #requests + 1] end
function done(all, latency)
  local failed = all.errors.status + all.errors.read + all.errors.write + all.errors.timeout
  print(all.requests - failed, all.duration, latency:percentile(50), latency:percentile(99), failed)
end
"""


class Target(NamedTuple):
    name: str
    url: str
    bodies: list
    headers: tuple[str, ...] = ()


class Served(NamedTuple):
    rate: float  # requests a second from many clients
    p99_ms: float
    alone_ms: float  # one client's median


def load(target: Target, folder: Path) -> Served:
    (folder / "load.lua").write_text(LOAD)
    (folder / "bodies").write_text("\n".join(map(json.dumps, target.bodies)))

    def run(clients: int, seconds: int) -> tuple[float, float, float]:
        options = [f"-H{header}" for header in ("Content-Type: application/json", *target.headers)]
        command = ["wrk", "-t1", f"-c{clients}", f"-d{seconds}", "-sload.lua", *options, target.url, "--", "bodies"]
        last = subprocess.check_output(command, cwd=folder, text=True).splitlines()[-1]
        answered, microseconds, median, p99, failed = map(float, last.split())
        assert not failed or target.name != "Overread"
        return answered / microseconds * 1e6, p99 / 1000, median / 1000

    os.sync()  # what others have written would slow each commit
    return Served(*run(CLIENTS, SECONDS)[:2], run(1, 1)[2])


def side_by_side(theirs: Target, ours: Target, folder: Path) -> Served:
    """Print both and their ratios, and give the peer's."""
    load(theirs, folder)  # warms it up
    medians = np.median([[load(theirs, folder), load(ours, folder)] for _ in range(ROUNDS)], axis=0)
    for target, (rate, p99_ms, alone_ms) in zip((theirs, ours), medians, strict=True):
        print(f"{target.name:44}{rate:12,.0f}{p99_ms:12.1f}{alone_ms:12.2f}")
    print(f"{'':44}{''.join(f'{ratio:11.2f}x' for ratio in medians[1] / medians[0])}", flush=True)
    return Served(*medians[0])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


@contextmanager
def peer(command: list, folder: Path, ready: str):
    def answers() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(ready, trust_env=False, verify=False).is_success

    env = os.environ | {"OMP_NUM_THREADS": "1", "BENTOML_HOME": str(folder), "BENTOML_DO_NOT_TRACK": "true"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=env, process_group=0, **quiet) as process:
        try:
            until(answers)
            yield
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def mlserver(environment: Path, folder: Path, rows: list):
    subprocess.run([environment / "bin/python", "-c", FIT, folder / "model.joblib"], check=True)
    inputs = ({"name": "x", "shape": [1, len(row)], "datatype": "FP64", "data": row} for row in rows)
    bodies = [{"inputs": [each], "outputs": [{"name": "predict_proba"}]} for each in inputs]
    for workers, size, wait_s in MLSERVER:
        ports = {"http_port": free_port(), "grpc_port": free_port(), "host": "127.0.0.1"}
        settings = {"debug": False, "parallel_workers": workers, "metrics_endpoint": None, **ports}
        model = {"name": "breast", "implementation": "mlserver_sklearn.SKLearnModel"}
        model |= {"max_batch_size": size, "max_batch_time": wait_s, "parameters": {"uri": "model.joblib"}}
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "model-settings.json").write_text(json.dumps(model))
        url = f"http://127.0.0.1:{ports['http_port']}/v2/models/breast"
        with peer([environment / "bin/mlserver", "start", "."], folder, f"{url}/ready"):
            yield Target(f"MLServer, {workers} workers, batches of {size or 1}", f"{url}/infer", bodies)


def bentoml(environment: Path, folder: Path, rows: list):
    subprocess.run([environment / "bin/python", "-c", FIT, folder / "model.joblib"], check=True)
    for workers, batchable in BENTOML:
        (folder / "service.py").write_text(SERVICE.format(workers=workers, batchable=batchable))
        url = f"http://127.0.0.1:{(port := free_port())}"
        command = [environment / "bin/bentoml", "serve", "service:Breast", "--host", "127.0.0.1", "--port", str(port)]
        with peer(command, folder, f"{url}/readyz"):
            name = f"BentoML, {workers} workers{', batching' * batchable}"
            yield Target(name, f"{url}/predict", [{"rows": [row]} for row in rows])


def rows_a_second(stack, folder: Path, table, count: int) -> float:
    table.sample(count, replace=True, random_state=0).to_csv(folder / "many.csv", index=False)
    start = time.perf_counter()
    with (folder / "readings").open("w") as readings:
        command = [BIN / "overread", "read", "breast", folder / "many.csv", "--json"]
        subprocess.run(command, env=stack.env, stdout=readings, stderr=subprocess.DEVNULL, check=True)
    rate = count / (time.perf_counter() - start)
    with (folder / "readings").open() as readings:
        assert sum(1 for _ in readings) == count
    print(f"{f'overread read, {count:,} rows':44}{rate:12,.0f}", flush=True)
    return rate


def main(folder: Path, asked: argparse.Namespace) -> None:
    (table := samples.wdbc()).to_csv(folder / "wdbc.csv", index=False)
    table = table.select_dtypes(float)
    print(f"{'':44}{'requests/s':>12}{'p99, ms':>12}{'alone, ms':>12}")
    (folder / "home").mkdir()
    with running_stack(folder / "home", "embedded") as stack:
        stack.run("train", "table", folder / "wdbc.csv", "--name", "breast", "--classifier", "logistic")
        headers = (f"Authorization: Bearer {stack.key('integration')}", "Prefer: wait=10")
        bodies = [{"measurements": row} for row in table.to_dict("records")]
        ours, rates = Target("Overread", f"{stack.url}/v1/models/breast/readings", bodies, headers), []
        for serve, environment in ((bentoml, asked.bentoml), (mlserver, asked.mlserver)):
            for theirs in serve(environment.absolute(), folder, table.values.tolist()) if environment else ():
                rates.append(side_by_side(theirs, ours, folder).rate)
        for count in (10**5, 10**6)[: 1 + asked.million]:
            rate = rows_a_second(stack, folder, table, count)
            print(f"{'  against the best peer':44}{rate / max(rates, default=float('nan')):11.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlserver", type=Path, metavar="ENVIRONMENT")
    parser.add_argument("--bentoml", type=Path, metavar="ENVIRONMENT")
    parser.add_argument("--million", action="store_true", help="also read a table of a million rows")
    with TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
