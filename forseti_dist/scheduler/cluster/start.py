"""Starting Ray for one machine and one run. It alters Ray's private parts, so only the host imports it.

`patch` raises if Ray has renamed one of those, so Ray never starts with its defaults.
"""

import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray._private.node import Node

_MOST_SECONDS_TO_REGISTER = 10


def start_ray(workers: int, folder: Path) -> None:
    start_processes = Node.start_ray_processes

    def start_and_await(node: Node) -> None:
        # Ray's own wait looks only once a second.
        start_processes(node)
        deadline = time.monotonic() + _MOST_SECONDS_TO_REGISTER
        while not node.get_gcs_client().get_all_node_info() and time.monotonic() < deadline:
            time.sleep(0.02)

    def skip(*_: Any, **__: Any) -> None:
        pass

    # With ray[default] installed, the node's agent would open three more ports, one without a token.
    minimal_agent = patch("ray._private.utils.get_dashboard_dependency_error", return_value=ImportError())
    with (
        minimal_agent,
        patch.multiple(
            Node,
            start_api_server=skip,  # asks cloud metadata addresses at every start, and no setting stops it
            start_monitor=skip,  # the autoscaler
            start_log_monitor=skip,
            start_ray_processes=start_and_await,
        ),
    ):
        ray.init(
            address="local",
            num_cpus=workers,
            num_gpus=0,
            include_dashboard=False,
            log_to_driver=False,
            _temp_dir=str(folder),
        )
