"""Arrays from and to files: .npy, and images."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from accel_hdl.interface import Argument

from .. import files

MAX_IMAGE_PIXELS = 1 << 29


def read_array(path: Path, argument: Argument) -> NDArray[Any]:
    if not path.is_file():
        raise ValueError(f"there is no file {path} for argument {argument.name!r}")
    if path.suffix.lower() != ".npy":
        return _read_image(path, argument)
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not a whole .npy file of numbers: {error}") from None


def _read_image(path: Path, argument: Argument) -> NDArray[Any]:
    """RGBA for pixels, grey for planes of bytes, and the image's own channels for flat bytes."""
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            with Image.open(path) as opened:
                image = ImageOps.exif_transpose(opened)
    except (
        OSError,
        SyntaxError,
        Image.DecompressionBombError,
        Image.DecompressionBombWarning,
    ) as error:
        raise ValueError(f"{path} is neither .npy nor an image that can be read: {error}") from None
    if image.mode.startswith("I;16"):
        samples = np.asarray(image).astype(np.uint16)
        if argument.element.kind in "iu" and argument.element.itemsize == 2:
            return samples.view(argument.element)
        # Pillow would clip these to 255, where it scales 16-bit colour.
        image = Image.fromarray((samples >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        if argument.pixels or np.asarray(image).dtype != argument.element:
            raise ValueError(
                f"{path} has 32-bit samples of no known range; save it with 8 or 16 bits"
            )
        return np.asarray(image)
    if argument.pixels:
        return np.asarray(image.convert("RGBA"))
    if argument.element.itemsize != 1:
        raise TypeError(
            f"{path} holds 8-bit samples, but argument {argument.name!r} is {argument.dtype}; "
            "pass a .npy file"
        )
    grey = len(argument.shape) >= 2 or image.mode in ("1", "L")
    mode = "L" if grey else "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(image.convert(mode)).view(argument.element)


def check_writable(path: Path) -> None:
    """Before a long run, not after it."""
    files.check_folder(path)
    if path.suffix.lower() != ".npy":
        _image_format(path)


def _image_format(path: Path) -> str:
    from PIL import Image

    found = Image.registered_extensions().get(path.suffix.lower())
    if found not in Image.SAVE:
        raise ValueError(f"cannot write {path}: its name must end in .npy or in an image type")
    return str(found)


def write_array(path: Path, array: NDArray[Any]) -> None:
    with files.replacing(path) as file:
        if path.suffix.lower() == ".npy":
            np.save(file, array)
        else:
            _as_image(path, array).save(file, _image_format(path))


def _as_image(path: Path, array: NDArray[Any]) -> Any:
    from PIL import Image

    array = np.ascontiguousarray(array)
    if (
        array.size
        and array.ndim == 2
        and array.dtype == np.float32
        and _image_format(path) == "TIFF"
    ):
        return Image.fromarray(array)
    if array.size and array.dtype.kind in "iu":
        if array.itemsize == 1 and array.ndim >= 2 and array.shape[2:] in ((), (3,), (4,)):
            return Image.fromarray(array.view(np.uint8))
        if array.ndim == 2 and array.itemsize == 2:
            return Image.fromarray(array.view(np.uint16))
        if array.ndim == 2 and array.dtype == np.uint32:
            return Image.fromarray(array[..., None].view(np.uint8))
    raise ValueError(
        f"cannot write {path}: {array.dtype} of shape {array.shape} is no image; use a .npy file"
    )
