"""The model's part of a report: results that are finished and up to date, trained anew if need be."""

from collections.abc import Collection, Sequence

from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES
from emilab.core.progress import Progress
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.learn.results import NotEnoughLabels, Result, Scores, Suggestions
from emilab.workflows.training.runs import Trainer, chosen_request


def model_results(
    snapshot: Snapshot,
    cache: FeatureCache,
    kinds: Collection[type[Result]],
    progress: Progress,
    *,
    known: Sequence[Result] = (),
) -> list[Result]:
    """Those of `kinds`, for each profile. The `known` ones are up to date, but may be unfinished."""
    results: list[Result] = []
    needs = ""
    for profile in PROFILES if kinds else ():
        if next(snapshot.of_profile(profile), None) is None:
            continue
        own = [result for result in known if result.profile == profile]
        latest = {type(result): result for result in own if _is_complete(result)}
        if not all(kind in latest for kind in kinds):
            request = own[-1].request if own else chosen_request(snapshot, profile)
            for result in Trainer(cache).run(snapshot, request, progress):
                latest[type(result)] = result
                if Suggestions not in kinds and _is_complete(result):
                    break
        results += [latest[kind] for kind in kinds if kind in latest]
        if isinstance(lacking := latest.get(NotEnoughLabels), NotEnoughLabels):
            needs = lacking.text
    if Scores in kinds and not any(isinstance(result, Scores) for result in results):
        raise EmilabError(f"There is no confusion matrix to add yet. {needs}".strip())
    return results


def _is_complete(result: Result) -> bool:
    if isinstance(result, Scores):
        return result.finished
    return not (isinstance(result, Suggestions) and result.pending)
