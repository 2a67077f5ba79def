"""Time oncobench against peer libraries, and print Markdown tables. Requires Linux."""

import argparse
import importlib
import json
import os
import platform
import sys
import tempfile
import time
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import TypedDict

import psutil

from benchmarks.speed.environments import PEER_REQUIREMENTS, ROOT
from benchmarks.speed.harness import BenchmarkRunner, summarize_error
from benchmarks.speed.report import BenchmarkReport
from oncobench.reporting.formatting import format_markdown

COMPARISON_PARTS = (
    "pipeline",
    "expression",
    "sweep",
    "mrmr",
    "forward",
    "cox",
    "networks",
    "audit",
    "startup",
)
PARTS = (*COMPARISON_PARTS, "scale", "wide")
LIBRARIES = ("numpy", "scikit-learn", "optuna", "mlflow", "torch", "scikit-survival", "lifelines")
SMOKE_NOTICE = "**Smoke test with minimal problem sizes. The times are not measurements.**\n"


class PartResult(TypedDict):
    """Contents of a part's JSON file."""

    tables: dict[str, list[dict[str, object]]]
    notes: list[str]
    failed: bool
    seconds: float
    machine: str


def describe_machine() -> str:
    """Return the hardware and the versions of Python, the libraries and the peers."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpus = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    libraries = [f"{name} {version(name)}" for name in ("oncobench", *LIBRARIES)]
    peers = [pins.split()[0].replace("==", " ") for pins in PEER_REQUIREMENTS.values()]
    return (
        f"{next(cpus, platform.machine())}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}; {', '.join(libraries + peers)}."
    )


def run_part(name: str, smoke: bool, timeout: float) -> PartResult:
    """Run one part in a temporary directory. An exception is recorded instead of raised."""
    print(name, file=sys.stderr)
    start, failed = time.perf_counter(), False
    with tempfile.TemporaryDirectory(prefix="oncobench-speed-") as directory:
        try:
            part = importlib.import_module(f"benchmarks.speed.parts.{name}")
            report = part.run_benchmark(BenchmarkRunner(Path(directory), smoke, timeout))
        except Exception as error:
            print(traceback.format_exc(), getattr(error, "stderr", ""), file=sys.stderr)
            report = BenchmarkReport(notes=[f"Part `{name}` failed: {summarize_error(error)}"])
            failed = True
    seconds = time.perf_counter() - start
    print(f"  {seconds:.0f} s total", file=sys.stderr)
    return PartResult(
        tables=report.tables,
        notes=report.notes,
        failed=failed,
        seconds=seconds,
        machine=describe_machine(),
    )


def print_results(results: list[PartResult]) -> None:
    """Print the merged tables, the notes and the machine description."""
    for title in dict.fromkeys(title for result in results for title in result["tables"]):
        rows = [row for result in results for row in result["tables"].get(title, ())]
        print(f"### {title}\n\n{format_markdown(rows)}")
    print("† Extrapolated. Caches were warm, and a time under two seconds is a median.\n")
    print(*(f"- {note}" for result in results for note in result["notes"]), sep="\n")
    print("", *dict.fromkeys(result["machine"] for result in results), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"any of {', '.join(PARTS)}, or table for all peer comparisons (default: all)",
    )
    parser.add_argument("--smoke", action="store_true", help="test with minimal problem sizes")
    parser.add_argument("--stored", action="store_true", help="print stored results; run nothing")
    parser.add_argument(
        "--timeout",
        type=float,
        default=30,
        metavar="SECONDS",
        help="terminate a peer after this time if it is slower than the fastest peer (default: 30)",
    )
    args = parser.parse_args()
    names = [p for name in args.parts for p in (COMPARISON_PARTS if name == "table" else [name])]
    if unknown := sorted(set(names) - set(PARTS)):
        parser.error(f"unknown part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("the benchmark requires at least two CPU cores")
    output_directory = ROOT / "build" / ("speed-smoke" if args.smoke else "speed")
    output_directory.mkdir(parents=True, exist_ok=True)
    paths = {name: output_directory / f"{name}.json" for name in names or PARTS}
    if not args.stored:
        for name, path in paths.items():
            path.write_text(json.dumps(run_part(name, args.smoke, args.timeout), indent=1))
    results = [json.loads(path.read_text()) for path in paths.values() if path.exists()]
    if args.smoke:
        print(SMOKE_NOTICE)
    print_results(results)
    sys.exit(any(result["failed"] for result in results))


if __name__ == "__main__":
    main()
