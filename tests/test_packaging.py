import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_source_file_and_asset(tmp_path):
    packages = ("assets", "core", "explain", "jobs", "store", "training", "ui")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    files = [path for package in packages for path in (ROOT / package).rglob("*") if path.is_file()]
    expected = {f"memedesk/{path.relative_to(ROOT).as_posix()}" for path in files if path.suffix != ".pyc"}
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert expected - set(wheel.namelist()) == set()
