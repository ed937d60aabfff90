"""Regenerates the pictures in docs/images from the real page.

    python tools/screenshots.py [MINILM]

MINILM is the SavedModel that benchmarks/make_minilm.py wrote. Without it, that picture stays.
"""

import contextlib
import io
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from jitscope.components.documents.registry import documents
from jitscope.components.server.site import Server
from jitscope.formats import Selection, load, read_feeds

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
_SETTLING_MS = 1500


def visit(page: Page, demo: str, stage: str = "loaded", **view: object) -> None:
    document = documents.get(f"demo:{demo}")
    document.compile_time(0).settle()
    index = [found.name for found in document.stages()].index(stage)
    page.goto("?" + urlencode({"document": document.key, "stage": index, **view}))
    page.wait_for_selector("#verdict .headline", state="attached")


def overview(page: Page) -> None:
    visit(page, "moving-window", "increase-dynamism")
    page.click("#run")
    page.wait_for_selector("#timeline .point")


def verdict(page: Page) -> None:
    page.emulate_media(color_scheme="dark")
    visit(page, "size-minus-one", "must-be-const")


def fix(page: Page) -> None:
    visit(page, "attention", "cluster")
    page.click("#fix")
    page.wait_for_selector("#fix-times .point")


def gallery(page: Page) -> None:
    visit(page, "moving-window")
    page.click("#open")
    page.wait_for_selector(".demos img")
    page.wait_for_function("[...document.images].every(image => image.complete)")


def xla(page: Page) -> None:
    visit(page, "fusion", "fusion", selected="tanh.0")
    page.wait_for_selector("#node >> text=In the end")


def architecture(page: Page) -> None:
    model = Path(sys.argv[1])
    document = documents.open(load(model), Selection(feeds=read_feeds(model.with_suffix(".npz"))))
    page.goto("?" + urlencode({"document": document.key}))
    page.wait_for_selector("#verdict .headline")


def recording(page: Page) -> None:
    page.set_viewport_size({"width": 1080, "height": 720})
    page.goto("recording/demo:watched-training")


SCENES: list[Callable[[Page], None]] = [recording, overview, verdict, fix, gallery, xla]


def save(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    page.wait_for_selector("#canvas[data-status=complete], #findings")
    page.wait_for_timeout(_SETTLING_MS)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    # A palette makes the file a third of the size, and a page of flat colours looks the same.
    palette = picture.quantize(
        method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE, kmeans=1
    )
    palette.save(IMAGES / f"{name}.png", optimize=True)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    chromium = next(filter(None, map(shutil.which, _CHROMIUM_NAMES)), None)
    with contextlib.closing(Server()) as server, sync_playwright() as playwright:
        server.show(documents.get("demo:moving-window"))
        browser = playwright.chromium.launch(executable_path=chromium)
        for scene in [*SCENES, architecture] if sys.argv[1:] else SCENES:
            page = browser.new_page(
                base_url=server.url,
                viewport={"width": 1360, "height": 820},
                device_scale_factor=1.5,
                reduced_motion="reduce",
            )
            page.set_default_timeout(120_000)
            scene(page)
            save(page, scene.__name__)
            page.close()


if __name__ == "__main__":
    main()
