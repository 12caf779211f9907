import os

import anyio
import pytest

from broker.errors import TransientError
from broker.service.lanes import Lane


def test_work_past_the_limit_is_killed_and_a_death_spoils_nothing():
    async def story():
        patient = Lane(60)
        first = await patient.run("os:getpid")
        assert await patient.run("os:getpid") == first != os.getpid()
        with pytest.raises(TransientError, match="limit"):
            await Lane(0.2).run("time:sleep", 60)
        with pytest.raises(ProcessLookupError):
            os.kill(first, 0)
        with pytest.raises(TransientError, match="died"):
            await patient.run("os:_exit", 1)
        assert await patient.run("math:sqrt", 9) == 3

    anyio.run(story)
