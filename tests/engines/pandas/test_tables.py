import datetime
import decimal

import simsnap
from simsnap.model.errors import UnsupportedError

import numpy as np
import pandas as pd
import pytest

from tests.conformance import Scene, suite
from tests.routes import edited, routes, through_file

pytestmark = pytest.mark.filterwarnings("error::simsnap.InexactWarning")


def columns():
    times = pd.date_range("2021-11-07 00:30", periods=3, freq="h", tz="America/New_York")
    return {
        "float": np.array([np.nan, -0.0, 5e-324]),
        "int": np.arange(3, dtype=np.int8),
        "complex": np.arange(3) * 1j,
        "text": ["a", None, "ü"],
        "string": pd.array(["a", None, "c"], "string"),
        "objects": [[1], decimal.Decimal(2), pd.NA],
        "category": pd.Categorical(["b", None, "a"], ["b", "a", "unused"], ordered=True),
        "nullable": pd.array([2**62 + 1, None, 3], "Int64"),
        "flag": pd.array([True, None, False]),
        "naive": pd.to_datetime(["2020-01-01", None, "2021-01-01"]).as_unit("s"),
        "zoned": times,
        "span": pd.to_timedelta([1, None, 3], "ms"),
        "period": pd.period_range("2020", periods=3, freq="Q-FEB"),
        "interval": pd.interval_range(0, 3, closed="left"),
        "sparse": pd.arrays.SparseArray([0, 0, 1.5], fill_value=0),
    }


def tables():
    frame = pd.DataFrame(columns()).set_flags(allows_duplicate_labels=False)
    frame.attrs["source"] = ["test"]
    levels = pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["x", None])[1:]
    return {
        "frame": frame,
        "twice": pd.DataFrame(np.eye(3), levels, ["a", "a", ("b", 1)]),
        "no rows": frame[:0],
        "no columns": pd.DataFrame(index=[1, 2]),
        **{
            name: pd.Series(column, pd.Index(column), name=name)
            for name, column in columns().items()
        },
    }


@pytest.mark.slow
@routes
@pytest.mark.parametrize("build", [tables, lambda: {"frame": pd.DataFrame({"other": [1]})}])
def test_frames_and_series_of_every_dtype(route, build):
    def disturb(sim):
        sim["frame"].loc[0, "objects"].append(2)
        sim["frame"].attrs["source"].clear()
        sim["frame"].loc[1, "int"] = 9
        sim["frame"]["new"] = sim["frame"].pop("float")
        sim["twice"].drop(index="a", inplace=True)
        sim["float"].iloc[1] = 0.0
        sim["zoned"].name = sim["zoned"].index.name = "renamed"

    back = route(tables(), disturb, build)
    for name, wanted in tables().items():
        check = (
            pd.testing.assert_frame_equal if wanted.ndim == 2 else pd.testing.assert_series_equal
        )
        check(back[name], wanted, check_exact=True, check_index_type=True)
        assert back[name].attrs == wanted.attrs
    assert back["float"].to_numpy().tobytes() == columns()["float"].tobytes()


def values():
    zoned = pd.Timestamp("2021-11-07 06:30:00.000000001", tz="UTC").tz_convert("America/New_York")
    holidays = pd.offsets.CustomBusinessDay(2, holidays=["2020-01-02"], weekmask="Mon Thu")
    return [
        *(
            zoned,
            pd.Timestamp("2020").as_unit("s"),
            pd.Timedelta(1),
            pd.Period("2020-03"),
            pd.NA,
            pd.NaT,
        ),
        pd.Timestamp("2020", tz=datetime.timezone(datetime.timedelta(hours=2))),
        *(pd.Interval(zoned, zoned), holidays, pd.DateOffset(months=1), pd.offsets.BusinessHour()),
        *(pd.CategoricalDtype(["a"]), pd.Int8Dtype(), pd.RangeIndex(9, 0, -2, name="r")),
        *(pd.array([1, None]), pd.array(["a"]), pd.Categorical([1]), pd.Series([1]).array),
        {zoned: 1},
    ]


