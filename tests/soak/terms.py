"""The pace and the retentions of a soak."""

from dataclasses import dataclass

KEPT_VERSIONS = 4
"""Whatever their age, so that dredge's own commits alone cannot outrun a writer that stalls."""


@dataclass(frozen=True)
class Terms:
    seconds: float  # At least: it goes on until everything has happened `least_times` on every table.
    least_times: int
    seed: int
    has_spark: bool
    retention_seconds: int  # Of versions; and the real age at which a file is made days old.
    grace_seconds: float  # The real age at which an orphan's mark is made days old.
    write_every_seconds: float  # For each writer. These four are means.
    kill_job_every_seconds: float
    kill_service_every_seconds: float
    call_every_seconds: float
    sabotage: str | None = None

    @classmethod
    def long(cls, minutes, seed, sabotage=None):
        return cls(
            seconds=minutes * 60,
            least_times=max(int(minutes / 6), 1),
            seed=seed,
            has_spark=True,
            retention_seconds=20,
            grace_seconds=5,
            write_every_seconds=3,
            kill_job_every_seconds=4,
            kill_service_every_seconds=15,
            call_every_seconds=0.5,
            sabotage=sabotage,
        )

    @classmethod
    def short(cls, seed, sabotage=None):
        return cls(
            seconds=15,
            least_times=1,
            seed=seed,
            has_spark=False,
            retention_seconds=3,
            grace_seconds=1,
            write_every_seconds=0.8,
            kill_job_every_seconds=2,
            kill_service_every_seconds=2,
            call_every_seconds=0.15,
            sabotage=sabotage,
        )
