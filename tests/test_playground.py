"""The playground in real JupyterLab, in headless Chromium, on loopback."""

import json
import os
import secrets
import shutil

import pytest
from processes import python, wait_for

from actcomb.files import NOTEBOOKS

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def lab(tmp_path):
    """The address of the playground on a new server."""
    if not (BROWSER or os.environ.get("CI")):
        pytest.skip("the playground's browser test needs Chromium on PATH")
    shutil.copy(NOTEBOOKS / "14_playground.ipynb", tmp_path)
    token = secrets.token_hex()
    folders = {
        f"JUPYTER{name}_DIR": str(tmp_path / name)
        for name in ("_RUNTIME", "_CONFIG", "_DATA", "LAB_WORKSPACES", "LAB_SETTINGS")
    }
    options = (
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--log-level=ERROR",
    )
    offline = (
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    )
    server = python(
        "-m", "jupyterlab", *options, *offline, cwd=tmp_path, JUPYTER_TOKEN=token, **folders
    )
    try:
        wait_for(lambda: list(tmp_path.glob("_RUNTIME/jpserver-*-open.html")))
        [about] = tmp_path.glob("_RUNTIME/jpserver-*.json")
        yield f"{json.loads(about.read_bytes())['url']}lab/tree/14_playground.ipynb?token={token}"
    finally:
        server.terminate()
        server.communicate(timeout=60)


def test_moving_a_control_changes_the_result(lab):
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=120_000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=QUIET)
        page = browser.new_page(viewport={"width": 1_300, "height": 8_000})  # every cell in view
        page.set_default_timeout(120_000)
        page.goto(lab)
        page.get_by_text("| Idle").wait_for()
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")

        def caption(start):
            return page.locator(".jupyter-widgets.widget-label", has_text=start)

        api.expect(caption("After episode")).to_have_text(
            "After episode 10,000 the agent has 27 actions."
        )
        page.get_by_role("button", name="Accel", exact=True).click()
        api.expect(caption("heading")).to_have_text("Step 3: cell (2, 3), heading up, speed high.")

        api.expect(caption("Exact optimum")).to_contain_text("15 steps with basic actions, 9 steps")
        picture = page.locator("img.widget-image").nth(1)
        before = picture.screenshot()
        page.get_by_label("slope", exact=True).select_option("valley")
        api.expect(caption("Exact optimum")).not_to_contain_text("15 steps with basic actions")
        wait_for(lambda: picture.screenshot() != before)

        page.locator(".noUi-handle").last.press("Home")
        api.expect(caption("After episode")).to_contain_text("After episode 1 the")
        browser.close()
