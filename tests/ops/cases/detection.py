import numpy as np

from support.op_cases import array, case, const, floats

CORNERS = floats(24, 2, low=0, high=1)
BOXES = np.concatenate([CORNERS, CORNERS + floats(24, 2, low=0.5, high=1.5)[::-1]], axis=1)
BOXES[::5] = BOXES[::5, [2, 3, 0, 1]]
SCORES = floats(24, low=0, high=1)

IMAGES = floats(2, 5, 6, 2)
CROPS = array([[0.1, 0.15, 0.8, 0.95], [0.9, 0.7, -0.3, 1.2]], "f32")


def suppression(version, *operands, **attrs):
    return case(f"NonMaxSuppression{version}", *operands, sized_by_data=True, **attrs)


CASES = [
    suppression("", BOXES, SCORES, 20, iou_threshold=0.3),
    suppression("V2", BOXES, SCORES, 3, 0.5),
    suppression("V2", floats(0, 4), floats(0), 3, 0.5),
    suppression("V3", BOXES, np.round(SCORES, 1), 20, 0.4, 0.3),
    suppression("V4", BOXES, SCORES, 20, 0.2, 0.1, pad_to_max_output_size=True),
    suppression("V5", BOXES, SCORES, 20, 0.4, 0.2, 0.0),
    suppression("V5", BOXES, SCORES, 20, 0.4, 0.2, 0.5),
    case("NonMaxSuppressionV2", BOXES, SCORES, 3, 1.5, fails=True),
    case("NonMaxSuppressionV2", BOXES, SCORES[:3], 3, 0.5, fails=True),
    case("CropAndResize", IMAGES, CROPS, [1, 0], const([3, 4]), extrapolation_value=7.0),
    case("CropAndResize", IMAGES, CROPS, [0, 0], const([1, 3]), method="nearest"),
    case("CropAndResize", IMAGES, CROPS, [0, 2], const([2, 2]), fails=True),
]
