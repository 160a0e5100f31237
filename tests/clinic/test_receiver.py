import errno
import os
import socket
import subprocess
from contextlib import ExitStack

import pydicom
import pytest
from dicom_files import dicom_bytes, dicom_of
from peers import program, storescu, until
from pictures import drawn_fundus
from pydicom import uid
from pynetdicom import AE

from funduscope.clinic import receiver
from funduscope.clinic.addresses import sender
from funduscope.clinic.receiver import Receiver
from funduscope.errors import FunduscopeError
from funduscope.photos.dicom import SYNTAXES
from funduscope.photos.read import decode

KIND = uid.OphthalmicPhotography8BitImageStorage


@pytest.fixture
def listening(tmp_path):
    with Receiver(tmp_path, 0, lambda _: None, print) as listening:
        yield listening


def stored(tmp_path):
    return sorted(
        each for each in tmp_path.rglob("*") if "received" in str(each) and each.is_file()
    )


def associate(listening, title="CAMERA", called="FUNDUSCOPE", source="127.0.0.1", syntaxes=()):
    camera = AE(title)
    for each in syntaxes or [uid.ExplicitVRLittleEndian]:
        camera.add_requested_context(KIND, each)
    return camera.associate("127.0.0.1", listening.port, ae_title=called, bind_address=(source, 0))


def status_of(listening, dataset, **how):
    association = associate(listening, **how)
    if not association.is_established:
        return "refused"
    status = association.send_c_store(dataset).get("Status")
    association.release()
    return status


def test_one_object_is_one_file_in_whatever_syntax_dcmtk_sends_it(listening, tmp_path):
    original, lossless = tmp_path / "a.dcm", tmp_path / "b.dcm"
    original.write_bytes(dicom_bytes(dicom_of(drawn_fundus(0))))
    subprocess.run([program("dcmcjpeg"), original, lossless], check=True)
    assert listening.host == "127.0.0.1"
    assert storescu(listening.port, name="echoscu")
    assert storescu(listening.port, "-R", "-xs", "+C", lossless)
    assert storescu(listening.port, "-R", "-xd", original, original)
    (file,) = stored(tmp_path)
    assert pydicom.dcmread(file).file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    assert (decode(file.read_bytes()).pixels == drawn_fundus(0)).all()


def test_every_syntax_that_grade_reads_is_accepted(listening):
    association = associate(listening, syntaxes=[*SYNTAXES, uid.MPEG2MPML])
    accepted = {each.transfer_syntax[0] for each in association.accepted_contexts}
    association.release()
    assert accepted == SYNTAXES


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_reused_uid_loses_no_photograph_and_makes_no_path(listening, tmp_path):
    for seed, person in ((0, "A1"), (1, "A1"), (0, "../B2"), (1, "A1")):
        dataset = dicom_of(drawn_fundus(seed), PatientID=person, SOPInstanceUID="../../1.2")
        assert status_of(listening, dataset) == 0
    assert [each.parent for each in stored(tmp_path)] == [tmp_path / "received"] * 3


def test_a_full_disk_is_a_failure_and_leaves_nothing(listening, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    dataset = dicom_of(drawn_fundus(0))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert status_of(listening, dataset) == 0xA700
    assert stored(tmp_path) == []
    assert status_of(listening, dataset) == 0


def test_only_the_named_senders_are_heard(tmp_path):
    with pytest.raises(FunduscopeError, match="--dicom-from"):
        Receiver(tmp_path, 0, print, print, "127.0.0.1")
    dataset = dicom_of(drawn_fundus(0))
    for name, wrong in (
        ("127.0.0.2", {}),
        ("CAMERA@127.0.0.1", {"title": "STRANGER"}),
        ("CAMERA@127.0.0.1", {"called": "ELSEWHERE"}),
    ):
        with Receiver(tmp_path, 0, print, print, "127.0.0.1", [sender(name)]) as listening:
            assert status_of(listening, dataset, **wrong) == "refused"
    assert stored(tmp_path) == []
    with Receiver(
        tmp_path, 0, print, print, "127.0.0.1", [sender("CAMERA@127.0.0.1")]
    ) as listening:
        assert status_of(listening, dataset) == 0


def test_an_object_past_the_limit_is_cut_off(listening, tmp_path, monkeypatch):
    monkeypatch.setattr(receiver, "MAX_OBJECT_BYTES", 150_000)
    assert status_of(listening, dicom_of(drawn_fundus(0, side=512))) is None
    association = associate(listening)
    statuses = [association.send_c_store(dicom_of(drawn_fundus(seed))).Status for seed in (0, 1)]
    association.release()
    assert (statuses, len(stored(tmp_path))) == ([0, 0], 2)


def test_connections_are_bounded_and_come_free_again(listening, monkeypatch):
    monkeypatch.setattr(receiver, "MAX_CONNECTIONS", 2)
    dataset = dicom_of(drawn_fundus(0))
    with ExitStack() as idle:
        for _ in range(2):
            connection = idle.enter_context(socket.create_connection(("127.0.0.1", listening.port)))
        assert status_of(listening, dataset) == "refused"
        assert not listening.arrivals()
        connection.send(b"\x01\x00\x00")
        until(listening.arrivals)
    until(lambda: status_of(listening, dataset) == 0, 10)
    until(lambda: not listening.arrivals())


def test_a_port_in_use_is_explained(listening, tmp_path):
    with pytest.raises(FunduscopeError, match="in use"):
        Receiver(tmp_path, listening.port, print, print)
