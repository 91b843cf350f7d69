import simsnap
from simsnap.capture._native import Twins
from simsnap.capture.exclusion import NOTHING
from simsnap.capture.twin.copy_rules import CopyRules
from simsnap.capture.twin.restore import IntoTwin
from simsnap.model.errors import FormatError, MismatchError, UnsupportedError

import mujoco
import numpy as np
import pytest
import torch
from torch import nn

from tests.routes import edited, routes, through_file

DTYPES = {each for each in vars(torch).values() if isinstance(each, torch.dtype)}
QUANTIZED = [torch.qint8, torch.quint8, torch.qint32, torch.quint4x2, torch.quint2x4]
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(experimental|beta|deprecated|invariant)", "error::simsnap.InexactWarning"
)


def raw(tensor):
    return bytes(tensor.detach().untyped_storage().tolist())


def empty(*names):
    return lambda: dict.fromkeys(names)


def scribble(sim):
    for tensor in sim.values():
        if isinstance(tensor, torch.Tensor):
            tensor.untyped_storage().fill_(7)


@routes
def test_every_dtype_keeps_its_bytes(route):
    sim = {
        str(dtype): torch.randint(2 if dtype == torch.bool else 256, (32,), dtype=torch.uint8).view(
            dtype
        )
        for dtype in DTYPES - {*QUANTIZED}
    }
    wanted = {name: (tensor.dtype, tensor.shape, raw(tensor)) for name, tensor in sim.items()}
    back = route(sim, scribble, empty(*sim))
    assert {name: (each.dtype, each.shape, raw(each)) for name, each in back.items()} == wanted


def views():
    base = torch.arange(24.0).reshape(4, 6)
    return {
        "row": base[1],
        "base": base,
        "alias": base,
        "turned": base.t()[::2],
        "expanded": base[:, :1].expand(4, 5),
        "windows": base.flatten().unfold(0, 3, 1),
        "bits": base.view(torch.int32),
        "conjugate": torch.view_as_complex(base.view(4, 3, 2)).conj(),
        "scalar": base[2, 2],
        "none": base[:0],
    }


@routes
@pytest.mark.parametrize(
    "build", [views, empty("base"), lambda: {k: v.clone() for k, v in views().items()}]
)
def test_views_stay_views(route, build):
    sim, wanted = views(), views()
    sim["base"] += 1
    back = route(sim, scribble, build)
    back["base"] *= 3
    wanted["base"].add_(1).mul_(3)
    assert back["alias"] is back["base"]
    for name, tensor in wanted.items():
        assert back[name].stride() == tensor.stride() and torch.equal(back[name], tensor), name


@routes
def test_what_was_apart_comes_apart(route):
    sim = {"base": torch.zeros(4, 6), "bits": torch.zeros(4, 6, dtype=torch.int32)}
    back = route(sim, scribble, views)
    back["base"] += 1
    assert not back["bits"].any()


def test_a_file_fills_the_very_tensor_and_its_memory():
    snap = through_file(simsnap.save({"w": nn.Parameter(torch.ones(3))}))
    w = nn.Parameter(torch.zeros(3))
    sim, outside = {"w": w}, w.detach()
    simsnap.restore(sim, snap)
    assert sim["w"] is w and outside.tolist() == [1, 1, 1]


class Decay:
    def __init__(self):
        self.x = torch.ones(1)

    def step(self):
        self.x = self.x / 2
        return self.x


def test_a_file_does_not_overwrite_what_a_log_holds():
    sim = Decay()
    snap = through_file(simsnap.save(sim))
    log = [sim.step()]
    simsnap.restore(sim, snap)
    assert (sim.x.item(), log[0].item()) == (1, 0.5)


def test_a_file_fills_a_leaf_that_an_optimizer_outside_holds():
    snap = through_file(simsnap.save({"w": torch.ones(1, requires_grad=True)}))
    sim = {"w": torch.zeros(1, requires_grad=True)}
    trained = [sim["w"]]
    simsnap.restore(sim, snap)
    assert trained[0].item() == 1


def test_a_view_does_not_rewind_the_rest_of_its_storage():
    log = torch.zeros(3, 2)
    sim = {"row": log[0]}
    snap = simsnap.save(sim)
    log += 1
    simsnap.restore(sim, snap)
    assert log.tolist() == [[0, 0], [1, 1], [1, 1]]


