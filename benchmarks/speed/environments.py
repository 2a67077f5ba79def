"""A virtual environment for each peer that is not a dependency of oncobench.

Each contains only its pinned requirements, and inherits the current environment's packages through
a .pth file. A peer therefore uses the same NumPy and SciPy, and the current environment is
unchanged.
"""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
POLARS = "polars==2.2.0 polars-runtime-32==2.2.0"
PEER_REQUIREMENTS = {
    "photonai": "photonai==2.5.2 scikit-learn==1.7.2 imbalanced-learn==0.14.2 pymodm==0.4.3 "
    "pymongo==3.13.0 scikit-optimize==0.10.2 pyaml==26.7.0 statsmodels==0.15.0 patsy==1.0.3 "
    "seaborn==0.13.2 plotly==7.3.0 xlrd==2.0.2 pbr==7.1.3 setuptools==79.0.1 sklearn-compat==0.1.6",
    "nestkit": "nestkit==0.3.0 seaborn==0.13.2",
    "fast-select": "fast-select==0.3.0",
    "mrmrs": f"mrmrs==0.1.3 {POLARS}",
    "mrmr-selection": f"mrmr-selection==0.2.8 category-encoders==2.13.0 {POLARS}",
    "mlxtend": "mlxtend==0.25.0",
}


def ensure_interpreter(peer: str) -> Path:
    """Return the peer's Python, installing it if needed. A failure raises CalledProcessError."""
    if peer not in PEER_REQUIREMENTS:
        return Path(sys.executable)
    directory = ROOT / ".venv-peers" / peer
    python, stamp_path = directory / "bin" / "python", directory / "pins.txt"
    if not stamp_path.exists() or stamp_path.read_text() != PEER_REQUIREMENTS[peer]:
        print(f"Installing {peer}", file=sys.stderr)
        venv.create(directory, clear=True, symlinks=True, with_pip=True)
        site_packages = sysconfig.get_path("purelib", vars={"base": directory})
        Path(site_packages, "shared.pth").write_text(sysconfig.get_path("purelib"))
        install = [str(python), "-m", "pip", "install", "--no-deps", "--ignore-installed"]
        subprocess.run(
            [*install, *PEER_REQUIREMENTS[peer].split()], check=True, capture_output=True, text=True
        )
        stamp_path.write_text(PEER_REQUIREMENTS[peer])
    return python
