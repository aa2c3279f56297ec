"""The samples in the pages on libvirt. Those of the other pages are run by tests/docs."""

import pytest

from tests.docs.sections import run_section, samples_under, sections, write_files
from tests.providers.hypervisors.libvirt import gpu_host

PAGES = ["docs/libvirt.md", "docs/libvirt-vms.md", "docs/libvirt-hosts.md", GPU_PAGE := "docs/libvirt-gpus.md"]


@pytest.mark.parametrize(("page", "heading"), sections(PAGES))
def test_the_samples_of_a_section(page, heading, project):
    run_section(samples_under(page, heading), project)


def test_the_gpu_sample_picks_the_first_nvidia_card_with_its_group(project, tmp_path):
    project.environment["LIBVIRT_DEFAULT_URI"] = gpu_host.describe(tmp_path / "host.xml")
    write_files(samples_under(GPU_PAGE, "GPU passthrough"), project)
    project.init().apply()
    addresses = [item["subsys_pci"]["addr"] for item in project.attributes("libvirt_domain.trainer")["hostdevs"]]
    assert [(address["bus"], address["function"]) for address in addresses] == [(0x27, 0), (0x27, 1)]
