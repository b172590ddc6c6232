"""Fixtures for the tests of the commands."""
import pytest


@pytest.fixture(scope="session")
def chromium():
    """One browser for all of a worker's tests, since starting it costs as much as ten of them."""
    from support import browser  # Only the tests of the page need Selenium.
    with browser.chromium() as page:
        yield page
