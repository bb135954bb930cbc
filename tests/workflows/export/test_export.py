import csv
import hashlib
import tracemalloc
import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy.io import loadmat, wavfile

import emilab
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.simulate.emi import simulate_emi
from emilab.workflows.export import samples as export_samples
from emilab.workflows.export.exporters import EXPORTERS, choose, export
from tests.learn.surveys import train
from tests.projects import infos_of, make_label, make_project, noise
from tests.workflows.export.survey import NOTE, commit_labels, flat, in_unit, make_survey, named

pytestmark = pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    with make_survey(tmp_path_factory.mktemp("survey")) as project:
        yield project


def run(project, name, out, ids=None, **choices):
    return export(EXPORTERS[name], choose(project, ids, **choices), out, Progress())


def arrays(path):
    with np.load(path, allow_pickle=False) as found:
        return found["segments"], pd.DataFrame({name: found[name] for name in found if name != "segments"})


def microvolts(seed, length, factor):
    return noise(seed, length=length).signals[0].stored * float(factor)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_the_label_table_has_every_label_with_its_state(survey, tmp_path, suffix):
    saved = run(survey, "labels", tmp_path / f"labels{suffix}")
    table = (pd.read_csv if suffix == ".csv" else pd.read_parquet)(saved.path)
    assert saved.summary == f"Exported 20 labels to labels{suffix}."
    assert Counter(table["state"]) == {"agreed": 15, "unsure": 1, "mixed": 2, "disputed": 2}
    assert table["note"].iloc[-1] == ("'" if suffix == ".csv" else "") + NOTE


def test_the_workbook_holds_no_formula(survey, tmp_path):
    with zipfile.ZipFile(run(survey, "labels", tmp_path / "labels.xlsx").path) as book:
        xml = "".join(book.read(name).decode() for name in book.namelist())
    assert "=1+1.wav" in xml
    assert "<f>" not in xml


def test_segments_are_the_labelled_samples_in_microvolts(survey, tmp_path):
    segments, table = arrays(run(survey, "npz", tmp_path / "a.npz").path)
    assert segments.shape == (12 * 2 + 2 + 1 + 2 + 2 + 1 + 2, 2000)
    assert set(table["unit"]) == {"µV"}
    assert np.array_equal(segments[table["file"] == "a3.wav"].ravel(), microvolts(3, 4500, 500)[:4000])
    assert np.array_equal(segments[table["file"] == "mixed.wav"].ravel(), microvolts(21, 4000, 1)[1000:3000])
    (short,) = table.index[table["file"] == "short.wav"]
    assert table.loc[short, ["start_sample", "stop_sample"]].tolist() == [7, 10]
    assert segments[short].tolist() == [*microvolts(24, 4000, 1)[7:10], *[0] * 1997]


def test_doubtful_stretches_are_exported_and_marked(survey, tmp_path):
    _, table = arrays(run(survey, "npz", tmp_path / "a.npz").path)
    unchecked = table[~table["checked"]][["file", "label", "state", "expert", "origin"]]
    assert unchecked.drop_duplicates().values.tolist() == [
        ["unsure.wav", "PD", "unsure", "ann", "typed"],
        ["mixed.wav", "Corona + PD", "mixed", "ann", "typed"],
        ["disputed.wav", "Arcing or PD", "disputed", "ann; bo", "typed"],
        ["bulk.wav", "PD", "agreed", "ann", "bulk"],
    ]


def test_folds_keep_assets_and_recordings_together(survey, tmp_path):
    _, table = arrays(run(survey, "npz", tmp_path / "a.npz").path)
    assert table.groupby("recording_id")["fold"].nunique().max() == 1
    assert table[table["asset"] != ""].groupby("asset")["fold"].nunique().max() == 1
    assert table["group"].nunique() == 6 + 6
    assert table[table["checked"]].groupby("fold")["label"].nunique().tolist() == [2] * 5


def test_mat_holds_what_npz_holds(survey, tmp_path):
    segments, table = arrays(run(survey, "npz", tmp_path / "a.npz", segment_length=999).path)
    found = loadmat(run(survey, "mat", tmp_path / "a.mat", segment_length=999).path)
    assert np.array_equal(found["segments"].T, segments)
    for name, column in table.items():
        cells = found[name][:, 0]
        assert ([*map("".join, cells)] if cells.dtype == object else cells.tolist()) == column.tolist()


