"""Checks that every #include points down the layers. Usage: check_layers.py [SOURCE_FOLDER]"""

import re
import sys
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path

# Each layer, with those directly below it. A file may include its own layer and any below that.
# docs/architecture.md says what each is for.
LAYERS = {
    "python/native": ["include"],
    "dropin": ["include"],
    "cli/tune": ["cli", "src/tuning"],
    "cli": ["reference"],
    "reference": ["include"],
    "src/array": ["src/runtime"],
    "src/runtime": ["src/ops"],
    "src/ops": ["src/cpu", "src/gpu", "src/lang"],
    "src/cpu": ["src/tuning"],
    "src/gpu": ["src/gpu/driver", "src/tuning"],
    "src/gpu/driver": ["src/problems"],
    "src/tuning": ["src/problems"],
    "src/problems": ["src/ir", "kernels"],
    "src/lang": ["src/ir"],
    "src/ir": ["src/core"],
    "src/core": ["include"],
    "kernels": [],
    "include": [],
}
TOP_FOLDERS = sorted({layer.split("/")[0] for layer in LAYERS})
SUFFIXES = {".c", ".cl", ".cpp", ".cu", ".h", ".hpp"}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def allowed_layers() -> dict[str, set[str]]:
    """What each layer may include. A cycle in the table raises."""
    allowed: dict[str, set[str]] = {}
    for layer in TopologicalSorter(LAYERS).static_order():
        allowed[layer] = {layer}.union(*(allowed[lower] for lower in LAYERS[layer]))
    return allowed


def layer_of(path: Path) -> str | None:
    return next((str(folder) for folder in path.parents if str(folder) in LAYERS), None)


def find_header(root: Path, source: Path, name: str) -> Path | None:
    """Looks beside the source, in its top folder, and then wherever any target looks."""
    for folder in str(source.parent), source.parts[0], ".", *TOP_FOLDERS:
        header = (root / folder / name).resolve()
        if header.is_file() and header.is_relative_to(root):
            return header.relative_to(root)
    return None


def faults_of(root: Path, source: Path, allowed: dict[str, set[str]]) -> Iterator[str]:
    layer = layer_of(source)
    if layer is None:
        yield f"{source}: is in no layer; move it, or add its folder to LAYERS"
        return
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        opening, name = match.groups()
        header = find_header(root, source, name)
        if header is None and opening == '"':
            yield f"{source}:{number}: {name} is not a file of the project"
        elif header is not None and layer_of(header) not in allowed[layer]:
            yield f"{source}:{number}: {layer} includes {header}, which is not below it"


def main() -> None:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent).resolve()
    files = (file for folder in TOP_FOLDERS for file in (root / folder).rglob("*"))
    sources = sorted(file.relative_to(root) for file in files if file.suffix in SUFFIXES)
    if not sources:
        sys.exit(f"{root} has no sources")
    allowed = allowed_layers()
    if faults := [fault for source in sources for fault in faults_of(root, source, allowed)]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
