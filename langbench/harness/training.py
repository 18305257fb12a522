"""The trainer that all neural learners share."""

import copy
import math
from typing import TYPE_CHECKING, Any

import torch
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from torch import Tensor, nn

from langbench.core.errors import RunFailed
from langbench.core.model import Data
from langbench.core.strings import Strings
from langbench.networks import modules
from langbench.networks.saturation import unrolled

if TYPE_CHECKING:
    from langbench.harness.models import NeuralModel


def train(model: "NeuralModel", data: Data) -> modules.ModulePredictor:
    """Adam under a cosine decay. The weights that did best on validation are kept."""
    vocab_size, device = len(data.alphabet) + 1, torch.device(data.device)
    gpus = range(torch.cuda.device_count()) if device.type == "cuda" else []
    with torch.random.fork_rng(gpus), modules.using_threads(data.train.threads), torch.enable_grad():
        torch.manual_seed(data.seed)
        module = model.build(vocab_size).to(dtype=getattr(torch, data.train.dtype))
        if model.weights is not None:
            modules.load_weights(module, model.weights)
        modules.check_causal(module.to(device), vocab_size)
        if model.saturate:
            unrolled(module, saturated=True)  # refuses a module that cannot be, before the training that it would waste
        notes = _optimize(module, data)
        modules.check_causal(module, vocab_size)  # again, since a gate that starts at zero hides a leak
    predictor = modules.ModulePredictor(module, data.train.threads, notes | model._sizes())
    if model.saturate:
        predictor.twins["saturated"] = modules.ModulePredictor(unrolled(module, saturated=True), data.train.threads)
    return predictor


def _optimize(module: nn.Module, data: Data) -> dict[str, Any]:
    settings = data.train
    best_loss, best_step, best_weights = (
        _validation_loss(module, data.validation),
        0,
        copy.deepcopy(module.state_dict()),
    )
    step, weights = 0, [weight for weight in module.parameters() if weight.requires_grad]
    if settings.steps and weights:
        optimizer = torch.optim.Adam(weights, settings.lr)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, settings.steps)
        # A constant: dividing by each batch's own count would weigh short strings up, and move the optimum off p.
        tokens = settings.batch_size * _count(data.validation) / len(data.validation)
        columns = "training", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}"
        with Progress(*columns, console=Console(stderr=True), disable=not data.progress) as bar:
            task = bar.add_task("", total=settings.steps)
            module.train()
            for step, batch in enumerate(data.batches(), 1):
                optimizer.zero_grad()
                (_loss(module, batch) / tokens).backward()  # type: ignore[no-untyped-call]
                if not nn.utils.clip_grad_norm_(weights, settings.clip).isfinite():
                    raise RunFailed(f"training diverged: the gradient at step {step} is NaN or infinite")
                optimizer.step()
                schedule.step()
                bar.advance(task)
                if step % settings.validate_every == 0 or step == settings.steps:
                    loss = _validation_loss(module, data.validation)
                    bar.update(task, description=f"validation loss {loss:.4f}")
                    if loss < best_loss:
                        best_loss, best_step, best_weights = loss, step, copy.deepcopy(module.state_dict())
                    elif step - best_step >= settings.patience * settings.validate_every:
                        break
        module.load_state_dict(best_weights)
    return {"steps": step, "best_step": best_step, "validation_loss": best_loss}


def _loss(module: nn.Module, strings: Strings) -> Tensor:
    logits = modules.prefix_logits(module, strings)
    targets = torch.from_numpy(strings.targets).to(logits.device, torch.int64)
    return nn.functional.cross_entropy(logits, targets, ignore_index=-1, reduction="sum")


def _validation_loss(module: nn.Module, strings: Strings) -> float:
    with modules.evaluating(module):
        total = sum(float(_loss(module, strings[group])) for group in strings.batches(modules.TOKENS_AT_ONCE))
    if math.isnan(total):
        raise RunFailed("the model returned NaN on the validation strings")
    return total / _count(strings)


def _count(strings: Strings) -> int:
    return len(strings.ids) + int(strings.complete.sum())
