"""The files that QEMU reads as a VM starts, and that are no drives: its kernel, its initrd and its Ignition file."""

import re
from collections.abc import Mapping
from typing import Final
from xml.etree.ElementTree import Element

_QEMU_ARGUMENTS: Final = ".//{http://libvirt.org/schemas/domain/qemu/1.0}arg"
_FILE_IN_ARGUMENT: Final = re.compile(r"(?<=,file=)/[^,]*")


def paths_in(root: Element) -> list[str]:
    paths = [root.findtext("os/kernel"), root.findtext("os/initrd")]
    paths += [node.get("file") for node in root.iterfind("sysinfo/entry")]
    for node in root.iterfind(_QEMU_ARGUMENTS):
        paths += _FILE_IN_ARGUMENT.findall(node.get("value", ""))
    return [path for path in paths if path]


def rename(root: Element, paths: Mapping[str, str]) -> None:
    """Give the files in a definition their new paths."""
    for node in root.iterfind("sysinfo/entry[@file]"):
        node.set("file", paths.get(node.attrib["file"], node.attrib["file"]))
    for node in (*root.iterfind("os/kernel"), *root.iterfind("os/initrd")):
        node.text = paths.get(node.text or "", node.text)
    for node in root.iterfind(_QEMU_ARGUMENTS):
        node.set("value", _FILE_IN_ARGUMENT.sub(lambda found: paths.get(found[0], found[0]), node.get("value", "")))
