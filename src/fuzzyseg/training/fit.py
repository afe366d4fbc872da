"""The training loop for one network, with checkpoints."""

import hashlib
import io
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.progress import report
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.training.device import DEVICE, quick_precision
from fuzzyseg.training.example import Example
from fuzzyseg.training.optimizer import Muon
from fuzzyseg.training.rehearsal import Teacher
from fuzzyseg.training.samples import SAMPLERS, Pool, Sample, Trainee

_CHECKPOINT_SECONDS = 20
_WARM_UP = 60  # steps, or a tenth of them if that is fewer
_DECAY = 0.7  # the last share of the steps, over which the rate falls to 0
_EARLY = 0.6  # the first share of a training from scratch
_WEIGHT_DECAY = 0.1
_RESNET_RATE = 0.25  # of the rate, so that it keeps what ImageNet taught it
# Voxels added to both sides of Dice, so that a few wrong ones in an empty patch are no disaster.
_SMOOTHING = {"finder": 15, "outliner": 300, "anatomy": 15, "sequence": 100, "picture": 15}


@dataclass(frozen=True)
class Schedule:
    network: str
    steps: int
    batch_size: int
    rate: float
    seed: int
    start: str | None  # names the weights that are trained further; None for random ones
    rehearses: bool = False  # whether the starting weights also teach, so as not to forget

    def fingerprint(self, examples: Sequence[Example]) -> str:
        """Names the checkpoint, so that only the same training resumes from it."""
        facts = repr(self) + "".join(each.digest for each in examples)
        return hashlib.sha256(facts.encode()).hexdigest()[:16]

    @property
    def round_seed(self) -> int:
        """Differs with the start, so that a further round does not replay the same patches."""
        return zlib.crc32((self.start or "").encode())

    def rate_at(self, step: int) -> float:
        warm_up = min(_WARM_UP, self.steps / 10)
        return self.rate * min((step + 1) / warm_up, (1 - step / self.steps) / _DECAY, 1)


def fit(network: nn.Module, examples: Sequence[Example], schedule: Schedule, file: Path) -> None:
    """Train in place, going on from the checkpoint `file` if there is one."""
    name, pool = schedule.network, Pool(examples)
    layout = torch.channels_last if NETWORKS[name].ndim == 2 else torch.channels_last_3d
    network.to(DEVICE, memory_format=layout).train()  # type: ignore[call-overload]
    optimizers = _optimizers(network)
    teacher, done = Teacher(name, network, examples) if schedule.rehearses else None, 0
    if file.exists():
        saved = torch.load(file, DEVICE, weights_only=True)
        network.load_state_dict(saved["network"])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        done = saved["done"]
    saved_at = time.monotonic()
    for step in range(done, schedule.steps):
        report(f"Training the {name} network", step / schedule.steps)
        # Each step has its own seed, so a resumed run takes the same course as an unbroken one.
        rng = np.random.default_rng((schedule.seed, schedule.round_seed, step))
        torch.manual_seed(int(rng.integers(2**63)))
        trainee = Trainee(network, step, schedule.start is None and step < _EARLY * schedule.steps)
        samples = [SAMPLERS[name](pool, rng, trainee) for _ in range(schedule.batch_size)]
        samples = [teacher.completed(each, rng) for each in samples] if teacher else samples
        inputs = map(torch.stack, zip(*(each.inputs for each in samples), strict=True))
        with quick_precision():
            odds = network(*inputs).float().contiguous()
        network.zero_grad()
        losses = [_loss(name, *pair) for pair in zip(odds, samples, strict=True)]
        torch.stack(losses).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), schedule.batch_size)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate_at(step) * group.get("share", 1)
            optimizer.step()
        if step + 1 == schedule.steps or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            states = [each.state_dict() for each in optimizers]
            content = io.BytesIO()
            torch.save(
                {"done": step + 1, "network": network.state_dict(), "optimizers": states}, content
            )
            write_atomically(file, content.getvalue())
            saved_at = time.monotonic()
    network.cpu().eval()


def _optimizers(network: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the kernels, and Adam for the biases. A group's "share" is of the rate."""
    kernels = [
        {"params": [each], "share": _RESNET_RATE if name.startswith("resnet.") else 1}
        for name, each in network.named_parameters()
        if each.ndim > 1
    ]
    biases = [each for each in network.parameters() if each.ndim == 1]
    return [Muon(kernels, _WEIGHT_DECAY), torch.optim.Adam(biases, fused=True)]


def _loss(network: str, odds: Tensor, sample: Sample) -> Tensor:
    """Cross-entropy and Dice, over the maps that the sample has labels for."""
    losses, smoothing = [], _SMOOTHING[network]
    for name, own in zip(NETWORKS[network].gives, odds, strict=True):
        if (truth := sample.truth.get(name)) is None:
            continue
        shares = own.sigmoid()
        error, size = (shares - truth).square(), shares.square() + truth.square()
        if sample.emphasis is not None:
            error, size = error * sample.emphasis, size * sample.emphasis
        # With squares, the best answer for a voxel that is partly tumour is that part.
        dice_loss = error.sum() / (size.sum() + smoothing)
        if not truth.any():  # here Dice levels off, and would hardly shrink a large false lesion
            dice_loss = (error.sum() / smoothing).log1p() / 2
        losses.append(dice_loss + 2 * cross_entropy(own, truth, sample.emphasis))
    return torch.stack(losses).sum() / len(losses) ** 0.5
