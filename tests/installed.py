"""Installs oncobench in a new environment and uses it outside the checkout.

    python tests/installed.py wheel    from a wheel that is built from the source archive
    python tests/installed.py git      from this repository's last commit, by URL

It downloads packages, so it is not part of the pytest suite.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
LISTED_RUNS = "tags.standing = 'listed'"


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], cwd=CHECKOUT, check=True)


def install_package(source_kind, directory):
    if source_kind == "wheel":
        run_uv("build", "--out-dir", directory)
        source = next(directory.glob("*.whl"))
    else:
        source = f"git+{CHECKOUT.as_uri()}"
    environment = directory / "env"
    run_uv("venv", environment)
    run_uv("pip", "install", "--python", environment, "--constraints", "constraints.txt", source)
    return environment / ("Scripts" if os.name == "nt" else "bin") / "oncobench"


def check_installation(executable, directory):
    environment = os.environ | {"ONCOBENCH_CACHE": str(directory / "cache"), "PYTHONPATH": ""}
    options = {"cwd": directory, "env": environment, "text": True}
    sweep = [executable, "sweep", "--dataset", "breast", "--format", "json"]
    rows = json.loads(subprocess.check_output(sweep, **options))
    assert {row["status"] for row in rows} == {"ok"}
    assert {"baseline", "cox", "deepsurv", "xgboost-cox"} < {row["model"] for row in rows}

    subprocess.run([executable, "report", "--out", "report.html"], check=True, **options)
    assert rows[0]["model"] in (directory / "report.html").read_text(encoding="utf-8")
    subprocess.run([executable, "new", "model", "mine"], check=True, **options)

    with subprocess.Popen(
        [executable, "ui", "--no-browser"], stdout=subprocess.PIPE, **options
    ) as ui:
        try:
            links = (
                re.search(r"(http://127\.0\.0\.1:\d+)/#/experiments/(\d+)", s) for s in ui.stdout
            )
            address, experiment = next(filter(None, links)).groups()
            search = urllib.request.Request(
                f"{address}/api/2.0/mlflow/runs/search",
                json.dumps({"experiment_ids": [experiment], "filter": LISTED_RUNS}).encode(),
                {"Content-Type": "application/json"},
            )
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"MLflow" in opener.open(address).read()
            assert len(json.load(opener.open(search))["runs"]) == len(rows)
        finally:
            ui.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        check_installation(install_package(sys.argv[1], Path(temporary)), Path(temporary))
    print(f"Installed from {sys.argv[1]}: the sweep, the report and the UI work.")
