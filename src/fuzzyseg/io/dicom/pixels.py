"""The pixels of one DICOM file, however they are compressed."""

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import pixel_array

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.dicom.headers import Frame

_DECODERS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),  # HTJ2K is among them
}


def pixels_of(frame: Frame) -> Array:
    """All the frames of a frame's file, as stored."""
    header = frame.header
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        return pixel_array(header).reshape(-1, *frame.shape)
    if syntax not in _DECODERS:
        raise InputError(f"{frame.path.name} is compressed as {syntax.name}, which cannot be read.")
    streams = generate_frames(
        header.PixelData, number_of_frames=int(frame.get("NumberOfFrames", 1))
    )
    pixels = np.stack([getattr(imagecodecs, _DECODERS[syntax])(each) for each in streams])
    if header.PixelRepresentation:  # most of these formats store a signed value's bare bits
        spare = 32 - int(header.BitsStored)
        pixels = pixels.astype(np.int32) << spare >> spare
    return pixels.reshape(-1, *frame.shape)
