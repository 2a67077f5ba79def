"""Executors, which run calls in this process, in worker processes or on a Dask cluster."""

import os
from dataclasses import dataclass

from oncobench.engine.executors.base import Executor
from oncobench.errors import InputError

__all__ = ["DEFAULT_TIME_LIMIT", "Executor", "ExecutorConfig", "count_available_cores"]

DEFAULT_TIME_LIMIT = 3600.0
# Slurm, SGE, PBS Pro, Torque and LSF.
_CORE_COUNT_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "NSLOTS",
    "NCPUS",
    "PBS_NUM_PPN",
    "PBS_NP",
    "LSB_DJOB_NUMPROC",
)


@dataclass(frozen=True)
class ExecutorConfig:
    """The choice of an executor.

    Parameters
    ----------
    jobs : int, optional
        Number of worker processes; by default, one per available core. With 1 and no
        `time_limit`, calls run in this process, where a debugger can reach a plugin.
    scheduler : str, optional
        Address of a Dask scheduler, which replaces the local workers.
    time_limit : float, optional
        Timeout in seconds for one fold of one candidate; by default, an hour in a worker.
    isolated : bool, default=False
        Whether to use a worker even with ``jobs=1``, so that this process survives a crash.
    """

    jobs: int | None = None
    scheduler: str | None = None
    time_limit: float | None = None
    isolated: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, got jobs={self.jobs}.")
        if self.time_limit is not None and self.time_limit < 0:
            raise InputError(f"time_limit must be positive, got time_limit={self.time_limit:g}.")
        if not isinstance(self.scheduler, str | None):
            raise InputError(
                "scheduler must be an address, such as client.scheduler.address, got "
                f"{type(self.scheduler).__name__}."
            )

    def create_executor(self) -> Executor:
        """Start the executor.

        Returns
        -------
        Executor
            A context manager that stops its workers on exit.
        """
        timeout = self.time_limit or DEFAULT_TIME_LIMIT
        if self.scheduler:
            from oncobench.engine.executors.dask import DaskExecutor

            return DaskExecutor(self.scheduler, timeout)
        if self.jobs == 1 and not self.time_limit and not self.isolated:
            from oncobench.engine.executors.serial import SerialExecutor

            return SerialExecutor()
        from oncobench.engine.executors.process import ProcessExecutor

        return ProcessExecutor(self.jobs or count_available_cores(), timeout)


def count_available_cores() -> int:
    """Count the cores that this process may use.

    Returns
    -------
    int
        Limited by the CPU affinity, the container's quota, and the Slurm, SGE, PBS or LSF job.
    """
    import joblib

    limits = [os.getenv(name, "").strip() for name in _CORE_COUNT_VARIABLES]
    # LSF lists "host count" pairs, and starts the job on the first host.
    limits += os.getenv("LSB_MCPU_HOSTS", "").split()[1:2]
    counts = [int(limit) for limit in limits if limit.isdecimal() and int(limit) > 0]
    return int(min([joblib.cpu_count(), *counts]))
