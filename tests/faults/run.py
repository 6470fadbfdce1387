"""A calm run, the same inputs under faults, and the comparison."""

import math
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import cycle, islice

import psycopg
from redis import RedisError

from overread_runtime import artifacts
from overread_runtime.buckets import BucketStore
from overread_runtime.record import Record, schema
from tests.faults import callers
from tests.faults.site import HOSTS, STORES, Site
from tests.stacks import until

WORKERS = ("preprocess", "features", "train")
FAULTS = (
    *(("kill", kind) for kind in (*WORKERS, "gateway", "classify", "capture")),
    ("flush", "redis"),
    *(("restart", store) for store in STORES),
    ("cut", "workers"),
    ("cut", "gateway"),
    ("cut", "store"),
    ("cut", "classify"),
)
_ROUNDING = 1e-9  # a row's sums are rounded differently in a batch of another size. Files must agree exactly
_ON = {"workers": "preprocess", "gateway": "gateway", "classify": "classify"}


def strike(site, rng, fault, target, longest_s):
    """Says what it did."""
    if fault == "flush":
        until(lambda: _quietly(site.redis.flushall))
        return "flush redis"
    if fault == "cut":
        hosts = STORES if target == "store" else sorted({name.split()[-1] for name in site.named(_ON[target])})
        host, seconds = rng.choice(hosts), rng.uniform(1, longest_s)
        others = [each for each in ("clients", *HOSTS) if each != host]
        others = others if rng.random() < 0.5 or target in ("store", "classify") else [rng.choice(STORES)]
        with site.network.cut(host, others):
            time.sleep(seconds)
        return f"cut {host} from {others[0] if len(others) == 1 else 'all'} for {seconds:.0f} s"
    name, seconds = rng.choice(site.named(target)), rng.uniform(0, longest_s * 0.6) * (fault == "restart")
    if target in WORKERS:
        busy = f"SELECT 1 FROM jobs WHERE status = 'running' AND stage = '{target}'"
        with suppress(AssertionError):
            until(lambda: _quietly(lambda: site.query(busy)), longest_s)
    with site.killed(name):
        time.sleep(seconds)
    return f"kill -9 {name}" + f", down for {seconds:.0f} s" * (fault == "restart")


def _quietly(work):
    with suppress(RedisError, psycopg.OperationalError):
        return work()
    return None


def outcomes(site):
    """By reading: its patient, and all that it says."""
    rows = site.query(
        "SELECT r.id, patient, r.status, finding, r.problem FROM readings r JOIN cases c ON case_id = c.id"
    )
    return {reading: (patient, said) for reading, patient, *said in rows}


def settle(site):
    unfinished = "SELECT count(*) FROM jobs WHERE status IN ('queued', 'running', 'waiting')"
    until(lambda: _quietly(lambda: site.query(unfinished)) == [(0,)], callers.PATIENCE_S)


def distance(one, other):
    """The largest difference between their numbers, or infinity if anything else differs."""
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other)
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return distance([*one.values()], [other[name] for name in one])
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return max(map(distance, one, other), default=0)
    return 0 if one == other else math.inf


def storm(site, asking, rng, asked, contents, cohorts, faults, longest_s):
    """Each fault strikes during a burst of readings. Gives their ids, and the models trained meanwhile."""
    over, trained = threading.Event(), []

    def train(modality, name):
        trained.append((modality, asking.train(name, modality, cohorts[modality])))

    def keep_training():
        for number, modality in enumerate(cycle(cohorts)):
            train(modality, f"{modality} {number}")
            if over.wait(longest_s / 5):
                return

    rounds = (fault for _ in range(faults) for fault in rng.sample(FAULTS, len(FAULTS)))
    sent, started = [], time.monotonic()
    with ThreadPoolExecutor(8) as desks, ThreadPoolExecutor(8) as kiosks, ThreadPoolExecutor() as trainers:
        trainings = [trainers.submit(keep_training)]
        try:
            for number, (fault, target) in enumerate(islice(rounds, faults), 1):
                for place in range(len(sent), len(asked) * number // faults):
                    pool = kiosks if (given := asked[place]).kind == "visit" else desks
                    sent.append(pool.submit(asking.read, f"P-{place}", given, contents[given]))
                time.sleep(rng.uniform(0, 0.3))
                if target == "train":  # so that it has something to lose
                    trainings.append(trainers.submit(train, "table", f"struck {number}"))
                done = strike(site, rng, fault, target, longest_s)
                print(f"{time.monotonic() - started:5.0f} s  {number:3}  {done}", flush=True)
                if rng.random() < 0.75:  # or else the next fault strikes before this one is got over
                    wait([each for each, given in zip(sent, asked, strict=False) if given.kind != "visit"], 60)
        finally:
            over.set()
        for training in trainings:
            training.result()
    return [each.result() for each in sent], trained


def check_artifacts(site):
    """How many there are. Each is whole, and none was stored twice."""
    record, store = Record(site.home.env["OVERREAD_DATABASE_URL"]), BucketStore(site.home.env["OVERREAD_S3_URL"])
    with record.read() as db:
        rows = db.execute(schema.artifacts.select()).all()
    assert len({(a.case_id, a.model_id, a.kind, a.name, a.cache_key) for a in rows}) == len(rows)
    for artifact in rows:
        artifacts.fetch(store, artifact)
    return len(rows)


def main(folder, readings, faults, seed, longest_s):
    rng = random.Random(seed)
    asked, cohorts = callers.inputs(readings, rng), callers.cohorts()
    contents = {given: given.content() for given in dict.fromkeys(asked)}
    site = Site(folder, spares=readings >= 1000)
    asking = callers.Callers(site, seed)
    with ThreadPoolExecutor(4) as pool:
        models = dict(zip(cohorts, pool.map(asking.train, cohorts, cohorts, cohorts.values()), strict=True))
        calm_ids = list(pool.map(asking.read, map(str, contents), contents, contents.values()))
    settle(site)
    before = outcomes(site)
    calm = {given: before[reading][1] for given, reading in zip(contents, calm_ids, strict=True)}
    assert all(calm[given][0] == ("rejected" if given.kind == "broken" else "done") for given in calm)

    ids, trained = storm(site, asking, rng, asked, contents, cohorts, faults, longest_s)
    settle(site)
    after = outcomes(site)
    patients = Counter(patient for patient, _ in after.values())
    [(cases,)] = site.query("SELECT count(*) FROM cases WHERE id NOT IN (SELECT case_id FROM members)")
    pairs = zip(ids, asked, strict=True)
    distances = [(given.kind, distance(after[i][1], calm[given])) for i, given in pairs if i in after]
    wrong = {
        "lost": sum(reading not in after for reading in ids),
        "doubled": patients.total() - len(patients) + cases - len(after),
        "failed": site.query("SELECT count(*) FROM jobs WHERE status = 'failed'")[0][0],
        "unlike the calm run": sum(far > _ROUNDING * (kind == "row") for kind, far in distances),
        "models unlike the calm run": sum(model != models[modality] for modality, model in trained),
    }
    again = dict(site.query("SELECT task, count(*) FROM jobs WHERE setbacks > 0 GROUP BY task"))
    print(f"{len(ids)} readings {dict(Counter(given.kind for given in asked))}, {len(trained)} models, {faults} faults")
    print(f"{asking.repeats} calls repeated, workers lost by {again}, {check_artifacts(site)} artifacts whole")
    print("largest differences:", dict(sorted(distances)))
    print(", ".join(f"{count} {what}" for what, count in wrong.items()))
    assert not any(wrong.values())
