import pytest

from fuzzyseg.core.kernels import in_parallel, threads
from fuzzyseg.core.progress import Cancelled, quietly, report, reporting


def test_nested_parallel_maps_keep_their_order():
    with threads(3):
        table = in_parallel(lambda y: in_parallel(lambda x: (y, x), range(4)), range(9))
    assert table == [[(y, x) for x in range(4)] for y in range(9)]


def test_a_cancellation_stops_the_remaining_items():
    done = []

    def cancel_soon(_):
        if len(done) > 5:
            raise Cancelled

    with threads(2), reporting(cancel_soon), pytest.raises(Cancelled):
        in_parallel(done.append, range(1000))
    assert len(done) < 10


def test_quiet_reports_are_only_checkpoints():
    heard = []
    with reporting(heard.append):
        with quietly():
            report("inner", 0.5)
        report("outer", 1)
    assert [each and each.stage for each in heard] == [None, "outer"]
