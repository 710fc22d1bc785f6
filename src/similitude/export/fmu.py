"""An FMI 2.0 unit: the C export, its description, and a binary if there is a compiler."""

import html
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
import zipfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from similitude import __version__
from similitude.atomic import replacing
from similitude.errors import SettingError
from similitude.export.domain import ENDS, Domain
from similitude.export.form import Form
from similitude.export.label import describe, titled
from similitude.export.quoting import distinct, identifier, printable
from similitude.export.source import render

# An importing Modelica tool makes each variable a connector of the same name, so none may be one of its own words.
MODELICA_RESERVED = """
    algorithm and annotation block break class connect connector constant constrainedby der discrete each else elseif
    elsewhen encapsulated end enumeration equation expandable extends external false final flow for function if import
    impure in initial inner input loop model not operator or outer output package parameter partial protected public
    pure record redeclare replaceable return stream then time true type when while within Real Integer Boolean String
""".split()  # noqa: SIM905
SYSTEMS = {"Linux": ("linux", ".so"), "Darwin": ("darwin", ".dylib"), "Windows": ("win", ".dll")}
BUILDING = """
outside is 1 where an input is not valid: one outside its range is held at the nearer end, and NaN or an unknown
level gives NaN.

To add a binary for another platform, unzip the unit there, run one of these in its folder, and zip it again:
  mkdir binaries\\win64 && cl /O2 /LD sources\\{name}.c /Fe:binaries\\win64\\{name}.dll
  mkdir -p binaries/linux64 && cc -O2 -shared -fPIC sources/{name}.c -o binaries/linux64/{name}.so -lm
  mkdir -p binaries/darwin64 && cc -O2 -shared -fPIC sources/{name}.c -o binaries/darwin64/{name}.dylib
"""


def write_fmu(form: Form, label: Sequence[str], path: Path) -> str:
    """Returns a sentence on which platform the unit runs on as it is."""
    name = distinct([identifier(path.stem)], MODELICA_RESERVED)[0]
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ' '.join([name, *label]))}}}"
    starts = [1.0 if v.levels else (v.low + v.high) / 2 for v in form.domain.inputs]
    source = render("fmu.c.jinja", form, label, name, guid=guid, starts=starts).encode()
    page = html.escape("\n".join([*label, BUILDING.format(name=name)]))
    binaries = _compile(name, source)
    members: dict[str, str | bytes] = {
        "modelDescription.xml": _description(form.domain, name, guid, starts, " ".join(label[:2])),
        "documentation/index.html": f'<!DOCTYPE html><meta charset="utf-8"><title>{name}</title><pre>{page}</pre>',
        f"sources/{name}.c": source,
    }
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.comment = label[0].encode()
        for member, content in (*members.items(), *binaries.items()):
            entry = zipfile.ZipInfo(member)  # undated, so that one model gives one file
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    held = (
        f"its C source and {next(iter(binaries))}"
        if binaries
        else "its C source but NO binary, as no C compiler was found"
    )
    return f"The unit holds {held}. Its documentation/index.html says how to build one for another platform."


def _compile(name: str, source: bytes) -> dict[str, bytes]:
    """The library by its place in the unit. The environment variable CC names the compiler."""
    compiler = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    compiler = compiler or [found for each in ("cc", "gcc", "clang") if (found := shutil.which(each))][:1]
    if not compiler or platform.system() not in SYSTEMS:
        return {}
    if not shutil.which(compiler[0]):
        raise SettingError(
            f"The environment variable CC names {compiler[0]!r}, which is not found. Correct or unset it."
        )
    system, suffix = SYSTEMS[platform.system()]
    with tempfile.TemporaryDirectory() as folder:
        code, library = Path(folder, "unit.c"), Path(folder, name + suffix)
        code.write_bytes(source)
        command = [*compiler, "-std=c99", "-O2", "-shared", "-fPIC", str(code), "-o", str(library), "-lm"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            raise SettingError(
                f"{compiler[0]} could not compile the unit: {done.stderr.strip()[:300]} "
                "Set the environment variable CC to a working gcc or clang."
            )
        return {f"binaries/{system}{64 if sys.maxsize > 2**32 else 32}/{library.name}": library.read_bytes()}


def _description(domain: Domain, name: str, guid: str, starts: Sequence[float], origin: str) -> bytes:
    """The schema fixes the order of the sections."""
    root = Element("fmiModelDescription", fmiVersion="2.0", modelName=name, guid=guid, description=origin)
    root.attrib |= {"generationTool": f"similitude {__version__}", "numberOfEventIndicators": "0"}
    abilities = {"modelIdentifier": name, "canNotUseMemoryManagementFunctions": "true"}
    for kind, more in [("ModelExchange", {}), ("CoSimulation", {"canHandleVariableCommunicationStepSize": "true"})]:
        SubElement(SubElement(SubElement(root, kind, abilities | more), "SourceFiles"), "File", name=f"{name}.c")
    variables = _variables(domain, starts)
    if units := sorted({unit for kind in variables.iter("Real") if (unit := kind.get("unit"))}):
        SubElement(root, "UnitDefinitions").extend(Element("Unit", name=unit) for unit in units)
    SubElement(SubElement(root, "LogCategories"), "Category", name="logStatusError")
    SubElement(root, "DefaultExperiment", startTime="0", stopTime="1")
    root.append(variables)
    structure = SubElement(root, "ModelStructure")
    for section in ("Outputs", "InitialUnknowns"):  # an unknown that lists no dependencies depends on every input
        places = range(len(domain.inputs) + 1, len(variables) + 1)
        SubElement(structure, section).extend(Element("Unknown", index=str(place)) for place in places)
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True))


def _variables(domain: Domain, starts: Sequence[float]) -> Element:
    """In the order of their value references."""
    results = [(output.name + end, output.unit) for end in ENDS for output in domain.model.schema.outputs]
    words = (identifier(name) for name in [*(v.name for v in domain.inputs), *(name for name, _ in results)])
    names = iter([*distinct(words, [*MODELICA_RESERVED, "outside"]), "outside"])
    variables = Element("ModelVariables")

    def add(causality: str, description: str, kind: str, unit: str = "", **limits: float) -> None:
        variable = SubElement(variables, "ScalarVariable", name=next(names), valueReference=str(len(variables)))
        variability = "continuous" if kind == "Real" else "discrete"
        variable.attrib |= {"description": printable(description), "causality": causality, "variability": variability}
        stated = {key: repr(value) for key, value in limits.items()}
        SubElement(variable, kind, stated | ({"unit": printable(unit)} if unit else {}))

    for each, start in zip(domain.inputs, starts, strict=True):
        if each.levels:
            add("input", describe(each), "Integer", min=1, max=each.width, start=1)
        else:
            add("input", describe(each), "Real", each.unit, min=each.low, max=each.high, start=start)
    for name, unit in results:
        add("output", titled(name, unit), "Real", unit)
    # A Boolean may change only at an event, and this must change with the inputs.
    add("output", "1 where an input is not valid, and otherwise 0", "Real")
    return variables
