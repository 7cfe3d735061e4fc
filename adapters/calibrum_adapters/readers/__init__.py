"""Readers of solver output files."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_readers() -> Registrations:
    return {
        "binary": f"{__name__}.binary:BinaryReader",
        "hdf5": f"{__name__}.hdf5:Hdf5Reader",
        "json": f"{__name__}.json:JsonReader",
        "netcdf": f"{__name__}.netcdf:NetcdfReader",
        "npy": f"{__name__}.npy:NpyReader",
        "regex": f"{__name__}.regex:RegexReader",
        "text": f"{__name__}.text:TextReader",
    }
