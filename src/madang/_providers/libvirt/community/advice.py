"""What to write in place of the community provider's forms that this one does not take."""

from typing import Final

DOMAIN: Final = {"devices": "Write a block for each device, as in disk { volume_id = libvirt_volume.root.id }."}
OS: Final = {"type_arch": 'Write arch = "x86_64".', "type_machine": 'Write machine = "q35".'}
