from support.op_cases import array, case, floats

IMAGES = floats(2, 3, 2, 3, low=0, high=1)
GREYS = array([[[0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0]]])

CASES = [
    *(case(op, x) for op in ["RGBToHSV", "HSVToRGB"] for x in [IMAGES, GREYS]),
    *(case("AdjustHue", x, delta) for x in [IMAGES, GREYS] for delta in [0.3, -0.8]),
    *(case("AdjustSaturation", x, scale) for x in [IMAGES, GREYS] for scale in [0.4, 3.0]),
    case("AdjustContrastv2", IMAGES, 1.7),
    case("RGBToHSV", floats(2, 2), fails=True),
]
