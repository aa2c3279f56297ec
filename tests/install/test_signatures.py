"""Each file in signatures/ is a public key and then its signature of DOCUMENT, both made with GnuPG."""

from pathlib import Path

import pytest
from pysequoia import Sig
from pysequoia.packet import PacketPile

from madang._install.signatures import find_signer
from tests.support.registry import sign, signing_key

DOCUMENT = b"checksums\n"
SAMPLES = ("dsa", "ecdsa", "expired", "renewed", "sha1-certified", "text-mode")


def sample(name):
    text = Path(__file__).with_name("signatures").joinpath(f"{name}.asc").read_text()
    key, mark, signature = text.partition("-----BEGIN PGP SIGNATURE")
    return key, bytes(Sig.from_bytes((mark + signature).encode()))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_signature_holds_for_its_key_and_document_only(name):
    key, signature = sample(name)
    others = [sample(other)[0] for other in SAMPLES if other != name]
    assert find_signer(DOCUMENT, signature, [*others, key]).expired == (name == "expired")
    for document, keys in ((DOCUMENT + b" ", [key]), (DOCUMENT, others)):
        with pytest.raises(ValueError, match="none of the keys"):
            find_signer(document, signature, keys)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_signature_is_refused(name):
    key, signature = sample(name)
    changed = [
        signature[:at] + bytes([signature[at] ^ 1]) + signature[at + 1 :] for at in (4, 5, 6, 20, len(signature) - 1)
    ]
    for damaged in [*changed, *(signature[:end] for end in range(0, len(signature), 7))]:
        with pytest.raises(ValueError):
            find_signer(DOCUMENT, damaged, [key])


def test_an_rsa_value_may_declare_more_bits_than_it_has():
    key, signature = sample("renewed")
    (body,) = [packet.body for packet in PacketPile.from_bytes(signature)]
    padded = body[:-258] + (2056).to_bytes(2) + b"\0" + body[-256:]
    assert not find_signer(DOCUMENT, b"\x89" + len(padded).to_bytes(2) + padded, [key]).expired


def test_a_revoked_key_is_refused():
    key = signing_key("revoked")
    certificate = key.extract_certificate()
    revoked = type(certificate).from_bytes(bytes(certificate) + bytes(certificate.revoke(key.certifier())))
    with pytest.raises(ValueError, match="revoked"):
        find_signer(DOCUMENT, sign(DOCUMENT, key), [str(revoked)])
