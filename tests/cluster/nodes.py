"""A cluster whose head has no CPU. It prints the demand that an autoscaler would see, and gains
two nodes when the file named by its argument appears.
"""

import sys
import time
from pathlib import Path

from ray.autoscaler.v2.sdk import get_cluster_status
from ray.cluster_utils import Cluster

if __name__ == "__main__":
    head = {"num_cpus": 0, "include_dashboard": False, "include_log_monitor": False}
    head |= {"no_monitor": True, "_system_config": {"health_check_period_ms": 500}}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    print("address", cluster.address, flush=True)
    while not Path(sys.argv[1]).exists():
        demands = get_cluster_status(cluster.address).resource_demands.ray_task_actor_demand
        counts = [shape.count for demand in demands for shape in demand.bundles_by_count]
        print("demand", sum(counts), flush=True)
        time.sleep(0.5)
    for _ in range(2):
        cluster.add_node(num_cpus=1)
    time.sleep(3600)
