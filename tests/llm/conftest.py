import uuid

import pytest
from scripted_server import ASPECTS, TEXTS, Server, export

import labelcurve


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LABELCURVE_API_KEY", raising=False)
    monkeypatch.setattr("labelcurve.labelling.llm.job.FIRST_WAIT", 0.001)
    export(TEXTS[:12])


@pytest.fixture
def server():
    with Server() as server:
        server.model = uuid.uuid4().hex  # the tests share a cache
        yield server


@pytest.fixture
def annotate(server):
    def annotate(out=None, file="reviews.csv", **options):
        usual = {"endpoint": server.url, "model": server.model, "aspects": ASPECTS}
        return labelcurve.annotate(file, out, **usual | options)

    return annotate