def test_the_card_counts_what_the_file_holds(survey, tmp_path):
    out = run(survey, "npz", tmp_path / "a.npz").path
    card = (tmp_path / "a.npz.card.md").read_text(encoding="utf-8")
    for line in (
        "34 segments from 18 recordings of 6 named assets.",
        "| PD | 9 | 16 | 2 | 0 | 0 |",
        "| 24 kHz | µV | 18 | 34 |",
        "| ann | accepted | 1 | 1 |",
        "| ann | bulk | 1 | 2 |",
        "| bo | typed | 1 | 2 |",
        "No recording is marked as simulated.",
        f"{hashlib.sha256(out.read_bytes()).hexdigest()}  a.npz",
    ):
        assert line in card


def test_a_filter_leaves_the_others_out(survey, tmp_path):
    wanted = [named(survey)[name].id for name in ("a1.wav", "unlabelled.wav")]
    assert pd.read_csv(run(survey, "labels", tmp_path / "a.csv", wanted).path)["file"].tolist() == ["a1.wav"]
    assert set(arrays(run(survey, "npz", tmp_path / "a.npz", wanted).path)[1]["file"]) == {"a1.wav"}
    with pytest.raises(EmilabError, match="no recording in this filter has a label"):
        run(survey, "wav", tmp_path / "none", wanted[1:])


def test_mixed_rates_units_and_simulated_signals_are_told_apart(tmp_path):
    rows = [(in_unit(noise(0), "V"), "PD"), (noise(1, rate_hz=96e3, length=9000, simulated=True), "PD")]
    with make_project(tmp_path / "p", rows) as project:
        saved = run(project, "npz", tmp_path / "a.npz")
    table = arrays(saved.path)[1]
    assert table[["rate_hz", "unit", "simulated"]].values.tolist() == (
        [[24e3, "µV", False]] * 2 + [[96e3, "", True]] * 4
    )
    assert all(words in " ".join(saved.cautions) for words in ("rates differ", "units differ", "simulated"))
    assert "No asset is named for 2 recordings" in " ".join(saved.cautions)
    assert "Simulated: 1 of 2 recordings." in (tmp_path / "a.npz.card.md").read_text(encoding="utf-8")


def test_a_dataset_holds_one_profile_and_a_line_segment_is_a_whole_capture(tmp_path):
    capture = noise(1, channels=3, length=100_000, rate_hz=5e6, reference_channel=0)
    with make_project(tmp_path / "p", [(noise(0), "PD"), (capture, "an1")]) as project:
        with pytest.raises(EmilabError, match="--profile"):
            run(project, "npz", tmp_path / "a.npz")
        segments, table = arrays(run(project, "npz", tmp_path / "a.npz", profile="line").path)
    assert table["channel"].tolist() == [1, 2]
    assert np.array_equal(segments, [signal.stored for signal in capture.signals[1:]])


def test_clips_hold_microvolts_unclipped_in_the_audiofolder_layout(survey, tmp_path):
    folder = run(survey, "wav", tmp_path / "clips").path
    table = pd.read_csv(folder / "metadata.csv").set_index("file")
    assert {folder / name for name in table["file_name"]} == set(folder.rglob("*.wav"))
    rate, values = wavfile.read(folder / table.loc["a3.wav", "file_name"])
    assert rate == 24000
    assert np.abs(values).max() > 400_000
    assert np.array_equal(values, microvolts(3, 4500, 500))
    assert len(wavfile.read(folder / table.loc["short.wav", "file_name"])[1]) == 3
    listed = dict(
        line.split("  ")[::-1] for line in (folder / "emilab-export.sha256").read_text().splitlines()
    )
    assert set(listed) == {"README.md", "metadata.csv", *table["file_name"]}
    assert all(
        hashlib.sha256((folder / name).read_bytes()).hexdigest() == sum_ for name, sum_ in listed.items()
    )


def test_the_first_rows_of_the_metadata_show_every_type_that_a_column_has(tmp_path):
    rows = [(noise(seed, asset=asset), "PD") for seed, asset in enumerate(["", "", "7", "8", "T1"])]
    with make_project(tmp_path / "p", rows) as project:
        folder = run(project, "wav", tmp_path / "clips").path
    assert pd.read_csv(folder / "metadata.csv")["asset"].fillna("").tolist() == ["", "7", "T1", "", "8"]


