"""Training loops, under the suite that every engine passes."""

import simsnap

import pytest
import torch
from torch import nn, optim
from torch.optim import lr_scheduler

from tests.conformance import Scene, suite

pytestmark = pytest.mark.slow
# Threads only wait for each other on networks this small.
torch.set_num_threads(1)


class Net(nn.Module):
    """Buffers, dropout, tied and parametrized weights, a recurrent cell, and a hook."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(6, 4, sparse=True)
        self.cell = nn.LSTM(4, 4)
        self.body = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(0.2))
        self.tied = nn.Linear(4, 4)
        self.tied.weight = self.body[0].weight
        self.head = nn.utils.parametrizations.spectral_norm(nn.Linear(4, 1))
        self.head.register_forward_hook(self.count)
        self.memory, self.calls = None, 0

    def count(self, module, inputs, output):
        self.calls += 1

    def forward(self, tokens):
        output, memory = self.cell(self.embed(tokens)[None], self.memory)
        self.memory = tuple(each.detach() for each in memory)
        return self.head(self.tied(self.body(output[0])))


def build():
    torch.manual_seed(0)
    net = Net()
    dense = [each for each in net.parameters() if each is not net.embed.weight]
    adam, sparse = optim.AdamW(dense, amsgrad=True), optim.SparseAdam(net.embed.parameters())
    phases = [lr_scheduler.LinearLR(adam), lr_scheduler.CosineAnnealingWarmRestarts(adam, 7)]
    return {
        "net": net,
        "optimizers": [adam, sparse],
        "schedule": lr_scheduler.SequentialLR(adam, phases, [12]),
        "decay": lr_scheduler.LambdaLR(sparse, lambda epoch: 0.99**epoch),
        "average": optim.swa_utils.AveragedModel(net.body),
        "scaler": torch.amp.GradScaler("cpu", growth_interval=3),
        "generator": torch.Generator().manual_seed(1),
        "torch": torch,
    }


def step(sim, t):
    tokens = torch.randint(6, (5,), generator=sim["generator"])
    sim["loss"] = (sim["net"](tokens) - t % 3).square().mean()
    sim["scaler"].scale(sim["loss"]).backward()
    # Gradients add up over three steps, so a snapshot falls between them.
    if t % 3 == 2:
        for optimizer in sim["optimizers"]:
            sim["scaler"].step(optimizer)
            optimizer.zero_grad()
        sim["scaler"].update()
        sim["schedule"].step(), sim["decay"].step()
        sim["average"].update_parameters(sim["net"].body)
    tensors = [sim["loss"].detach(), *sim["average"].state_dict().values()]
    return [each.numpy() for each in tensors], sim["net"].calls


def build_lazy():
    torch.manual_seed(0)
    net = nn.Sequential(nn.LazyLinear(3), nn.LazyBatchNorm1d())
    return {"net": net, "optimizer": optim.LBFGS(net.parameters(), max_iter=2), "torch": torch}


def step_lazy(sim, t):
    inputs = torch.randn(4, 2)

    def loss():
        sim["optimizer"].zero_grad()
        value = (sim["net"](inputs) - inputs[:, :1]).square().mean()
        value.backward()
        return value

    return sim["optimizer"].step(loss).item()


TestExact = suite(
    [
        Scene("supervised", build, step, save_at=10, steps=20, copy_refused="global"),
        Scene(
            "lazy",
            build_lazy,
            step_lazy,
            save_at=5,
            steps=8,
            files=("run.simsnap",),
            copy_refused="global",
        ),
    ]
)


def test_an_optimizer_loses_the_state_that_it_made_after_the_save():
    sim = build()
    snap = simsnap.save(sim)
    wanted = [step(sim, t)[0][0].item() for t in range(6)]
    simsnap.restore(sim, snap)
    assert not sim["optimizers"][0].state
    assert [step(sim, t)[0][0].item() for t in range(6)] == wanted
