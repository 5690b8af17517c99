"""A fitted model on its data: making one, saving it and opening it again."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from core.data.dataset import Dataset
from core.data.folders import FORMAT_VERSION, read_manifest, writing
from core.data.importing.report import ImportReport
from core.data.store import read_tables, write_tables
from core.devices import choose_device
from core.errors import KparError, checked_seed
from core.graph.graph import Graph
from core.models.base import Model, Scorer
from core.models.registry import spec_of
from core.models.settings import question_of
from core.progress import Progress, part_of
from core.serving.migrations import migrated_settings, migrated_tensors
from core.training.checkpoint import Checkpoint
from core.training.loop import Curve, Run
from core.training.questions import checked_cut, question_for
from core.training.validation import Validation


@dataclass(frozen=True, eq=False)
class Trained:
    name: str
    data: Dataset
    scorer: Scorer
    curve: Curve
    seconds: float
    update_report: ImportReport | None = None  # of the update that made it; it is not saved


def train(
    data: Dataset,
    name: str,
    seed: int = 0,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    checkpoint: str | Path | None = None,
    repeats: bool = False,
) -> Trained:
    """Validation comes out of the data for fitting, and returns to the graph for serving.

    With `repeats`, a baseline chooses its settings for lists that may hold the history.
    """
    started, spec, report = time.perf_counter(), spec_of(name), part_of(progress)
    chosen, seed = spec.settings.of(settings), checked_seed(seed)
    if data.interactions.empty:
        raise KparError("There are no interactions to train on.")
    on = choose_device(device)
    if question_of(chosen) == "auto":
        chosen = chosen.model_copy(update={"question": question_for(data)})
    saved = Checkpoint()
    if checkpoint:
        saved = Checkpoint(
            Path(checkpoint), json.dumps([FORMAT_VERSION, data.digest, name, dict(chosen), seed, on.type])
        )

    def fit() -> tuple[Model, Curve]:
        """Its cuts and graphs are each as large as the data, and are gone before the one for serving is made."""
        cut = None if question_of(chosen) == "any" else checked_cut(data, question_of(chosen))
        validation = (
            Validation.after(cut, on, seed, repeats or spec.model.needs_repeats)
            if cut
            else Validation.hold_out(Graph.of(data, on), seed, spec.model.slow)
        )
        model = spec.build(validation.graph, chosen, seed)
        return model, spec.fit(model, Run(validation, part_of(progress, 0, 0.9), saved, cut))

    model, curve = fit()
    report(0.9, "Preparing to serve")
    scorer = served(model, Graph.of(data, on))
    if not all(x.isfinite().all() for x in (*model.state_dict().values(), *scorer.cache().values())):
        raise KparError("Training gave numbers that are not finite; lower the learning rate, or raise the ridge.")
    report(1, "Done")
    return Trained(name, data, scorer, curve, time.perf_counter() - started)


@torch.no_grad()
def served(model: Model, graph: Graph, cache: dict[str, Tensor] | None = None) -> Scorer:
    return model.eval().requires_grad_(False).serve(graph, cache)


def manifest_of(trained: Trained) -> dict[str, Any]:
    return {
        "model": trained.name,
        "settings": dict(trained.scorer.model.settings),
        "seed": trained.scorer.model.seed,
        "digest": trained.data.digest,
        "curve": trained.curve,
        "seconds": trained.seconds,
    }


def save_trained(trained: Trained, path: str | Path, force: bool) -> None:
    model = trained.scorer.model
    if model.live:
        raise KparError("A live model is a function of yours, so it cannot be saved; wrap it again with from_scorer.")
    with writing(path, "model", manifest_of(trained), force) as folder:
        write_tables(trained.data, folder)
        for name, tensors in ("weights", model.state_dict()), ("paths", trained.scorer.cache()):
            (folder / f"{name}.safetensors").write_bytes(save({key: x.contiguous() for key, x in tensors.items()}))


def load_trained(path: str | Path, device: str) -> Trained:
    chosen_device, manifest = choose_device(device), read_manifest(path, "model")
    spec, data = spec_of(manifest["model"]), Dataset(**read_tables(Path(path)))
    graph = Graph.of(data, chosen_device)

    def tensors(name: str) -> dict[str, Tensor]:
        # Copies: the file may be replaced later, and its unaligned tensors would round differently.
        return {key: x.to(chosen_device, copy=True) for key, x in load_file(Path(path, f"{name}.safetensors")).items()}

    model = spec.build(graph, spec.settings.of(migrated_settings(manifest, spec.settings)), manifest["seed"])
    weights, cache = migrated_tensors(manifest, model.state_dict(), tensors("weights"), tensors("paths"))
    model.load_state_dict(weights)
    return Trained(manifest["model"], data, served(model, graph, cache), manifest["curve"], manifest["seconds"])
