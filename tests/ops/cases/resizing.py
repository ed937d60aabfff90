from support.op_cases import array, case, const, floats, ints

MODES = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
METHODS = ["ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"]
IMAGE = floats(1, 4, 7, 2)


def size(height, width):
    return const(array([height, width], "i32"))


CASES = [
    *(case(op, IMAGE, size(7, 3), **mode) for op in METHODS for mode in MODES),
    *(case(op, IMAGE, size(8, 1), align_corners=True) for op in METHODS),
    *(case(op, ints(2, 2, 2, 1, dtype="u8", low=0, high=255), size(4, 6)) for op in METHODS),
    case("ResizeBilinear", floats(1, 2, 3, 1, dtype="f16"), size(3, 3), half_pixel_centers=True),
    case("ResizeBilinear", floats(0, 2, 3, 1), size(3, 3)),
    *(case("ResizeArea", IMAGE, size(6, 3), **mode) for mode in MODES[:2]),
    *(case("ResizeBilinearGrad", IMAGE, floats(1, 6, 3, 2), **mode) for mode in MODES),
    *(case("ResizeNearestNeighborGrad", IMAGE, size(6, 3), **mode) for mode in MODES),
    case("ResizeBilinear", IMAGE, size(0, 3), fails=True),
    case("ResizeBilinear", IMAGE, size(2, 2), **MODES[1], **MODES[2], fails=True),
]
