"""A cluster that is already running: connections that the caller made, and a head that dies."""

import sys

from raydax.store.folder import Folder

# Only its own folder lets the caller import the adapter, and Ray does not pass that on.
SCRIPT = """
import sys, ray
ray.init(sys.argv[1])
from raydax.search import run
run("job.yaml", out=sys.argv[2])
assert ray.is_initialized()
"""


def test_a_callers_connection_serves_and_the_heads_death_is_explained(project, reference):
    # On a busy machine Ray Client's proxy otherwise loses the server that it forks for a client.
    project.environment["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    head, address, client_address = project.head()

    for place, out in ((client_address, "by-client"), (address, "by-driver")):
        project.out = project.folder / out
        search = project.start(sys.executable, "-P", "-c", SCRIPT, place, out)
        assert search.process.wait() == 0, search.output
        assert project.trials() == reference

    project.out, fit = project.folder / "out", project.hold(after=6)
    search = project.search("--address", address)
    project.held(search, fit)
    head.kill()
    assert ". Start it again, then run the same command." in search.ends(1)
    assert project.status() == "failed"
    stored = Folder(project.out).read().outcomes
    assert {trial.complete for outcome in stored for trial in outcome.trials.values()} == {True}
