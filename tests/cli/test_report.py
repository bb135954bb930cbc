import pytest

from tests.projects import make_project, noise


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = [(noise(n, site=f"Plant {n % 2}", asset=f"T{n // 2}"), ("PD", "Exciter")[n % 2]) for n in range(6)]
    with make_project(tmp_path_factory.mktemp("survey"), rows) as project:
        return project.folder


def test_it_reports_the_chosen_assets_with_the_matrix(cli, folder, tmp_path):
    out = tmp_path / "a.html"
    flags = ["--site", "Plant 0", "--asset", "T0", "--asset", "T2", "--title", "Spring", "--matrix"]
    code, printed, _ = cli("report", folder, out, *flags)
    assert code == 0
    assert printed.startswith("Saved a.html: 2 assets")
    assert "No severity is given yet for 2 assets" in printed
    page = out.read_text(encoding="utf-8")
    assert [n for n in range(6) if f"noise-{n}.wav" in page] == [0, 4]
    assert "<h1>Spring</h1>" in page
    assert "by asset" in page


def test_replacing_must_be_asked_for(cli, folder, tmp_path):
    out = tmp_path / "a.html"
    out.write_text("mine")
    assert (cli("report", folder, out)[0], out.read_text()) == (1, "mine")
    assert cli("report", folder, out, "--replace")[0] == 0
    assert out.read_bytes().startswith(b"<!DOCTYPE html>")


@pytest.mark.parametrize(
    ("out", "flags", "cause"),
    [("a.pdf", [], "must end in .html"), ("a.html", ["--asset", "T9"], "To choose from: T0, T1, T2.")],
)
def test_a_mistake_gives_one_message_and_no_file(cli, folder, tmp_path, out, flags, cause):
    code, _, error = cli("report", folder, tmp_path / out, *flags)
    assert (code, cause in error, list(tmp_path.iterdir())) == (1, True, [])