@routes
def test_changes_of_shape_and_storage_are_undone(route):
    def disturb(sim):
        sim["grown"].resize_(1000).fill_(2)
        sim["swapped"].data = torch.zeros(2, 2, dtype=torch.float64)
        sim["freed"].untyped_storage().resize_(0)
        sim["summed"] += nn.Parameter(torch.ones(3))

    def build():
        return {name: torch.zeros(7, dtype=torch.int8) for name in sim}

    sim = {name: torch.ones(3) for name in ("grown", "swapped", "freed", "summed")}
    for tensor in route(sim, disturb, build).values():
        assert torch.equal(tensor, torch.ones(3)) and not tensor.requires_grad
        assert tensor.data_ptr() % 64 == 0 and tensor.resize_(10).shape == (10,)


def with_numpy():
    array, tensor = np.zeros((3, 4), np.float32), torch.zeros(3, 4)
    return {
        "array": array,
        "in array": torch.from_numpy(array[1]),
        "tensor": tensor,
        "in tensor": tensor[1].numpy(),
    }


@routes
@pytest.mark.parametrize("build", [with_numpy, empty("array")])
def test_memory_shared_with_numpy_stays_shared(route, build):
    sim = with_numpy()
    sim["array"] += 1
    sim["tensor"] += 1
    back = route(sim, scribble, build)
    back["array"] += 1
    back["tensor"] += 2
    assert back["in array"].tolist() == [2] * 4 and back["in tensor"].tolist() == [3] * 4


@routes
def test_a_tensor_over_an_engine_s_memory_stays_there(route):
    def build():
        xml = "<mujoco><worldbody><body><joint/><geom size='1'/></body></worldbody></mujoco>"
        return {"data": mujoco.MjData(mujoco.MjModel.from_xml_string(xml)), "qpos": None}

    sim = build()
    sim["qpos"] = torch.from_numpy(sim["data"].qpos).fill_(1)
    back = route(sim, scribble, build)
    back["qpos"] += 1
    assert back["data"].qpos[0] == 2


@routes
def test_a_tensor_that_numpy_has_only_looked_at_stays_aligned(route):
    sim = {"w": torch.ones(5)}
    sim["view"] = sim["w"][1:]
    assert sim["w"].numpy().sum() == 5
    back = route(sim, scribble, empty("w"))
    back["w"] += 1
    assert back["w"].data_ptr() % 64 == 0 and back["view"].tolist() == [2] * 4


@routes
def test_an_array_of_images_with_one_channel_stays_channels_last(route):
    images = np.zeros((2, 4, 4, 1)).transpose(0, 3, 1, 2)
    back = route({"images": images}, scribble, lambda: {"images": np.zeros((2, 1, 4, 4))})
    assert back["images"].strides == images.strides


def composites():
    dense = torch.tensor([[0.0, 1], [2, 3]])
    uncoalesced = torch.sparse_coo_tensor([[0, 0]], [1.0, 2], (3,), check_invariants=True)
    scales, zeros = torch.tensor([0.5, 1.0]), torch.tensor([0, 1])
    return {
        "coo": dense.to_sparse(),
        "uncoalesced": uncoalesced,
        "csr": dense.to_sparse_csr(),
        "csc": dense.to_sparse_csc(),
        "bsr": dense.to_sparse_bsr(1),
        "by channel": torch.quantize_per_channel(dense, scales, zeros, 0, torch.qint8),
        **{str(each): torch.quantize_per_tensor(dense, 1.0, 0, each) for each in QUANTIZED},
        "meta": torch.empty(2, 3, device="meta"),
    }


@routes
@pytest.mark.parametrize("build", [composites, empty("coo")])
def test_sparse_and_quantized_tensors(route, build):
    def disturb(sim):
        for name in ("coo", "uncoalesced", "csr", "csc", "bsr"):
            sim[name].mul_(2).zero_()
        sim["torch.qint8"].copy_(torch.ones(2, 2))

    back = route(composites(), disturb, build)
    assert repr(back) == repr(composites()) and not back["uncoalesced"].is_coalesced()


class Tagged(torch.Tensor):
    pass


def double(gradient):
    return gradient * 2


