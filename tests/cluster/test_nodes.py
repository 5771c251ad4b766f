"""A running cluster of three nodes, reached by --address."""

import re
import sys
from pathlib import Path

import psutil


def test_joining_nodes_get_work_and_code_and_a_killed_node_loses_nothing(project, reference):
    project.environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # loopback only
    grow = project.root / "grow"
    cluster = project.start(sys.executable, Path(__file__).with_name("nodes.py"), grow)
    address = cluster.until(lambda: re.search(r"address (\S+)\n", cluster.output), "the head")[1]

    project.hold(after=0)
    search = project.search("--address", address)
    search.until(lambda: "demand 4\n" in cluster.output, "each study's first batch as demand")
    assert "waiting for a node" in search.output

    # From here on, the user's code is nowhere that a worker could find it by itself.
    for module in project.folder.glob("*.py"):
        module.unlink()
    grow.touch()
    search.until(lambda: len({node for _, node in project.fits()}) == 2, "both nodes to work")
    search.until(lambda: "The cluster has 2 CPUs." in search.output, "the nodes to be counted")

    node = psutil.Process(project.fits()[0][1])
    assert node in cluster.named("raylet")
    for process in [node, *node.children()]:
        process.kill()
    project.release()

    assert "A worker was lost" in search.ends()
    assert project.trials() == reference
    assert len(cluster.named("raylet")) == 2
