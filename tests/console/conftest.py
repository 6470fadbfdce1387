import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.driving import Console
from tests.face_samples import jpeg, scene
from tests.people import signed_in

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other tests need
def browser(tmp_path_factory):
    """Chromium, whose camera plays a film: two people for three seconds, and then one."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium: run .ci/packages")
    film = tmp_path_factory.mktemp("camera") / "booth.mjpeg"
    film.write_bytes(jpeg(scene(0, 1)) * 90 + jpeg(scene(2)) * 600)
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"]
    with sync_playwright() as playwright:
        arguments = [*camera, "--use-fake-ui-for-media-stream", "--no-proxy-server", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def visitor(browser, embedded):
    """A browser that has not signed in. It must end with no script error, refused resource or call elsewhere."""
    with browser.new_context(viewport={"width": 1280, "height": 860}, locale="en-GB") as context:
        console = Console(context.new_page(), embedded)
        yield console
    assert console.faults == []


@pytest.fixture
def console(visitor, embedded):
    """The same, signed in as an admin."""
    with signed_in(embedded, "admin") as client:
        cookies = [{"name": name, "value": value, "url": embedded.url} for name, value in client.cookies.items()]
    visitor.page.context.add_cookies(cookies)
    visitor.person = client.person
    return visitor