def test_a_long_stretch_becomes_several_clips(tmp_path, monkeypatch):
    monkeypatch.setattr(export_samples, "MOST_SAMPLES", 1500)
    with make_project(tmp_path / "p", [(noise(0), "PD")]) as project:
        folder = run(project, "wav", tmp_path / "clips").path
    clips = [wavfile.read(folder / name)[1] for name in pd.read_csv(folder / "metadata.csv")["file_name"]]
    assert [len(clip) for clip in clips] == [1500, 1500, 1000]
    assert np.array_equal(np.concatenate(clips), noise(0).signals[0].stored)


def test_pictures_are_the_gramian_fields_and_only_agreed_ones_lie_in_class_folders(survey, tmp_path):
    infos = named(survey)
    wanted = [infos[name].id for name in ("a0.wav", "a1.wav", "unsure.wav", "mixed.wav")]
    folder = run(survey, "pictures", tmp_path / "pictures", wanted, segment_length=1000).path
    assert Counter(path.parent.relative_to(folder).as_posix() for path in folder.rglob("*.png")) == {
        name.format(field): count
        for field in ("gasf", "gadf")
        for name, count in {"{}/PD": 4, "{}/Corona": 4, "unsure/{}/PD": 4, "mixed/{}/Corona + PD": 2}.items()
    }
    row = pd.read_csv(folder / "metadata.csv").iloc[1]
    for field, image in zip(
        ("gasf", "gadf"), emilab.gaf_images(microvolts(0, 4500, 1)[1000:2000]), strict=True
    ):
        assert imread(folder / row[f"{field}_file_name"]) * 2 - 1 == pytest.approx(
            image.clip(-1, 1), abs=0.004
        )


def test_any_class_makes_a_safe_folder_of_its_own(tmp_path):
    names = ["../x", "..:x", "CON", "con.", "<b>|"]
    rows = [(noise(seed, length=2000), name) for seed, name in enumerate(names)]
    with make_project(tmp_path / "p", [*rows, (flat(5), "PD")]) as project:
        saved = run(project, "pictures", tmp_path / "out" / "pictures")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["pictures"]
    folders = {path.name for path in (saved.path / "gasf").iterdir()}
    assert folders == {"_x", "_x (2)", "_CON", "_con (2)", "_b__"}
    assert "Left out, because they are constant: 2 segments." in saved.cautions
    assert r"| \<b\>\| | 1 |" in (saved.path / "README.md").read_text(encoding="utf-8")


def test_features_are_the_methods_own_and_one_wrong_rate_costs_only_its_recording(tmp_path):
    rows = [
        (noise(1, length=8000, rate_hz=48e3), "Corona"),
        (noise(0), "PD"),
        (flat(5), "PD"),
        (noise(2, rate_hz=24), "PD"),
    ]
    with make_project(tmp_path / "p", rows) as project:
        saved = run(project, "features", tmp_path / "f.csv", method="gaf-lbp")
        with pytest.raises(EmilabError, match="lz-knn is for line recordings"):
            run(project, "features", tmp_path / "g.csv", method="lz-knn")
    table = pd.read_csv(saved.path)
    assert table[["label", "start_sample", "stop_sample"]].values.tolist() == [
        ["Corona", 0, 4000],
        ["Corona", 4000, 8000],
        ["PD", 0, 2000],
        ["PD", 2000, 4000],
    ]
    expected = emilab.gaf_features(microvolts(0, 4000, 1).reshape(2, 2000), "lbp")
    assert table.loc[2:, "f0":].to_numpy() == pytest.approx(expected, abs=1e-6)
    assert saved.cautions[0].startswith("Left out: 1 of the stretches.")
    assert "noise-2.wav is far slower than the rest, at 24 Hz" in saved.cautions[1]
    assert "resampled to 24 kHz" in saved.cautions[2]


def test_pulses_carry_the_label_that_holds_where_they_are(tmp_path):
    values = np.random.default_rng(0).normal(size=20_000)
    values[[3000, 9000, 15_000]] += [60, -70, 80]
    recording = Recording((Signal("ch0", values, "mV"),), 96e3, "spikes.wav")
    with make_project(tmp_path / "p", [(recording, None), (flat(5), None)]) as project:
        commit_labels(project, make_label(project, named(project)["spikes.wav"], "PD", span=(8000, 15_000)))
        saved = run(project, "pulses", tmp_path / "pulses.csv")
    with saved.path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(int(row["sample"]), row["label"]) for row in rows] == [(3000, ""), (9000, "PD"), (15_000, "")]
    assert [float(row["height"]) for row in rows] == pytest.approx([60, 70, 80], abs=5)


