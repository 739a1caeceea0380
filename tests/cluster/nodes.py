"""A Ray cluster on loopback. Run as a module: prints its address, and lasts until input ends.

The head has no cores, so all work is done on other nodes. They have a cache of their own.
"""

import sys

from ray.cluster_utils import Cluster

from vqakit.cluster.connection import contained

if __name__ == "__main__":
    with contained():
        cluster = Cluster()
        cluster.add_node(num_cpus=0, no_monitor=True)
        for cores in sys.argv[1:]:
            cluster.add_node(num_cpus=int(cores))
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
