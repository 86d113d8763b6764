"""Makes a manylinux wheel of a plain one, and prints its path.

Usage: repair_wheel.py WHEEL BUILD_FOLDER OUTPUT_FOLDER

auditwheel bundles the shared libraries and chooses the tag. This adds the licence of every package
that has one of those libraries, or a header or an archive that the build read.
"""

import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tomllib

SOURCE = Path(__file__).resolve().parent.parent
COMMON_LICENCES = Path("/usr/share/common-licenses")

# The C library and the kernel's headers stay outside the wheel. GCC's runtime exception
# asks for no notice of what the compiler itself puts in a program.
NEEDS_NO_NOTICE = re.compile(
    r"libc6.*|libcrypt-dev|sysroot_.*|linux-libc-dev|kernel-headers_.*"
    r"|gcc_impl_.*|lib(gcc|stdc\+\+|stdcxx)-(\d+-dev|devel_.*)"
)

# A package's name, and the files of its licence.
Owner = tuple[str, list[Path]]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def unpack(wheel: Path, folder: Path) -> Path:
    output_of("wheel", "unpack", wheel, "--dest", folder)
    (root,) = folder.iterdir()
    return root


def binaries_in(root: Path) -> list[Path]:
    files = (path for path in root.rglob("*") if path.is_file())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def compiled_files(build: Path) -> set[Path]:
    """The headers and archives from elsewhere that the wheel's targets read, but for Python's."""
    settings = tomllib.loads((SOURCE / "pyproject.toml").read_text())
    ninja = "ninja", "-C", build, "-t"
    targets = settings["tool"]["scikit-build"]["build"]["targets"]
    inputs = output_of(*ninja, "inputs", *targets).splitlines()
    objects = [name for name in inputs if name.endswith((".o", ".gch"))]
    names = set(re.findall(r"^ +(.+)", output_of(*ninja, "deps", *objects), re.MULTILINE))
    names |= {name for name in inputs if name.endswith(".a")}
    files = {(build / name).resolve() for name in names}
    others = (path for path in files if not {SOURCE, build} & set(path.parents))
    return {path for path in others if not re.search(r"/include/(.*/)?python3\.", str(path))}


def bundled_libraries(plain: Path, repaired: Path) -> set[Path]:
    """Where each was copied from. auditwheel has added a hash to its name."""
    linked = re.findall(r"=> (/.*) \(0x", output_of("ldd", *binaries_in(plain)))
    origins = {path.name: path for path in map(Path, map(os.path.realpath, linked))}
    copies = repaired.glob("*.libs/*")
    return {origins[re.sub(r"-[0-9a-f]{8}\.", ".", copy.name)] for copy in copies}


def python_owners(folder: Path, files: set[Path]) -> Iterator[Owner]:
    for package in importlib.metadata.distributions(path=[str(folder)]):
        own = [folder / name for name in package.files or []]
        if files.intersection(own):
            yield package.name, [path for path in own if path.name.startswith("LICEN")]


def conda_owners(prefix: Path, files: set[Path]) -> Iterator[Owner]:
    for path in prefix.glob("conda-meta/*.json"):
        package = json.loads(path.read_text())
        if files.intersection(prefix / name for name in package["files"]):
            texts = list(Path(package["extracted_package_dir"]).glob("info/licenses/*"))
            texts += [prefix / name for name in package["files"] if "share/licenses/" in name]
            # GCC's libraries come with only their exception to it.
            if package["license"].startswith("GPL-3.0"):
                texts.append(COMMON_LICENCES / "GPL-3")
            yield package["name"], texts


def debian_owners(files: set[Path]) -> Iterator[Owner]:
    # A package may list a library under /lib, which is a link to /usr/lib.
    patterns = (re.sub(r"^/usr(?=/lib/)", "*", str(path)) for path in files)
    listing = output_of("dpkg-query", "--search", *patterns)
    for name in {line.partition(":")[0] for line in listing.splitlines()}:
        notice = Path("/usr/share/doc", name, "copyright")
        cited = set(re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", notice.read_text()))
        yield name, [notice, *(path for path in COMMON_LICENCES.iterdir() if path.name in cited)]


def owners_of(files: set[Path]) -> Iterator[Owner]:
    folders = {folder for path in files for folder in path.parents}
    sites = [folder for folder in folders if folder.name == "site-packages"]
    prefixes = [folder for folder in folders if (folder / "conda-meta").is_dir()]
    for roots, owners_in in (sites, python_owners), (prefixes, conda_owners):
        for root in roots:
            inside = {path for path in files if root in path.parents}
            files = files - inside
            yield from owners_in(root, inside)
    yield from debian_owners(files)


def add_licences(root: Path, files: set[Path]) -> None:
    (info,) = root.glob("*.dist-info")
    fields = ""
    for name, texts in sorted(owners_of(files)):
        if NEEDS_NO_NOTICE.fullmatch(name):
            continue
        if not texts:
            sys.exit(f"repair_wheel: the licence of {name} is not among its files")
        (info / "licenses" / name).mkdir()
        for text in texts:
            (info / "licenses" / name / text.name).write_bytes(text.read_bytes())
            fields += f"License-File: {name}/{text.name}\n"
    metadata = info / "METADATA"
    metadata.write_text(metadata.read_text().replace("License-File:", fields + "License-File:", 1))


def repair(wheel: Path, build: Path, output: Path, scratch: Path) -> Path:
    audit = subprocess.run(
        ["auditwheel", "repair", "--strip", "-z", "0", "-w", scratch, wheel],
        stderr=subprocess.PIPE,
        text=True,
    )
    if audit.returncode != 0:
        sys.exit(audit.stderr)
    (repaired,) = scratch.glob("*.whl")
    root = unpack(repaired, scratch / "repaired")
    # conda-forge's GCC gives every binary a run path into its own prefix, which auditwheel removes
    # only from those that need a bundled library. A drop-in must have none.
    for binary in binaries_in(root):
        if output_of("patchelf", "--print-rpath", binary).startswith("/"):
            output_of("patchelf", "--remove-rpath", binary)
    libraries = bundled_libraries(unpack(wheel, scratch / "plain"), root)
    add_licences(root, libraries | compiled_files(build))
    output.mkdir(parents=True, exist_ok=True)
    output_of("wheel", "pack", root, "--dest-dir", output)
    return output / repaired.name


if __name__ == "__main__":
    wheel, build, output = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        print(repair(wheel, build.resolve(), output, Path(scratch)))
