"""Measure the time and memory to load a large MAF and a large matrix, uncached and cached.

    python benchmarks/loading.py [--maf-mb 1000] [--annotations 30] [--genes 60000]

`--annotations 0` gives a MAF with many short rows, which maximizes memory use.
Each load runs in a new process, so its measurements include Python startup and importing pandas.
The files are written to a temporary directory. Requires Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from oncobench.reporting.terminal.output import print_rows

VARIANT_CLASSES = (
    ["Missense_Mutation"] * 6 + ["Silent"] * 2 + ["Nonsense_Mutation", "Frame_Shift_Del"]
)
MAF_COLUMNS = [
    *("Hugo_Symbol", "Chromosome", "Start_Position", "Variant_Classification"),
    *("Tumor_Seq_Allele2", "Tumor_Sample_Barcode"),
]
# The sum forces a cached load to read every value.
LOAD_SCRIPT = """
import sys
from oncobench.readers import read_dataset
(block,) = read_dataset(sys.argv[1]).cohort.blocks.values()
getattr(block, "values", getattr(block, "calls", None)).sum()
print(len(block.patients), "x", len(block.features))
"""


def write_maf(path: Path, ids: list[str], megabytes: int, n_annotations: int) -> None:
    """Write a MAF of about `megabytes` MB with `n_annotations` unused columns."""
    rng = np.random.default_rng(0)
    padding = "\tannotation" * n_annotations
    with path.open("w") as file:
        print(*MAF_COLUMNS, *(f"Extra_{n}" for n in range(n_annotations)), sep="\t", file=file)
        while file.tell() < megabytes * 1e6:
            draws = rng.integers([20_000, 10**8, len(VARIANT_CLASSES), len(ids)], size=(10_000, 4))
            file.writelines(
                f"GENE{gene}\t{gene % 22 + 1}\t{position}\t"
                f"{VARIANT_CLASSES[class_index]}\tT\t{ids[patient_index]}{padding}\n"
                for gene, position, class_index, patient_index in draws.tolist()
            )


def write_matrix(path: Path, ids: list[str], n_genes: int) -> None:
    """Write a genes-by-patients TSV file of random values."""
    rng = np.random.default_rng(0)
    formatted_values = np.array(
        [f"{value:.4f}" for value in rng.gamma(4, 2, 100_000)], dtype=object
    )
    with path.open("w") as file:
        print("gene", *ids, sep="\t", file=file)
        for gene in range(n_genes):
            file.write(f"GENE{gene}\t" + "\t".join(rng.choice(formatted_values, len(ids))) + "\n")


def measure_load(toml_path: Path) -> dict[str, object]:
    """Load the dataset in a subprocess, and return its shape, time and peak memory."""
    start = time.perf_counter()
    environment = os.environ | {"ONCOBENCH_CACHE": str(toml_path.parent / "cache")}
    command = [sys.executable, "-c", LOAD_SCRIPT, str(toml_path)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        shape = process.stdout.read().strip() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Loading {toml_path.name} failed.")
    return {
        "block": shape,
        "wall s": time.perf_counter() - start,
        "CPU s": usage.ru_utime + usage.ru_stime,
        "peak MB": usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--maf-mb", type=int, default=1000)
    parser.add_argument("--annotations", type=int, default=30, help="unused columns in the MAF")
    parser.add_argument("--patients", type=int, default=1000)
    parser.add_argument("--genes", type=int, default=60_000)
    args = parser.parse_args()
    ids = [f"P{index:05d}" for index in range(args.patients)]
    writers: dict[str, Callable[[Path], None]] = {
        "mutations": lambda path: write_maf(path, ids, args.maf_mb, args.annotations),
        "matrices.expression": lambda path: write_matrix(path, ids, args.genes),
    }
    rows = []
    for section, write in writers.items():
        with tempfile.TemporaryDirectory() as directory:
            data_path, toml_path = Path(directory, "data.tsv"), Path(directory, "cohort.toml")
            write(data_path)
            Path(directory, "clinical.csv").write_text(
                "id,age\n" + "".join(f"{i},60\n" for i in ids)
            )
            toml_path.write_text(
                f'[clinical]\npath = "clinical.csv"\n[{section}]\npath = "data.tsv"\n'
            )
            metadata = {"file": section, "MB": data_path.stat().st_size // 10**6}
            rows += [
                metadata | {"load": load} | measure_load(toml_path) for load in ("first", "cached")
            ]
    print_rows(rows, "markdown")


if __name__ == "__main__":
    main()
