"""A Ray of our own for one run, which only this machine and this run can reach."""

import secrets
from contextlib import AbstractContextManager

from forseti_dist.base.one_core import WORKER_VARIABLES
from forseti_dist.scheduler.cluster.hosted import HostedPool, hosted_pool
from forseti_dist.scheduler.pools import child_environment

_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system: listen on loopback only
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# Reports and checks that nothing here needs, and that keep an idle driver busy.
_QUIET = {
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_get_check_signal_interval_milliseconds": "10000",
    "RAY_report_worker_backlog_interval_ms": "60000",
}


def private_pool(workers: int) -> AbstractContextManager[HostedPool]:
    return hosted_pool(workers, _environment())


def _environment() -> dict[str, str]:
    # The user's RAY_ variables describe other clusters: their addresses, tokens and exporters.
    inherited = {name: value for name, value in child_environment().items() if not name.startswith("RAY_")}
    return inherited | WORKER_VARIABLES | _PRIVATE | _QUIET | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
