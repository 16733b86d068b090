"""Frames a second that the playground draws in headless Chromium while it trains."""

import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from benchmarks.timing import figure, heading, row

CASES = {
    "Spiral, 2-32-32-1": "data=spiral&layers=32-32",
    "Peaks, 2-32-32-1": "data=peaks&layers=32-32",
    "Spiral, 2-8-8-8-1": "data=spiral&layers=8-8-8",
}
SECONDS = 5

# The page writes the epoch last when it draws a frame, and only if the epoch is new.
COUNT_FRAMES = """seconds => new Promise(resolve => {
    let frames = 0;
    const epoch = document.getElementById("epoch");
    new MutationObserver(() => frames++).observe(epoch, {childList: true});
    const start = performance.now();
    setTimeout(() => resolve(1000 * frames / (performance.now() - start)), 1000 * seconds);
})"""


def frame_rate() -> None:
    heading("The playground with exact edges on, 1440 × 900", "Case", "Regions", "Frames a second")
    command = [sys.executable, "-m", "glassnet", "play", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            _measure(server.stdout.readline().split()[-1])
        finally:
            server.terminate()


def _measure(address: str) -> None:
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        for name, settings in CASES.items():
            page = chromium.new_page(viewport={"width": 1440, "height": 900})
            page.set_default_timeout(120_000)
            page.goto(f"{address}#{settings}&edges=true")
            page.click("#run")
            page.evaluate(COUNT_FRAMES, 2)  # By then the lines have spread, and the regions grown.
            rate = page.evaluate(COUNT_FRAMES, SECONDS)
            row(name, page.inner_text("#regions b"), figure(rate))
            page.close()


if __name__ == "__main__":
    frame_rate()
