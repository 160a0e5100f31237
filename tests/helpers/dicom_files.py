"""DICOM files for tests."""

import io

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate


def dicom_of(pixels, colours="RGB", kind=uid.OphthalmicPhotography8BitImageStorage, **fields):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = kind
    dataset.set_pixel_data(np.asarray(pixels), colours, 8 * np.asarray(pixels).itemsize)
    defaults = {
        "PatientID": "A1",
        "StudyDate": "20250102",
        "ImageLaterality": "L",
        "Modality": "OP",
    }
    dataset.update(defaults | fields)
    return dataset


def dicom_bytes(dataset):
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def with_frames(dataset, syntax, *frames):
    """Put compressed frames in the place of the pixels."""
    dataset.PixelData, dataset.NumberOfFrames = encapsulate(list(frames)), len(frames)
    dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset
