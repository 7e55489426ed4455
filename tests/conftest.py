import gc
import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["SCIPY_ARRAY_API"] = "1"  # or scikit-learn skips one of its estimator checks

# The workers already use every core, and idle BLAS threads spin. This must precede numpy's import.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("COBWEB_EXAMPLES", "60")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")
    parser.addoption(
        "--page-browser",
        choices=["chromium", "firefox-esr"],
        default="chromium",
        help="the browser in which pages are tested",
    )


def pytest_collection_modifyitems(config, items):
    """In another browser, only the tests that open a page are worth running again."""
    if config.getoption("--page-browser") != "chromium":
        items[:] = [item for item in items if "browser" in item.fixturenames]


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every library that the tests have imported


@pytest.fixture(scope="session", autouse=True)
def staggered_compile():
    """Have the second worker compile the other objective's learner, and not the first one's twice.

    By the time it has, the first worker has put the default learner in the cache that they share.
    """
    if os.environ.get("PYTEST_XDIST_WORKER") == "gw1":
        from cobweb import ConceptTree, datasets

        ConceptTree(objective="information").fit(datasets.load("iris")).refine()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"skipped: {report.longrepr[2]}"
    return report
