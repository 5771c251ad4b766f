"""Several sources and targets of the user's own, whose final fits are the workers'."""

import os

import pandas as pd

FIELDS = ("north", "west")
JOB = {"source": ["lab.csv", "garden.csv"], "label": "species", "id": "sample"}
JOB |= {"methods": "probe.yaml", "trials": 2, "track": "off"}


def test_a_worker_gives_each_target_what_it_would_get_alone(project, plants):
    lab, field = plants
    tables = {"lab": lab[:45], "garden": lab[45:].assign(root=lab.root[45:] + 1)}
    for offset, name in enumerate(FIELDS):
        tables[name] = field.drop(columns="species").assign(leaf=field.leaf - 2 * offset)
    for name, table in tables.items():
        table.to_csv(project.folder / f"{name}.csv", index=False)
    out = project.folder / "plants"

    project.search_here(**JOB, target=[f"{name}.csv" for name in FIELDS], out=out, workers=1)
    assert os.getpid() not in {worker for worker, _ in project.fits()}
    assert sorted(pd.read_csv(out / "targets.csv").target) == list(FIELDS)

    project.search_here(**JOB, target="west.csv", out="alone", workers=0)
    for name in ("predictions.csv", "summary.json"):
        expected = (project.folder / "alone" / name).read_text()
        assert (out / "targets/west" / name).read_text() == expected
