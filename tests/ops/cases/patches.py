from support.op_cases import case, floats, ints

IMAGES = floats(2, 5, 6, 2)


def patches(images, padding, size, stride=(1, 1), rate=(1, 1), **options):
    window = {"ksizes": size, "strides": stride, "rates": rate}
    attrs = {name: (1, *pair, 1) for name, pair in window.items()}
    return case("ExtractImagePatches", images, padding=padding, **attrs, **options)


CASES = [
    patches(IMAGES, "VALID", (2, 2), stride=(2, 2)),
    patches(IMAGES, "SAME", (3, 2), stride=(2, 1)),
    patches(IMAGES, "SAME", (2, 3), rate=(3, 2)),
    patches(ints(1, 4, 4, 1), "VALID", (2, 1), rate=(2, 1)),
    patches(floats(0, 4, 4, 1), "SAME", (2, 2)),
    patches(IMAGES, "VALID", (9, 2), fails=True),
]
