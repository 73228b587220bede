"""A first run, and an installation that cannot be written to."""

import os
import shutil
import subprocess
import sys

import pytest

from forseti_dist.base import kernel_cache
from forseti_dist.execution.compiling import kernel_sources

KERNEL = """
from forseti_dist.base.compiled import INT, kernel

@kernel(INT)
def twice(number):
    return 2 * number

@kernel(INT)
def thrice(number):
    return 3 * number
"""
AHEAD = "from forseti_dist.execution.compiling import compile_ahead; compile_ahead(False)"
USE = "from forseti_dist import small; assert (small.twice(2), small.thrice(2)) == (4, 6)"


@pytest.fixture
def python(tmp_path):
    """Runs code on a copy of the package whose only kernels are quick ones, and counts its notices.

    A file lies where the package's and the home's caches would be, which stops even root.
    """
    package, home, temporary = tmp_path / "site/forseti_dist", tmp_path / "home", tmp_path / "tmp"
    shutil.copytree(kernel_cache.PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    for source in kernel_sources(with_explanations=True):
        (package / source.relative_to(kernel_cache.PACKAGE)).unlink()
    (package / "small.py").write_text(KERNEL)
    (package / "__pycache__").touch()
    home.touch()
    temporary.mkdir()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    environment = inherited | {"PYTHONPATH": str(package.parent), "HOME": str(home), "TMPDIR": str(temporary)}

    def run(code):
        done = subprocess.run([sys.executable, "-P", "-c", code], env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        return done.stderr.count("Compiling")

    return run


@pytest.mark.skipif(sys.platform == "win32", reason="a user's cache does not follow HOME there")
def test_without_a_writable_package_or_home_kernels_compile_once_and_say_so(python, tmp_path):
    assert python(AHEAD) == 1
    assert python(f"{AHEAD}; {USE}") == 0
    moved = shutil.copytree(tmp_path / "site", tmp_path / "moved")
    assert python(f"import sys; sys.path.insert(0, {str(moved)!r}); {USE}; assert 'moved' in small.__file__") == 0
    damaged = list(tmp_path.glob("tmp/**/*.nbc"))
    assert len(damaged) == 2
    for path in damaged:
        path.write_bytes(path.read_bytes()[:100])
    assert python(USE) == 1


def test_kernels_compile_although_the_users_own_code_does_not(python):
    plain = "import numba; assert small.twice.signatures and numba.njit(own := lambda: 0) is own"
    assert python(f"import os; os.environ['NUMBA_DISABLE_JIT'] = '1'; {USE}; {plain}") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_temporary_cache_that_others_can_write_to_is_refused(tmp_path, monkeypatch):
    (blocked := tmp_path / "blocked").touch()
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(kernel_cache, "PACKAGE", blocked)
    monkeypatch.setattr(kernel_cache, "user_cache_path", lambda *_, **__: blocked)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    kernel_cache._root().chmod(0o777)
    with pytest.raises(OSError, match="NUMBA_CACHE_DIR"):
        kernel_cache._root()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "chosen"))
    assert kernel_cache._root().parent == tmp_path / "chosen"


def test_kernels_lie_in_the_package_unless_another_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(kernel_cache, "PACKAGE", tmp_path)
    assert kernel_cache._root() == tmp_path / "__pycache__/kernels"


def test_trials_wait_only_for_their_own_kernels():
    for_trials, for_all = (set(kernel_sources(with_explanations)) for with_explanations in (False, True))
    assert kernel_cache.PACKAGE / "models/forest/core/grow.py" in for_trials
    assert {path.parents[1] for path in for_all - for_trials} == {kernel_cache.PACKAGE / "explain"}
