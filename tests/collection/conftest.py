import pytest

from fewshot_studio import Project


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "p.fewshot", encoder="pixels", keep_backups=False) as opened:
        yield opened
