import os

from fewshot_studio import staging


def test_a_leftover_that_cannot_be_removed_keeps_no_other(tmp_path, monkeypatch):
    for name in ("a.old", "b.old", "c.old", "fresh.old"):
        (tmp_path / name).touch()
        if name != "fresh.old":
            os.utime(tmp_path / name, (0, 0))
    unlink, in_use = os.unlink, []

    def refuse_the_first(path):
        if not in_use:
            in_use.append(path)
            raise PermissionError
        unlink(path)

    monkeypatch.setattr(os, "unlink", refuse_the_first)
    staging.sweep(tmp_path, "*.old")
    assert set(tmp_path.iterdir()) == {*in_use, tmp_path / "fresh.old"}
