"""Packs a built command into a wheel, so that pip and uvx can install it.

    make_wheel.py COMMAND PLATFORM_TAG OUTPUT_FOLDER [LICENCE_FILE...]

The layout is that of the "Binary distribution format" in the Python Packaging User Guide. The wheel holds no Python.
"""

import hashlib
import sys
import tomllib
from base64 import urlsafe_b64encode
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

ROOT = Path(__file__).resolve().parent.parent


def make_wheel(command: Path, platform: str, folder: Path, licences: list[Path]) -> Path:
    package = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
    name, tag = f"tracedrop-{package['version']}", f"py3-none-{platform}"
    metadata = [
        "Metadata-Version: 2.4",
        "Name: tracedrop",
        f"Version: {package['version']}",
        "Summary: A trace and profile analyzer for the terminal and the browser",
        f"License-Expression: {package['license']}",
        *(f"License-File: {licence.name}" for licence in licences),
    ]
    script, record = f"{name}.data/scripts/{command.name}", f"{name}.dist-info/RECORD"
    files = {
        script: command.read_bytes(),
        f"{name}.dist-info/METADATA": "\n".join([*metadata, ""]).encode(),
        f"{name}.dist-info/WHEEL": f"Wheel-Version: 1.0\nGenerator: tracedrop\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
        **{f"{name}.dist-info/licenses/{licence.name}": licence.read_bytes() for licence in licences},
    }
    files[record] = "".join([*(record_line(path, content) for path, content in files.items()), f"{record},,\n"]).encode()
    wheel = folder / f"{name}-{tag}.whl"
    with ZipFile(wheel, "w") as archive:
        for path, content in files.items():
            entry = ZipInfo(path)
            entry.external_attr = (0o100755 if path == script else 0o100644) << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return wheel


def record_line(path: str, content: bytes) -> str:
    digest = urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(content)}\n"


if __name__ == "__main__":
    print(make_wheel(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), [Path(path) for path in sys.argv[4:]]))
