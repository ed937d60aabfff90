from jitscope.graph import DType
from support.op_cases import case, const, floats, ints


def einsum(equation, *shapes, dtype="f32", **options):
    operands = [floats(*shape, dtype=dtype, seed=n) for n, shape in enumerate(shapes)]
    return case("Einsum", operands, equation=equation, **options)


CASES = [
    *(
        case("MatMul", floats(2, 3, dtype=dtype), floats(3, 4, dtype=dtype))
        for dtype in ["f32", "f16", "bf16", "f64", "c64"]
    ),
    case("MatMul", floats(3, 2), const(floats(3, 4)), transpose_a=True),
    case("MatMul", ints(2, 3, dtype="i64"), ints(4, 3, dtype="i64"), transpose_b=True),
    case("MatMul", floats(2, 0), floats(0, 3)),
    case("MatMul", floats(2, 3), floats(2, 3), fails=True),
    case("MatMul", floats(1, 2, 3), floats(3, 2), fails=True),
    case("BatchMatMul", floats(2, 3, 4), floats(2, 3, 5), adj_x=True),
    case("BatchMatMulV2", floats(2, 1, 3, 4), floats(3, 2, 4), adj_y=True),
    case("BatchMatMulV2", floats(2, 3, 4, dtype="f16"), floats(4, 2, dtype="f16")),
    case("BatchMatMulV2", floats(2, 3, dtype="c64"), floats(2, 2, 4, dtype="c64"), adj_x=True),
    case("BatchMatMulV2", floats(0, 3, 4), floats(4, 2)),
    case("BatchMatMulV2", floats(2, 3, 4), floats(3, 4, 2), fails=True),
    case(
        "BatchMatMulV3",
        ints(2, 3, dtype="i8", low=90, high=127),
        ints(3, 2, dtype="i8"),
        Tout=DType.INT32,
    ),
    einsum("abc,cde->abde", (2, 3, 4), (4, 2, 2)),
    einsum("aecd,abcd->acbe", (2, 3, 2, 4), (2, 5, 2, 4)),
    einsum("...ij,...jk->...ik", (2, 1, 2, 3), (4, 3, 2)),
    einsum("i...,i->...", (3, 2, 2), (3,), dtype="bf16"),
    einsum("ii->i", (3, 3)),
    einsum("ij->", (2, 3)),
    einsum("i,->i", (3,), ()),
    einsum("ij,jk->ki", (2, 0), (0, 3)),
    einsum("ij,jk->ik", (2, 3), (4, 2), fails=True),
    einsum("ij,jk->ik", (2, 3, 1), (3, 2), fails=True),
    case("Cross", floats(2, 3), floats(2, 3, seed=1)),
    case(
        "SparseMatMul", floats(3, 2), floats(3, 4, dtype="bf16"), transpose_a=True, a_is_sparse=True
    ),
]
