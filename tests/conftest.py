import pytest
from hypothesis import HealthCheck, settings

import kgtopic
from kgtopic.cli import main
from kgtopic.demo.files import synthetic_posts, write_dump

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "fuzz", settings.get_profile("quick"), max_examples=3000, derandomize=False
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGTOPIC_HOME", str(folder := tmp_path_factory.mktemp("home")))
        yield folder


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("KGTOPIC_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def demo(home, tmp_path_factory):
    """The demo's two snapshots, by year."""
    folder = tmp_path_factory.mktemp("dumps")
    for year in (2010, 2012):
        write_dump(folder / str(year), year)
    return {
        year: kgtopic.load_dump(f"demo-{year}", folder / str(year), date=f"{year}-01-01")
        for year in (2010, 2012)
    }


@pytest.fixture(scope="session")
def posts():
    return synthetic_posts()


@pytest.fixture
def cli(capfd):
    """Run a command; return its exit status, its output and its messages."""

    def run(*words):
        capfd.readouterr()
        try:
            status = main(list(map(str, words)))
        except SystemExit as stop:
            status = stop.code
        return (status, *capfd.readouterr())

    return run
