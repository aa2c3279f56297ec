"""The files on a storage. Every node sees the same ones, whether or not the storage is shared."""

import hashlib
import itertools
import re

from tests.support.proxmox.endpoints.storage import STORAGE
from tests.support.proxmox.failures import Failure, invalid
from tests.support.proxmox.routing import Task, endpoint
from tests.support.proxmox.uploads import TEMPORARY_FILES

# pve-storage, Storage.pm: ISO_EXT_RE_0, VZTMPL_EXT_RE_1 and UPLOAD_IMPORT_EXT_RE_1.
_ENDINGS = {"iso": "(?i:iso|img)", "vztmpl": r"tar(\.(gz|xz|zst|bz2))?", "import": "ova|qcow2|raw|vmdk"}
_FILE = """
    filename!=text:..255 content!=iso|vztmpl|import&<pve-storage-content>
    checksum>checksum-algorithm=text checksum-algorithm>checksum=md5|sha1|sha224|sha256|sha384|sha512
"""
_seconds = itertools.count(1_700_000_000)


def put_file(cluster, volume, data):
    cluster.volumes.add(volume)
    cluster.files[volume] = data, next(_seconds)


def _destination(cluster, node, storage, content, filename):
    """pve-storage, Storage.pm: normalize_content_filename."""
    cluster.check_storage(node, storage)
    if cluster.storages[storage] not in ("dir", "nfs"):
        raise Failure(f"can't upload to storage type '{cluster.storages[storage]}'")
    name = re.sub(r"[^\w.-]", "_", re.split(r"[/\\]", filename)[-1], flags=re.ASCII)
    if not re.fullmatch(rf".+\.({_ENDINGS[content]})", name):
        raise invalid("filename", "wrong file extension")
    return f"{storage}:{content}/{name}"


def _verify(data, algorithm, checksum):
    if checksum and hashlib.new(algorithm, data).hexdigest() != checksum.lower():
        raise Failure("checksum mismatch")


@endpoint(
    f"GET {STORAGE}/content",
    "content=<pve-storage-content> vmid=int:100..999999999&<pve-vmid>",
    needs="Datastore.Audit|Datastore.AllocateSpace",
    source="pve-storage, API2/Storage/Content.pm: index; Storage/Plugin.pm: get_subdir_files",
)
def files(cluster, *, node, storage, content):
    cluster.check_storage(node, storage)
    found = {it: cluster.files.get(it, (b"", 0)) for it in cluster.volumes if it.startswith(f"{storage}:{content}/")}
    return [{"volid": it, "content": content, "size": len(data), "ctime": time} for it, (data, time) in found.items()]


@endpoint(
    f"GET {STORAGE}/content/{{volume}}",
    "storage=<pve-storage-id>",
    needs="Datastore.Audit|Datastore.AllocateSpace",
    source="pve-storage, API2/Storage/Content.pm: info; Storage/Plugin.pm: volume_size_info",
)
def volume_attributes(cluster, *, node, storage, volume):
    cluster.check_storage(node, storage)
    if volume not in cluster.volumes:
        raise Failure(f"volume_size_info on '{volume}' failed - no format")
    return {"size": cluster.image_size(volume), "format": volume.rpartition(".")[2]}


@endpoint(
    f"POST {STORAGE}/download-url",
    f"{_FILE} url!=~https?://.* compression=text verify-certificates=bool",
    needs="Datastore.AllocateTemplate Sys.AccessNetwork|Sys.Audit+Sys.Modify",
    source="pve-storage, API2/Storage/Status.pm: download_url; pve-common, Tools.pm: download_file_from_url",
)
def download(cluster, *, node, storage, content, filename, url, checksum=None, checksum_algorithm=None):
    volume = _destination(cluster, node, storage, content, filename)

    def work():
        if volume in cluster.volumes:
            if not checksum:
                raise Failure("refusing to override existing file")
            return _verify(cluster.files.get(volume, [b""])[0], checksum_algorithm, checksum)
        if url not in cluster.images:
            raise Failure("download failed: exit code 8", log=[f"downloading {url}", "404 Not Found"])
        _verify(cluster.images[url], checksum_algorithm, checksum)
        return put_file(cluster, volume, cluster.images[url])

    return Task(node, "download", volume.rpartition("/")[2], work)


@endpoint(
    f"POST {STORAGE}/upload",
    f"{_FILE} tmpfilename=~/var/tmp/pveupload-[0-9a-f]+",
    needs="Datastore.AllocateTemplate",
    source="pve-storage, API2/Storage/Status.pm: upload",
)
def upload(cluster, *, node, storage, content, filename, tmpfilename, checksum=None, checksum_algorithm=None):
    """It overwrites a file of that name."""
    data, volume = TEMPORARY_FILES.pop(tmpfilename), _destination(cluster, node, storage, content, filename)

    def work():
        _verify(data, checksum_algorithm, checksum)
        put_file(cluster, volume, data)

    return Task(node, "imgcopy", "", work)


@endpoint(
    f"DELETE {STORAGE}/content/{{volume}}",
    "storage=<pve-storage-id> delay=int:1..30",
    needs="Datastore.Allocate",
    source="pve-storage, API2/Storage/Content.pm: delete",
)
def delete_volume(cluster, *, node, storage, volume):
    """It does not ask whether a guest uses the file."""
    return Task(node, "imgdel", storage, lambda: cluster.volumes.remove(volume))
