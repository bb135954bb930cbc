from emilab.workflows.preferences import Preferences


def test_two_windows_keep_each_others_changes():
    first, second = Preferences.load(), Preferences.load()
    first.expert, first.learns_from["a"] = "Ann", ["old"]
    first.save()
    second.theme, second.learns_from["b"] = "dark", []
    second.save()
    assert Preferences.load() == Preferences(expert="Ann", theme="dark", learns_from={"a": ["old"], "b": []})


def test_a_damaged_file_gives_the_defaults(own_home):
    (own_home / "preferences.json").write_text('{"expert": 5, "blind": tr')
    assert Preferences.load() == Preferences()
