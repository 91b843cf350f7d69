"""Which SOFA is chosen. The matrix runs the older one, in `suites/sofa_25_06.py`."""

import simsnap
from simsnap.engines.sofa import install

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A real SOFA. Afterwards there is none in the cache, and none may be downloaded."""
    found = install.find()
    for name in ("SOFA_ROOT", "CONDA_PREFIX", "SIMSNAP_SOFA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SIMSNAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SIMSNAP_OFFLINE", "1")
    return found


def wants_to_download(series):
    with pytest.raises(simsnap.SnapshotError, match=f"libsofa {series}.* is not in the cache"):
        install.find()


@pytest.mark.parametrize("variable", ["SOFA_ROOT", "CONDA_PREFIX"])
def test_the_users_sofa_is_taken_unless_another_is_chosen(variable, installed, monkeypatch):
    wants_to_download("25.12")
    monkeypatch.setenv(variable, str(installed.prefix))
    assert install.find() == installed
    other = "25.06" if installed.version.startswith("25.12") else "25.12"
    monkeypatch.setenv("SIMSNAP_SOFA", other)
    wants_to_download(other)


@pytest.mark.parametrize(("theirs", "ours"), [("25.06.00", "25.06"), ("24.12.00", "25.12")])
def test_one_without_headers_decides_the_download(theirs, ours, installed, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / f"lib/libSofa.Core.so.{theirs}").touch()
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path))
    wants_to_download(ours)


def test_an_unknown_choice_is_refused(installed, monkeypatch):
    monkeypatch.setenv("SIMSNAP_SOFA", "24.06")
    with pytest.raises(simsnap.SnapshotError, match=r"'24\.06'; set it to 25\.12 or 25\.06"):
        install.find()
