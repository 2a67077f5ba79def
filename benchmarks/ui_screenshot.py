"""Save a screenshot of the MLflow UI for the docs. Requires Playwright, and Chromium on PATH.

python benchmarks/ui_screenshot.py WORKSPACE OUT.png [--dataset kirc --task survival]
"""

import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright


def save_screenshot(url: str, output_path: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page = browser.new_page(viewport={"width": 1600, "height": 860})
        page.goto(url, timeout=120_000)
        page.locator('[row-index="0"] [col-id*="ci-low"]').wait_for(timeout=120_000)
        page.wait_for_timeout(2000)
        page.screenshot(path=output_path)


def main(workspace: str, output_path: str, *flags: str) -> None:
    command = [sys.executable, "-m", "oncobench", "ui", "--no-browser", "--workspace", workspace]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(line.strip() for line in process.stdout or () if "http://" in line)
            save_screenshot(url, output_path)
        finally:
            process.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
