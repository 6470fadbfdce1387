import asyncio

from redis import RedisError
from sqlalchemy.exc import InterfaceError

from overread_gateway.chores import regularly
from overread_runtime.outages import Outage


def test_a_chore_outlasts_any_fault_and_logs_all_but_outages(caplog):
    faults = [Outage("away"), KeyError(), RedisError(), InterfaceError("", (), Exception()), Outage("away")]

    def work():
        raise faults.pop() if faults else Outage("away")

    async def until_all_are_met():
        chore = asyncio.create_task(regularly(0, "The chore", work))
        while faults and not chore.done():
            await asyncio.sleep(0.001)
        return chore.cancel()

    assert asyncio.run(until_all_are_met())
    assert [(each.message, each.exc_info[0]) for each in caplog.records] == [("The chore broke off.", KeyError)]
