from support.op_cases import array, case, floats

SIGNALS = floats(2, 3, 4, 6)
SPECTRA = floats(2, 3, 4, 4, dtype="c64")


def length(*sizes):
    return array(sizes, "i32")


CASES = [
    *(case(name + axes, SPECTRA) for name in ["FFT", "IFFT"] for axes in ["", "2D", "3D"]),
    *(case("RFFT", SIGNALS, length(size)) for size in [6, 5]),
    case("RFFT2D", SIGNALS, length(3, 6)),
    case("RFFT3D", SIGNALS, length(3, 4, 6)),
    *(case("IRFFT", SPECTRA, length(size)) for size in [6, 7, 4]),
    case("IRFFT2D", SPECTRA, length(4, 6)),
    case("IRFFT3D", SPECTRA, length(3, 4, 6)),
    case("FFT", floats(0, 4, dtype="c64")),
    case("RFFT", floats(0, 4), length(4)),
    case("RFFT", SIGNALS, length(8), fails=True),
    case("FFT2D", floats(4, dtype="c64"), fails=True),
]