@routes
def test_timestamps_and_other_values(route):
    def disturb(sim):
        sim[-5][0], sim[-6].name = 7, "other"

    back = route(values(), disturb, lambda: [None])
    assert repr(back) == repr(values()) and back[8] == values()[8] and back[-1][back[0]] == 1
    assert back[1].unit == "s" and back[4] is pd.NA and back[5] is pd.NaT


@routes
@pytest.mark.parametrize("order", "CF")
def test_the_layout_that_decides_how_sums_round_is_kept(route, order):
    def sums(frame):
        return [frame.to_numpy().sum(axis).tobytes() for axis in (0, 1)]

    numbers = np.random.default_rng(0).normal(size=(300, 20))
    frames = {each: pd.DataFrame(np.array(numbers, order=each), copy=False) for each in "CF"}
    wanted = sums(frames[order])
    assert sums(frames["C"]) != sums(frames["F"])
    back = route([frames[order]], lambda sim: sim[0].pop(3), lambda: [None])
    assert sums(back[0]) == wanted


@routes
def test_a_frame_over_an_array_of_the_simulation_stays_there(route):
    def disturb(sim):
        sim["array"] += 5
        sim["frame"]["new"] = "x"

    array = np.zeros((2, 2))
    sim = {"frame": pd.DataFrame(array, copy=False), "array": array}
    back = route(sim, disturb, lambda: {"frame": pd.DataFrame([[0.0, 0], [0, 0]])})
    back["array"] += 1
    assert back["frame"].to_numpy().tolist() == [[1, 1], [1, 1]]


def test_a_restore_is_in_place_and_leaves_lazy_copies_alone():
    frame = pd.DataFrame({"a": [1.0], "b": [1]})
    sim = {"frame": frame}
    for snap in (simsnap.save(sim), through_file(simsnap.save(sim))):
        frame.loc[0, "a"], frame.loc[0, "b"] = 2, 1
        logged = frame.copy(deep=False)
        simsnap.restore(sim, snap)
        assert sim["frame"] is frame and frame.loc[0, "a"] == 1
        frame.loc[0, "b"] = 5
        assert logged.to_numpy().tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("path", "changes"),
    [
        ("/pandas/values/codes", {"values": np.array([9], np.int8)}),
        ("/pandas/values/codes", {"values": np.zeros(5, np.int8)}),
        ("/pandas/values", {"kind": "pickle"}),
    ],
)
def test_a_damaged_series_is_refused_and_nothing_changes(path, changes):
    snap = edited(simsnap.save([pd.Series(["a"], dtype="category")]), f"/0{path}", **changes)
    sim = [pd.Series([1])]
    with pytest.raises(simsnap.SnapshotError, match="/0"):
        simsnap.restore(sim, snap)
    assert sim[0].tolist() == [1]


def test_an_offset_that_cannot_be_made_again_is_refused():
    offset = pd.offsets.CustomBusinessDay(calendar=np.busdaycalendar("Mon"))
    with pytest.raises(UnsupportedError, match="CustomBusinessDay"):
        simsnap.save([offset])


class Market:
    def __init__(self):
        days = pd.bdate_range("2020", periods=200)
        self.prices = pd.DataFrame(np.random.default_rng(0).random((200, 3)), days, list("abc"))
        self.today, self.holdings = days[0], pd.Series(0.0, list("abc"))
        self.trades = pd.DataFrame(columns=["value"], dtype=float)

    def step(self, t):
        self.today += pd.offsets.BDay()
        self.holdings["abc"[t % 3]] += 1
        self.trades.loc[self.today] = self.prices.loc[self.today] @ self.holdings
        return self.trades["value"].to_numpy()


TestExact = pytest.mark.slow(suite([Scene("market", Market, Market.step, save_at=5, steps=10)]))