def test_audacity_tracks_mark_doubts_and_overlap_mixed_sources(survey, tmp_path):
    folder = run(survey, "audacity", tmp_path / "tracks").path

    def regions(name):
        table = pd.read_csv(folder / name, sep="\t", header=None)
        return [(round(start * 24000), round(stop * 24000), text) for start, stop, text in table.values]

    assert regions("short.txt") == [(7, 10, "Corona")]
    assert regions("mixed.txt") == [(1000, 3000, "Corona"), (1000, 3000, "PD")]
    assert regions("unsure.txt") == [(0, 4000, "PD (unsure)")]
    assert regions("disputed.txt") == [(0, 4000, "Arcing or PD (disputed)")]
    assert not (folder / "unlabelled.txt").exists()


def test_recordings_of_one_name_keep_a_track_each_inside_the_folder(tmp_path):
    names = ("site/a.wav", "site/A.flac", "../../up.wav")
    rows = [(noise(seed, name=name), "PD") for seed, name in enumerate(names)]
    rows.append((replace(noise(9, channels=2, name="b.mat"), part="x"), "PD"))
    with make_project(tmp_path / "p", rows) as project:
        folder = run(project, "audacity", tmp_path / "deep" / "er" / "tracks").path
        second = named(project)["site/A.flac"].id[:12]
    found = {path.relative_to(folder).as_posix() for path in tmp_path.glob("deep/**/*.txt")}
    assert found == {"site/a.txt", f"site/A [{second}].txt", "_/_/up.txt", "b [x].ch0.txt", "b [x].ch1.txt"}


def test_labelling_during_an_export_does_not_change_it(tmp_path):
    with make_project(tmp_path / "p", [(noise(0), "PD"), (noise(1), None)]) as project:
        late = make_label(project, named(project)["noise-1.wav"], "Corona")
        progress = Progress(lambda *_: commit_labels(project, late))
        saved = export(EXPORTERS["labels"], choose(project), tmp_path / "a.csv", progress)
        assert len(project.snapshot.labels) == 2
    assert pd.read_csv(saved.path)["label"].tolist() == ["PD"]


@pytest.mark.parametrize("name", ["npz", "mat"])
def test_memory_holds_little_more_than_one_recordings_stored_samples(tmp_path, name):
    with make_project(tmp_path / "p", [(noise(0, length=12_000_000), "PD")]) as project:
        tracemalloc.start()
        out = run(project, name, tmp_path / "long").path
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak_bytes - 24e6 < 25e6 < 48e6 < out.stat().st_size


def test_folds_are_those_of_the_scores_and_keep_copies_together(tmp_path):
    originals = [
        replace(simulate_emi("PD", n, duration_s=0.5), name=f"{n}", details=Details()) for n in range(12)
    ]
    rows = [
        (
            replace(one, name=f"{one.name} {gain}", signals=(Signal("", gain * one.signals[0].values),)),
            ["PD", "Corona"][n % 2],
        )
        for n, one in enumerate(originals)
        for gain in (1, 3)
    ]
    with make_project(tmp_path / "p", rows) as project:
        data = np.load(run(project, "npz", tmp_path / "a.npz").path)
        tests = train(project.snapshot, "gaf-lbp")[0].held_out
    exported = dict(zip(data["recording_id"], data["fold"], strict=True))
    assert exported == {
        place.recording_id: fold for place, fold in zip(tests.places, tests.folds, strict=True)
    }
    assert len(set(data["group"])) == 12


def test_rows_say_which_classes_are_agreed_and_which_belong_to_sources(tmp_path):
    with make_project(tmp_path / "p", [(noise(0), None), (noise(1), None)]) as project:
        mixed, partial = infos_of(project)
        labels = [make_label(project, mixed, name, span=(0, mixed.length)) for name in ("PD", "Exciter")]
        commit_labels(
            project, *labels, make_label(project, partial, "PD", source_id="s", suggestion_seen=True)
        )
        data = np.load(run(project, "npz", tmp_path / "a.npz", segment_length=4000).path)
    assert [data[name].tolist() for name in ("state", "agreed", "sources", "independent")] == [
        ["mixed", "partial"],
        ["Exciter + PD", "PD"],
        ["", "PD"],
        [True, False],
    ]
