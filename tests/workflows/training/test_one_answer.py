"""Every way to ask gives one answer on a signal, by the detector settings of its asset."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import emilab
from emilab.core.asset import Asset
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.dsp.features.line_pulses import pattern_features
from emilab.dsp.pulses.settings import DEFAULT
from emilab.learn.ranking import triage
from emilab.project import edits
from emilab.workflows.analysis.detection import PulseSearch, detector_settings, saving_settings
from emilab.workflows.training.model_files import use_model_file
from emilab.workflows.training.models import project_predictions
from emilab.workflows.training.retraining import profiles_to_retrain
from tests.learn.spy import tone, tones
from tests.learn.surveys import new_trainer, train
from tests.projects import infos_of, make_project

RATE_HZ = 5e6
DEAF = replace(DEFAULT, threshold=900.0)


def capture(seed, faulty, site="", asset=""):
    random = np.random.default_rng(seed)
    values = random.normal(size=100_000)
    values[random.choice(np.arange(5000, 20_000, 300), 25 * faulty, replace=False)] += 60
    return Recording((Signal("", values),), RATE_HZ, str(seed), Details(site=site, asset=asset))


@pytest.fixture
def line(tmp_path):
    rows = [(capture(n, n % 2, "North", f"T{n // 2}"), ["an0", "an1"][n % 2]) for n in range(8)]
    rows += [(capture(20 + n, True, site, "G1"), None) for n, site in enumerate(("North", "South"))]
    with make_project(tmp_path / "p", rows) as project:
        yield project


def tune(project, asset, settings, for_asset=True):
    project.commit("Tune", saving_settings(project.snapshot, "line", asset, settings, for_asset=for_asset))


def test_features_and_scores_follow_the_pulses_that_the_window_shows(line):
    trainer, before, moved = new_trainer(), line.snapshot, infos_of(line)[3]
    train(before, "pulse-pattern", trainer=trainer)
    tune(line, Asset("North", "T0"), DEAF)
    assert profiles_to_retrain(before, line.snapshot) == {"line"}
    for change in ([], [edits.set_detail(moved.id, "asset", "T0")]):
        line.commit("Move", change)
        _, found = train(line.snapshot, "pulse-pattern", trainer=trainer)
        for info in infos_of(line):
            search = PulseSearch.of(line.snapshot, info)
            shown = pattern_features(search.run(), search.settings)
            assert found.features_of(info.id, 0)[1].rows == pytest.approx(shown, rel=1e-5)
        _, fresh = train(line.snapshot, "pulse-pattern")
        assert found.answers.probabilities == pytest.approx(fresh.answers.probabilities)


def answers_of_every_face(project, cli, folder, rate_hz):
    """Return each face's probabilities of harm for the unlabelled recordings, which are then watched anew."""
    infos = [info for info in infos_of(project) if info.id not in project.snapshot.labels]
    (files := folder / "files").mkdir()
    for info in infos:
        name = f"{info.details.site}_{info.details.asset}.npy"
        np.save(files / name, project.snapshot.load(info).signals[0].stored)
    pattern, model = "{site}_{asset}", folder / "m.emimodel"
    flags = ("--rate", rate_hz, "--pattern", pattern, "--json")
    cli("export", project.folder, model)
    cli("export", project.folder, folder / "v.csv", "--format", "verdicts")
    found = project_predictions(project, infos[0].profile, Progress())
    tables = {
        "verdicts": pd.read_csv(folder / "v.csv").tail(len(infos)),
        "project": pd.DataFrame(json.loads(cli("classify", project.folder, files, *flags)[1])),
        "file": pd.DataFrame(json.loads(cli("classify", model, files, *flags)[1])),
        "python": emilab.load_model(model).classify(files, rate_hz, pattern=pattern),
    }
    project.commit("Remove", [edits.set_detail(info.id, "removed", True) for info in infos])
    lines = cli("watch", project.folder, files, "--once", *flags)[1].splitlines()
    tables["watch"] = pd.DataFrame(map(json.loads, lines)).sort_values("site")
    harm = [found.of(info.id, 0).harmful_probability for info in infos]
    flagged = {place.recording_id for place in triage(found, 0.5).flagged}
    for face, table in tables.items():
        assert table.harmful_probability.tolist() == pytest.approx(harm, abs=1e-5), face
        assert table.cleared.tolist() == [info.id not in flagged for info in infos], face
    return harm


def test_every_face_uses_the_assets_own_detector_settings(line, cli, tmp_path):
    tune(line, Asset("North", "G1"), DEAF)
    north, south = answers_of_every_face(line, cli, tmp_path, RATE_HZ)
    assert north < 0.5 < south
    assert not any(b"North" in one.tobytes() for one in np.load(tmp_path / "m.emimodel").values())


def test_every_face_trusts_a_class_of_one_asset_on_that_asset_alone(cli, tmp_path):
    rows = tones(8, ["low"], rows=10, site="North", asset="G1")
    rows += [(tone(f"{n}", "mid", rows=10, site="East", asset=f"T{n}"), "Exciter") for n in range(8)]
    rows += [(tone(site, "low", rows=10, site=site, asset="G1"), None) for site in ("North", "South")]
    with make_project(tmp_path / "p", rows) as project:
        north, south = answers_of_every_face(project, cli, tmp_path, 8000)
    assert north > south + 0.05


def test_a_new_survey_gets_the_detector_settings_of_a_model_file(line, cli, tmp_path):
    tune(line, Asset("", ""), replace(DEFAULT, threshold=12.0), for_asset=False)
    cli("export", line.folder, tmp_path / "m.emimodel")
    with make_project(tmp_path / "new", [(capture(30, True, "West", "G1"), None)]) as project:
        use_model_file(project, tmp_path / "m.emimodel")
        assert detector_settings(project.snapshot, "line").threshold == 12
        (info,) = infos_of(project)
        assert project_predictions(project, "line", Progress()).of(info.id, 0).is_harmful
        tune(project, Asset("West", "G1"), DEAF)
        assert not project_predictions(project, "line", Progress()).of(info.id, 0).is_harmful
