"""What a stylesheet may and may not do."""

from xml.etree.ElementTree import fromstring

import pytest

from madang import sdk
from madang._providers.libvirt.xslt import Xml, transformed
from tests.providers.hypervisors.libvirt.projects import stylesheet

ROOT = "<pool><name>마당</name><size>1</size></pool>"


def instead_of_size(content):
    return stylesheet(f'<xsl:template match="size"><size>{content}</size></xsl:template>')


@pytest.mark.parametrize(
    "start", ["", '\ufeff<?xml version="1.0"?>\r\n', '\n  <?xml version="1.0" encoding="latin1"?>']
)
def test_a_stylesheet_works_however_it_was_saved(start):
    assert transformed(fromstring(ROOT), Xml(xslt=start + instead_of_size("é"))).findtext("size") == "é"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<a>", "not well-formed"),
        ("<a/>", "not XSLT"),
        (instead_of_size("<xsl:copy-of select=\"document('FILE')\"/>"), "no file or URL"),
        (
            instead_of_size('<e:document href="FILE"><a/></e:document>').replace(
                " version=", ' xmlns:e="http://exslt.org/common" extension-element-prefixes="e" version='
            ),
            "no file or URL",
        ),
        (stylesheet('<xsl:include href="FILE"/>'), "cannot include"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "FILE">]>' + instead_of_size("&e;"), "DOCTYPE"),
        (instead_of_size('<xsl:apply-templates select="."/>'), "Stylesheet failed"),
        (stylesheet('<xsl:template match="name"/>'), "same name"),
        (stylesheet('<xsl:template match="/"/>'), "result is not well-formed"),
    ],
)
def test_a_bad_stylesheet_is_refused_and_reaches_no_file(tmp_path, text, message):
    (file := tmp_path / "other.xml").write_text(content := stylesheet(""))
    with pytest.raises(sdk.Error) as caught:
        transformed(fromstring(ROOT), Xml(xslt=text.replace("FILE", str(file))))
    assert message in f"{caught.value.summary} {caught.value.detail}" and file.read_text() == content
