"""What a model suggests for each source of a signal. A source has one cause, so it gets one class if that is safe."""

from collections.abc import Mapping

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.dsp.arrays import Indices
from emilab.dsp.pulses.table import SignalPulses
from emilab.learn.model import Model
from emilab.learn.results import FoundClass, Suggestion
from emilab.workflows.analysis.sources import without_other_pulses


def suggest_sources(
    model: Model, recording: Recording, channel: int, found: SignalPulses, progress: Progress
) -> dict[int, Suggestion]:
    """Return, by number, the suggestion for each source that has kept pulses and can be judged."""

    def judged(rows: Indices) -> Suggestion | None:
        answer = model.judge(without_other_pulses(recording, channel, found, rows), progress)[channel]
        return answer if isinstance(answer, Suggestion) else None

    numbers = np.where(found.pulses.kept, found.pulses.source, -1)
    alone = {
        number: answer
        for number in np.unique(numbers[numbers >= 0]).tolist()
        if (answer := judged(np.flatnonzero(numbers == number)))
    }
    # A pulse set has nothing between its pulses.
    is_needed = not recording.frames and any(len(each.found) > 1 for each in alone.values())
    background = judged(np.zeros(0, np.intp)) if is_needed else None
    return with_one_cause(alone, background) if background else alone


def with_one_cause(alone: Mapping[int, Suggestion], background: Suggestion) -> dict[int, Suggestion]:
    """Return each source's suggestion with only the class that its pulses add most to the `background`.

    That holds noise, carriers, and what the detector missed of the other sources. A fault gives way to a harmless
    class only if the background shows a fault and not that class, and another source has a fault to answer for it.
    """

    def added(each: FoundClass) -> float:
        return each.probability - background.probabilities[each.class_id]

    causes = {number: max(answer.found, key=added) for number, answer in alone.items()}
    is_fault_elsewhere = background.is_harmful and any(cause.harmful for cause in causes.values())
    suggestions = dict(alone)
    for number, answer in alone.items():
        cause, harm = causes[number], answer.harmful_probability
        others = {each: max(added(each), 0) for each in answer.found if each != cause}
        if answer.is_harmful and not cause.harmful:
            if answer.unlike or not is_fault_elsewhere or cause.class_id in background.class_ids:
                continue
            harm = max(share for each, share in others.items() if each.harmful)
        shares = {**answer.probabilities, **{each.class_id: share for each, share in others.items()}}
        suggestions[number] = Suggestion(shares, (cause,), harm, answer.unlike)
    return suggestions
