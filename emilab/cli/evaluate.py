"""emilab evaluate: how well a method, or each of them, does on a project's labels."""

from typing import Annotated, Any

import typer

from emilab.cli.console import console, print_json, progress_bar
from emilab.cli.learning_options import EarlierOption, JsonOption, ProfileOption, ProjectArgument
from emilab.cli.score_tables import print_comparison, print_scores
from emilab.core.errors import EmilabError
from emilab.core.snapshot import Snapshot
from emilab.learn.catalog import METHODS, find_method
from emilab.learn.parallel import Cores
from emilab.learn.results import NotEnoughLabels, Split
from emilab.learn.scores import Scores
from emilab.learn.training.trainer import Trainer
from emilab.project.project import Project
from emilab.workflows.analysis.detection import detector_settings
from emilab.workflows.training import runs
from emilab.workflows.training.models import earlier_of

_ALL = "all"
_METHOD_HELP = f"{', '.join(METHODS)}, or {_ALL} to compare them. The project's own unless given."


def evaluate(
    project: ProjectArgument,
    method: Annotated[str | None, typer.Option(metavar="M", help=_METHOD_HELP)] = None,
    split: Annotated[Split, typer.Option(help="segment and holdout are the papers' protocols.")] = "auto",
    profile: ProfileOption = None,
    segment_length: Annotated[int | None, typer.Option(metavar="N", help="1000, 2000 or 4000.")] = None,
    denoise: Annotated[bool | None, typer.Option(help="Wavelet denoising first.")] = None,
    wavelet_by_energy: Annotated[bool | None, typer.Option(help="Choose the wavelet by energy.")] = None,
    class_weights: Annotated[bool | None, typer.Option(help="Let every class weigh the same.")] = None,
    learn_from: EarlierOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cross-validate a method on the project's labels."""
    flags = {
        "segment_length": segment_length,
        "denoise": denoise,
        "wavelet_by_energy": wavelet_by_energy,
        "class_weights": class_weights,
    }
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    with Project.open(project) as opened, progress_bar("Evaluating") as progress:
        snapshot, earlier = opened.snapshot, earlier_of(opened, learn_from or ())
        request, *others = runs.requests_for(snapshot, None if method == _ALL else method, profile)
        if method != _ALL and (unheeded := given.keys() - set(find_method(request.method).options)):
            raise EmilabError(f"{request.method} has no --{min(unheeded).replace('_', '-')}.")
        request = request._replace(split=split, options=request.options._replace(**given))
        trainer = Trainer(opened.cache, Cores.available(beside_window=False))
        start = trainer.start if method or given or split != "auto" else trainer.best
        if method == _ALL:
            rows = list(runs.compare(trainer, snapshot, request, progress, earlier))
        else:
            result = start(snapshot, request, progress, earlier).scores(count_segments=True)
    if method == _ALL:
        if not any(isinstance(row.honest, Scores) for row in rows):
            _scores(rows[0].honest)
        if as_json:
            print_json(
                [
                    _described(row.honest, snapshot) | {"paper": _described(row.paper, snapshot)}
                    for row in rows
                ]
            )
        else:
            print_comparison(rows)
    elif as_json:
        print_json(_described(_scores(result), snapshot))
    else:
        print_scores(_scores(result))
    for other in others:
        name = find_method(other.method).profile
        console(stderr=True).print(f"The project has labelled {name} recordings too: give --profile {name}.")


def _scores(result: Scores | NotEnoughLabels) -> Scores:
    if isinstance(result, NotEnoughLabels):
        raise EmilabError(f"There is nothing to score yet. {result.text}")
    return result


def _described(scores: Scores | NotEnoughLabels, snapshot: Snapshot) -> dict[str, Any]:
    head = {"method": scores.request.method, "profile": scores.profile}
    if isinstance(scores, NotEnoughLabels):
        return head | {"accuracy": None, "notes": [scores.text]}
    names, detection = [item.name for item in scores.classes], scores.detection
    figures = ("accuracy", "recall", "precision", "f_score", "matthews")
    return head | {
        "split": scores.split,
        "optimistic": scores.may_flatter,
        "classes": names,
        "confusion": scores.confusion.tolist(),
        "unlike": scores.unlike_counts.tolist(),
        "assisted": int(scores.held_out.assisted.sum()),
        "tested": scores.tested,
        "accuracy": scores.accuracy,
        "baseline": scores.baseline,
        "interval": scores.interval,
        "segment_accuracy": scores.segment_accuracy,
        "fold_accuracies": scores.fold_accuracies,
        "variance": scores.variance,
        "interval_95": scores.margin,
        "precision": scores.mean_over_classes("precision"),
        "recall": scores.mean_over_classes("recall"),
        "f_score": scores.mean_over_classes("f_score"),
        "by_class": [
            {"class": name, **dict(zip(row._fields[1:], row[1:], strict=True))}
            for name, row in zip(names, scores.by_class, strict=True)
        ],
        "harmful": detection._asdict() | {name: getattr(detection, name) for name in figures},
        "options": {
            name: getattr(scores.request.options, name) for name in find_method(head["method"]).options
        },
        "detector": detector_settings(snapshot, scores.profile).to_json(),
        "model_file": scores.model_name or None,
        "rate_hz": scores.rate_hz,
        "simulated": scores.simulated,
        "notes": scores.notes,
    }
