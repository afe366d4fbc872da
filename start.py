"""Set up a fresh clone, then open the viewer or run the tests. Only Python is needed.

python start.py view [PATH...]
python start.py test [PYTEST ARGUMENTS...]
python start.py install

Python packages go into .bootstrap and .venv beside this file.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
QT_PACKAGES = [
    *("libgl1", "libegl1", "libgl1-mesa-dri", "libglx-mesa0", "libdbus-1-3", "libfontconfig1"),
    *("libxkbcommon-x11-0", "libxcb-cursor0", "libxcb-icccm4", "libxcb-keysyms1", "libxcb-shape0"),
    *("libxcb-xinerama0", "libxcb-image0", "libxcb-render-util0", "fonts-dejavu-core"),
]
VIRTUAL_DISPLAY = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24"]


def install_python_packages() -> None:
    """uv installs the locked versions, and fetches a Python that fits if this one does not."""
    tools = ROOT / ".bootstrap" / SCRIPTS
    if not shutil.which("uv", path=tools):
        venv.create(tools.parent, with_pip=True)
        subprocess.run([tools / "python", "-m", "pip", "install", "--quiet", "uv"], check=True)
    environment = {**os.environ, "UV_PROJECT_ENVIRONMENT": str(ROOT / ".venv")}
    # --inexact keeps what the user has added, such as torch.
    sync = [tools / "uv", "sync", "--frozen", "--inexact", "--extra", "gui", "--compile-bytecode"]
    subprocess.run(sync, cwd=ROOT, env=environment, check=True)


def install_system_packages(packages: list) -> None:
    """On Debian and Ubuntu. Root installs what is missing; anyone else is told how to."""
    if not shutil.which("dpkg-query"):
        return
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    states = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    missing = [name for name in packages if f"{name} installed" not in states]
    if missing and os.geteuid() != 0:
        sys.exit(
            "Install these system packages, then run this command again:\n\n"
            f"    sudo apt-get update && sudo apt-get install -y {' '.join(missing)}\n"
        )
    if missing:
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        for step in (["update"], ["install", "--yes", "--no-install-recommends", *missing]):
            subprocess.run(["apt-get", "-qq", *step], env=environment, check=True)


def main() -> int:
    action, *arguments = sys.argv[1:] or [""]
    if action not in ("view", "test", "install"):
        print(__doc__, file=sys.stderr)
        return 2
    has_display = sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY")))
    virtual = action == "test" and not has_display
    install_system_packages(QT_PACKAGES + (["xvfb", "xauth"] if virtual else []))
    if virtual and not shutil.which("xvfb-run"):
        sys.exit("Install your distribution's Xvfb package, which provides xvfb-run.")
    install_python_packages()
    if action == "install":
        return 0
    python = ROOT / ".venv" / SCRIPTS / "python"
    if action == "view":
        return subprocess.call([python, "-m", "fuzzyseg", "view", *arguments])
    display = VIRTUAL_DISPLAY if virtual else []
    pytest = [python, "-m", "pytest", "--numprocesses=2", "--dist=loadfile"]
    return subprocess.call([*display, *pytest, *arguments], cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as failure:
        sys.exit(f"Set-up stopped, because {Path(failure.cmd[0]).name} failed (see above).")
