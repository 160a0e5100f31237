"""DICOM peers on loopback: Orthanc or a made-up archive, and dcmtk's storescu as the camera."""

import http.client
import io
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pydicom
import pytest
from pynetdicom import AE, AllStoragePresentationContexts, evt

TRIAL = Path(__file__).parents[2] / "docs" / "orthanc.json"


def program(name):
    """pynetdicom installs scripts under the names of dcmtk's programs."""
    for folder in [*os.get_exec_path(), "/usr/sbin"]:
        found = shutil.which(name, path=folder)
        if found and b"pynetdicom" not in Path(found).read_bytes()[:1000]:
            return found
    pytest.skip(f"needs {name}: install orthanc, dcmtk and dicom3tools")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def storescu(port, *arguments, name="storescu"):
    """Whether the receiver took all that was sent."""
    command = [program(name), "-aec", "FUNDUSCOPE", "127.0.0.1", port, *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True).returncode == 0


def errors_in(path):
    checked = subprocess.run([program("dciodvfy"), path], capture_output=True, check=False)
    lines = checked.stderr.decode(errors="replace").splitlines()
    assert {"EncapsulatedPDF", "ComprehensiveSR", "SCImage"} & set(lines), lines
    return [line for line in lines if line.startswith("Error")]


def answers(report):
    """The codes in a Structured Report, as lists of values by name."""
    found = {}
    for item in report.get("ContentSequence", ()):
        if "ConceptCodeSequence" in item:
            code = item.ConceptCodeSequence[0]
            value = code.get("CodeValue") or code.LongCodeValue
            found.setdefault(item.ConceptNameCodeSequence[0].CodeValue, []).append(value)
        for name, values in answers(item).items():
            found.setdefault(name, []).extend(values)
    return found


def replaced_by(report):
    return [
        instance.ReferencedSOPInstanceUID
        for study in report.get("PredecessorDocumentsSequence", ())
        for instance in study.ReferencedSeriesSequence[0].ReferencedSOPSequence
    ]


class MadeUpArchive:
    """Keeps all that it is sent, copies too, and answers with `status(object)`."""

    def __init__(self):
        self.received, self.status = [], lambda _: 0
        entity = AE("PACS")
        entity.require_called_aet = True
        entity.supported_contexts = AllStoragePresentationContexts
        handlers = [(evt.EVT_C_STORE, self._store)]
        self.server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
        self.address = f"PACS@127.0.0.1:{self.server.server_address[1]}"

    def reports(self):
        return [each for each in self.received if each.Modality == "SR"]

    def decisions(self):
        return [(each.PatientID, *answers(each)["decision"]) for each in self.reports()]

    def _store(self, event):
        if not (status := self.status(event.dataset)):
            self.received.append(event.dataset)
        return status


class Orthanc:
    """With the manual's settings, on ports of its own."""

    def __init__(self, folder):
        self.program, self.folder, self.process = program("Orthanc"), folder, None
        self.port, self.http_port = free_port(), free_port()
        self.address = f"ORTHANC@127.0.0.1:{self.port}"
        settings = json.loads(TRIAL.read_text()) | {
            "DicomPort": self.port,
            "HttpPort": self.http_port,
        }
        (folder / "orthanc.json").write_text(json.dumps(settings))

    def start(self):
        self.process = subprocess.Popen(
            [self.program, self.folder / "orthanc.json"],
            env=os.environ | {"PWD": str(self.folder)},
            stderr=subprocess.DEVNULL,
        )
        until(self._is_up)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def get(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", self.http_port)
        try:
            connection.request("GET", path)
            return connection.getresponse().read()
        finally:
            connection.close()

    def list(self, level):
        return json.loads(self.get(f"/{level}"))

    def files(self):
        return (self.get(f"/instances/{each}/file") for each in self.list("instances"))

    def objects(self):
        return (pydicom.dcmread(io.BytesIO(each)) for each in self.files())

    def _is_up(self):
        assert self.process.poll() is None, "Orthanc did not start"
        try:
            return self.get("/system")
        except OSError:
            return False
