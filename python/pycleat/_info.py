"""What the array API standard lets a program ask about the namespace."""

from pycleat import _core
from pycleat._core import Device, DType
from pycleat._dtypes import BY_NAME, Kind, complex64, complex128, float32, float64, int64, isdtype


class Info:
    def capabilities(self) -> dict[str, int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 16}

    def default_device(self) -> Device:
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(_core.devices())

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        return {"real floating": float32, "complex floating": complex64, "integral": int64, "indexing": int64}

    def dtypes(self, *, device: Device | None = None, kind: Kind | None = None) -> dict[str, DType]:
        """The standard's own types that the device has."""
        lacking = () if (device or self.default_device()).has_fp64 else (float64, complex128)
        usable = {name: dtype for name, dtype in BY_NAME.items() if "float16" not in name and dtype not in lacking}
        return {name: dtype for name, dtype in usable.items() if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> Info:
    return Info()