@routes
def test_parameters_gradients_hooks_and_attributes(route):
    def disturb(sim):
        sim["w"].grad, sim["w"].note, sim["frozen"].requires_grad = None, 2, True
        sim["w"].register_hook(double)

    w = nn.Parameter(torch.ones(2))
    w.grad, w.note = torch.ones(2), 1
    w.register_hook(double)
    sim = {"view": w[:1], "w": w, "frozen": nn.Parameter(torch.ones(1), False)}
    sim["tagged"] = torch.ones(2).as_subclass(Tagged)
    sim["constants"] = [torch.bfloat16, torch.device("cpu"), w.shape, torch.channels_last]
    wanted = repr(sim["constants"])
    back = route(sim, disturb, empty("w"))
    back["view"].sum().backward()
    assert type(back["w"]) is nn.Parameter and type(back["tagged"]) is Tagged
    assert back["w"].grad.tolist() == [3, 1] and back["w"].note == 1
    assert not back["frozen"].requires_grad and repr(back["constants"]) == wanted


def test_a_live_graph_is_refused_by_path_with_a_remedy():
    w = nn.Parameter(torch.ones(2))
    sim = {"w": w, "hidden": w.tanh()}
    with pytest.raises(UnsupportedError, match=r"/hidden.*autograd graph.*detach\(\)"):
        simsnap.save(sim)
    assert "/w" in simsnap.save(sim, exclude=["/hidden"])


@routes
def test_after_backward_only_the_values_matter(route):
    def build():
        w = nn.Parameter(torch.ones(2))
        return {"w": w, "loss": (w * w).sum()}

    sim = build()
    sim["loss"] = sim["loss"] * 3
    sim["loss"].backward()
    assert route(sim, scribble, build)["loss"].item() == 6


def test_a_graph_of_the_abandoned_future_fails_loudly():
    sim = {"w": nn.Parameter(torch.ones(2))}
    snap = simsnap.save(sim)
    loss = sim["w"].square().sum()
    simsnap.restore(sim, snap)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@routes
def test_inference_mode(route):
    with torch.inference_mode():
        sim = {"seen": torch.ones(2)}
    sim["w"] = nn.Parameter(torch.ones(2))
    with torch.inference_mode():
        back = route(sim, scribble, empty("w"))
    back["w"].square().sum().backward()
    assert back["seen"].tolist() == [1, 1] and back["w"].grad.tolist() == [2, 2]


def test_the_tree_has_the_elements_and_diff_sees_them():
    sim = {"w": torch.ones(2, 3).t()}
    before = simsnap.save(sim)
    sim["w"] += 1
    assert before["/w.data"].tolist() == [[1, 1]] * 3
    assert [each.path for each in simsnap.diff(before, simsnap.save(sim))] == ["/w.data"]


def test_snapshots_share_the_copy_of_an_unchanged_tensor():
    sim = {"w": torch.zeros(1 << 16)}
    first, second = simsnap.save(sim), simsnap.save(sim)
    sim["w"][-1] = -0.0
    assert np.shares_memory(first["/w.data"], second["/w.data"])
    assert np.signbit(simsnap.save(sim)["/w.data"][-1])


@pytest.mark.parametrize(
    "values",
    [
        {"offset": 1},
        {"strides": (-1,)},
        {"strides": (1, 1)},
        {"shape": (2,)},
        {"dtype": "torch.load"},
        {"dtype": "torch.qint32"},
        {"data": np.zeros(3, np.int32)},
        {"form": "pickle"},
    ],
    ids=str,
)
def test_a_damaged_tensor_is_refused_and_nothing_changes(values):
    snap = edited(simsnap.save({"a": torch.ones(3), "w": torch.ones(3)}), "/w", **values)
    sim = {"a": torch.zeros(3), "w": torch.zeros(3)}
    with pytest.raises(FormatError, match="/w"):
        simsnap.restore(sim, snap)
    assert not sim["a"].any()


def test_sparse_indices_out_of_range_are_refused_and_undone():
    snap = simsnap.save({"a": torch.ones(3), "s": torch.ones(2).to_sparse()})
    sim = {"a": torch.zeros(3), "s": None}
    with pytest.raises(simsnap.SnapshotError, match="/s"):
        simsnap.restore(sim, edited(snap, "/s/indices", data=np.array([[0, 99]])))
    assert not sim["a"].any()


