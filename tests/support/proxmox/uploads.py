"""Reading an upload's body as strictly as pve-http-server does: APIServer/AnyEvent.pm, file_upload_multipart."""

import re
import secrets

from tests.support.proxmox.failures import Failure

TEMPORARY_FILES = {}
_ORDER = ["content", "checksum-algorithm", "checksum", "filename"]


def read_upload(content_type, body):
    """The parameters. The file's bytes go to TEMPORARY_FILES, under the name in tmpfilename."""
    boundary = re.fullmatch(r"multipart/form-data; boundary=(\S+)", content_type or "")
    if not boundary or not body:
        raise Failure("an upload needs multipart/form-data and a length", 501)
    parameters = {}
    for part in body.split(b"--" + boundary[1].encode())[1:-1]:
        head, _, data = part.removesuffix(b"\r\n").partition(b"\r\n\r\n")
        name, filename = re.search(r'form-data; name="(.*?)"(?:; filename="([^"]+)")?', head.decode()).groups()
        parameters[name] = filename or data.decode().strip()
    if list(parameters) != [name for name in _ORDER if name in parameters] or not filename:
        raise Failure("upload failed")
    TEMPORARY_FILES[path := f"/var/tmp/pveupload-{secrets.token_hex(16)}"] = data
    return parameters | {"tmpfilename": path}
