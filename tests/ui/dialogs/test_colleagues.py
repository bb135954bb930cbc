import shutil

from emilab.project.project import Project, login_name
from emilab.ui.dialogs.expert import NameDialog
from emilab.ui.dialogs.merge import MergeDialog
from emilab.ui.shell import commands
from emilab.workflows.expert import label_counts
from tests.projects import label_names, make_project, noise
from tests.ui.window_driver import wait_until
from tests.workflows.test_merging import label


def test_an_expert_claims_the_logins_labels_and_merges_after_a_preview(user, tmp_path):
    make_project(tmp_path / "ours", [(noise(0), "PD"), (noise(1), None)], login_name()).close()
    with Project.open(shutil.copytree(tmp_path / "ours", tmp_path / "theirs"), expert="bob") as theirs:
        label(theirs, 1, "Corona")
    user.open(tmp_path / "ours", train=False)
    commands.name_expert(user.workspace, "Ann Lee")
    naming = user.dialog(NameDialog)
    naming.same.click()
    naming.owns_login.click()
    user.answer(naming, "OK")
    user.settle()
    commands.merge_project(user.workspace, tmp_path / "theirs")
    wait_until(lambda: user.dialogs(MergeDialog))
    merging = user.dialog(MergeDialog)
    assert merging.changes.topLevelItem(0).child(0).text(0) == "Corona in noise-1.wav, by bob"
    assert label_names(user.project) == [["PD"], []]
    user.answer(merging, "Merge")
    user.settle()
    assert label_counts(user.project.snapshot) == {"Ann Lee": 1, "bob": 1}
