"""S3 through s3fs, against a moto server that these tests start on the loopback address."""

import os
import threading
import uuid
from urllib.parse import unquote

import simsnap
from simsnap import SnapshotManager
from simsnap.cli import main
from simsnap.formats import StorageError, dumps
from simsnap.manager import DamagedFileWarning, read_members

import fsspec
import numpy as np
import pytest
import s3fs
from moto.server import create_backend_app
from werkzeug.serving import make_server

from tests.formats.trees import holding
from tests.manager import learner, walk
from tests.manager.walk import run, state, state_after

pytestmark = pytest.mark.slow


class Store:
    """moto's S3. It notes the size of each download, and denies the keys that it is told to."""

    def __init__(self):
        self._moto = create_backend_app("s3")
        self.downloads = []
        self.denied = set()

    def __call__(self, request, start_response):
        path = unquote(request["PATH_INFO"])
        if path.rpartition("/")[2] in self.denied:
            start_response("403 Forbidden", [("Content-Type", "application/xml")])
            return [b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"]
        body = b"".join(self._moto(request, start_response))
        if request["REQUEST_METHOD"] == "GET" and path.endswith((".simsnap", ".pack")):
            self.downloads.append(len(body))
        return [body]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store()
    server = make_server("127.0.0.1", 0, store, threaded=True)
    threading.Thread(target=server.serve_forever).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    no_file = str(tmp_path_factory.mktemp("aws") / "none")
    # botocore is to use no real account, and to ask no proxy, metadata service or other host.
    settings = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": no_file,
        "AWS_SHARED_CREDENTIALS_FILE": no_file,
        "BOTO_CONFIG": no_file,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint})
        try:
            yield store
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            server.shutdown()


@pytest.fixture
def elsewhere(store):
    """Another machine's view of the store, which shares no cache with simsnap's."""
    store.denied.clear()
    return s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)


@pytest.fixture
def bucket(elsewhere):
    url = f"s3://{uuid.uuid4()}"
    elsewhere.mkdir(url)
    return url


def saved(url, steps=3, **options):
    sim = walk.build()
    with SnapshotManager(sim, url, **options) as manager:
        run(manager, sim, 0, steps)


def upload(elsewhere, url, sim):
    elsewhere.pipe_file(url, dumps(simsnap.save(sim)))


@pytest.mark.parametrize("below", ["", "/a/run/", "/lr[0.1]", "/a*b c"])
def test_a_run_resumes_under_any_name(bucket, sim, below):
    saved(f"{bucket}/lr0", steps=1)
    saved(bucket + below, keep=2)
    with SnapshotManager(sim, bucket + below, keep=2, background=True) as manager:
        run(manager, sim, manager.restore(), 4)
        assert (manager.steps(), manager.restore(), state(sim)) == ([3, 4], 4, state_after(4))
    assert len(read_members(f"{bucket}/lr0")) == 1


def test_a_shared_directory(bucket, elsewhere):
    for start in (0, 2):
        sim = learner.build()
        with SnapshotManager(sim, f"{bucket}/run", keep=1, share=True) as manager:
            learner.run(manager, sim, manager.restore() if start else 0, start + 2)
    assert learner.state(sim) == learner.state_after(4)
    (member,) = read_members(f"{bucket}/run")
    names = {key.rpartition("/")[2] for key in elsewhere.ls(f"{bucket}/run")}
    assert names == {*member.packs, "step-0000000004.3.simsnap"}
    assert simsnap.diff(member.snapshot, simsnap.save(sim)) == []


def test_listing_reads_headers_and_restoring_needs_few_requests(bucket, store):
    sim = {f"part {i}": np.arange(10_000.0) + i for i in range(100)}
    with SnapshotManager(sim, bucket) as manager:
        manager.save(0)
    store.downloads.clear()
    reader = SnapshotManager(sim, bucket)
    assert reader.steps() == [0]
    assert sum(store.downloads) < 10_000
    store.downloads.clear()
    reader.restore()
    assert 8_000_000 < sum(store.downloads) < 9_000_000
    assert len(store.downloads) < 12


def test_a_mistyped_bucket_is_an_error_and_is_not_created(elsewhere, sim, capsys):
    manager = SnapshotManager(sim, "s3://mistyped/run")
    for action in (manager.steps, manager.restore, lambda: manager.save(0)):
        with pytest.raises(StorageError, match="there is no bucket 'mistyped'"):
            action()
    with pytest.raises(StorageError, match="bucket does not exist"):
        simsnap.save(sim).write("s3://mistyped/a.simsnap")
    command = f"run {walk.__file__}:build --steps 1 --resume --dir s3://mistyped/run"
    assert main(command.split()) == 2
    assert "there is no bucket" in capsys.readouterr().err
    assert not elsewhere.exists("mistyped")


def test_a_denied_old_file_does_not_block_the_newest(bucket, store, sim):
    saved(bucket)
    store.denied.add("step-0000000001.0.simsnap")
    with pytest.warns(DamagedFileWarning, match="step-0000000001.0"):
        assert SnapshotManager(sim, bucket).restore() == 3
    store.denied = {"step-0000000003.2.simsnap"}
    with pytest.raises(StorageError, match=r"step-0000000003\.2"):
        SnapshotManager(sim, bucket).restore()


def test_a_missing_file_is_an_error(bucket, sim):
    for read in (simsnap.read, read_members, lambda url: SnapshotManager.read_group(sim, url)):
        with pytest.raises(StorageError, match="No such file"):
            read(f"{bucket}/missing.simsnap")


@pytest.mark.parametrize("name", ["a.simsnap", "lr[0.1]/a.json"])
def test_write_and_read_take_urls(bucket, name):
    simsnap.save({"x": 1}).write(f"{bucket}/{name}")
    with pytest.raises(simsnap.SnapshotError, match="class list"):
        holding(x=[]).write(f"{bucket}/{name}")
    assert simsnap.read(f"{bucket}/{name}")["/.x"] == 1
    assert main(["convert", f"{bucket}/{name}", f"{bucket}/b.simsnap"]) == 0
    assert main(["diff", f"{bucket}/{name}", f"{bucket}/b.simsnap"]) == 0


@pytest.mark.parametrize("length", [10, 600_000])
def test_a_file_that_another_machine_replaces(bucket, elsewhere, length):
    url = f"{bucket}/a.simsnap"
    upload(elsewhere, url, {"x": np.zeros(length)})
    (old,) = read_members(url)
    fsspec.filesystem("s3").ls(bucket)  # Now s3fs remembers the old size and ETag.
    upload(elsewhere, url, {"x": np.ones(length + 100)})
    assert simsnap.read(url)["/.x"][-1] == 1
    with pytest.raises(StorageError, match="was replaced"):
        old.load()


def test_a_second_writer_is_refused_and_sees_the_first_one_s_files(bucket, sim):
    second = SnapshotManager(walk.build(), bucket)
    with SnapshotManager(sim, bucket) as writer:
        for step in (1, 2):
            writer.save(step)
            assert second.restore() == step
        with pytest.raises(StorageError, match="another manager"):
            second.save(3)
    with second:
        assert second.save(3).id == 2