def test_a_missing_device_is_named():
    snap = edited(simsnap.save({"w": torch.ones(3)}), "/w", device="cuda:99")
    with pytest.raises(MismatchError, match="cuda:99"):
        simsnap.restore({"w": None}, snap)


def test_a_file_may_not_bring_in_torch_s_loader():
    snap = through_file(simsnap.save({"net": nn.Linear(1, 1), "callback": torch.load}))
    with pytest.raises(MismatchError, match="may not bring it in"):
        simsnap.restore({"net": nn.Linear(1, 1), "callback": None}, snap)


def test_hooks_written_for_a_tensor_class_still_answer_for_it():
    class Hooked(torch.Tensor):
        def save_internal_state(self):
            return self.tolist()

        def load_internal_state(self, state):
            self.copy_(torch.tensor(state) + 1)

    sim = {"w": torch.zeros(1).as_subclass(Hooked)}
    simsnap.restore(sim, simsnap.save(sim))
    assert sim["w"].item() == 1


@routes
def test_a_generator(route):
    sim = {"own": torch.Generator().manual_seed(1)}
    wanted = torch.randn(3, generator=sim["own"].clone_state())
    back = route(sim, lambda sim: sim["own"].seed(), empty("own"))
    assert torch.equal(torch.randn(3, generator=back["own"]), wanted)


@pytest.mark.parametrize("held", [torch, torch.random, torch.default_generator])
def test_the_global_generator_is_restored_but_cannot_be_copied(held):
    snap = simsnap.save([held])
    wanted = torch.randn(3)
    for each in (snap, through_file(snap)):
        simsnap.restore(sim := [None], each)
        assert sim[0] is held and torch.equal(torch.randn(3), wanted)
    with pytest.raises(UnsupportedError, match="global"):
        simsnap.copy([held])


@pytest.mark.slow
def test_a_module_is_copied_and_handed_over_without_the_tree():
    def build():
        net = nn.Linear(2, 2)
        return net, torch.optim.SGD(net.parameters(), momentum=0.9), net.weight[0]

    sim, other = build(), build()
    sim[0](torch.ones(2)).sum().backward()
    sim[1].step()
    capture = (snap := simsnap.save(sim))._capture
    twin = Twins(capture, CopyRules(capture, NOTHING)).write()
    method = IntoTwin(other, capture, ())
    method.check()
    method.write()
    assert not simsnap.diff(snap, simsnap.save(twin)) and not simsnap.diff(
        snap, simsnap.save(other)
    )


def test_a_seed_gives_each_generator_a_stream_of_its_own():
    def future(seed):
        simsnap.restore(sim, snap, seed=seed)
        return [torch.rand(1, generator=each).item() for each in (sim["a"], sim["b"], None)]

    sim = {"a": torch.Generator(), "b": torch.Generator(), "torch": torch}
    snap = simsnap.save(sim)
    assert future(1) == future(1) and len({*future(1), *future(2)}) == 6


def test_another_number_of_threads_gets_a_warning():
    snap = edited(simsnap.save({"torch": torch}), "/torch", threads=999)
    with pytest.warns(simsnap.InexactWarning, match=r"set_num_threads\(999\)"):
        simsnap.restore({"torch": torch}, snap)


def test_code_that_draws_on_the_global_generator_gets_a_warning():
    class Own:
        def act(self):
            return torch.randn(1, generator=self.generator)

    class Global:
        def act(self):
            return torch.randn(1)

    simsnap.save([Own(), Global(), torch])
    simsnap.save([Own()])
    with pytest.warns(simsnap.InexactWarning, match='"torch": torch'):
        simsnap.save([Global()])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@routes
def test_tensors_and_generators_go_back_to_the_gpu(route):
    base = torch.arange(6.0, device="cuda")
    sim = {"base": base, "view": base[2:], "torch": torch, "own": torch.Generator("cuda")}
    start = simsnap.save(sim)
    wanted = [torch.rand(3, device="cuda", generator=each) for each in (None, sim["own"])]
    simsnap.restore(sim, start)
    back = route(sim, scribble, empty("base"))
    back["base"] += 1
    assert back["view"].is_cuda and back["view"].tolist() == [3, 4, 5, 6]
    drawn = [torch.rand(3, device="cuda", generator=each) for each in (None, back["own"])]
    assert all(map(torch.equal, drawn, wanted))
