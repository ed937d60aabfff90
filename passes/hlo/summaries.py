"""What XLA's common passes are for, each in a line."""

import re

from ...formats.hlo import DumpStep

_PASSES = {
    "algsimp": (
        "Applies algebraic identities, such as x·1 = x, and merges neighbouring reshapes and "
        "transposes."
    ),
    "all-reduce-combiner": "Merges small all-reduces into fewer, larger ones.",
    "all-reduce-promotion": (
        "Widens the element type of all-reduces that the device cannot do as they are."
    ),
    "async-collective-creator": (
        "Splits each collective into a start and a done, so that other work can overlap it."
    ),
    "batch-dot-simplification": "Drops batch dimensions of size 1 from dots.",
    "batchnorm-expander": "Spells batch normalisation out as reductions and arithmetic.",
    "bitcast-dtypes-expander": "Spells out bitcasts between element types of different widths.",
    "broadcast-canonicalizer": (
        "Sorts the dimensions of each broadcast, with a transpose where needed."
    ),
    "call-inliner": "Copies each called computation into its caller.",
    "comparison-expander": "Turns total-order comparisons of floats into comparisons of integers.",
    "conditional-canonicalizer": "Makes every conditional take and return tuples.",
    "conditional-to-select": "Turns a conditional inside a computation on scalars into a select.",
    "constant-folding": "Computes now whatever depends only on constants.",
    "conv-rewriter": "Hands convolutions to cuDNN, as custom-calls.",
    "convolution-canonicalization": (
        "Transposes convolutions into the order of dimensions that the CPU's kernels take."
    ),
    "convolution-group-converter": "Rewrites grouped convolutions as ones without groups.",
    "copy-insertion": (
        "Adds copies wherever two values that are both still needed would share one buffer."
    ),
    "cpu-parallel-task-assigner": (
        "Decides into how many parallel tasks to cut each large instruction."
    ),
    "cse": "Keeps one of each set of instructions that compute the same value.",
    "cublas-gemm-rewriter": (
        "Hands dots to cuBLAS, with any bias and activation that it can take along."
    ),
    "dce": "Removes instructions and computations whose results nothing uses.",
    "dot-decomposer": "Brings each dot to one form, with transposes and reshapes around it.",
    "dot-library-rewriter": (
        "Gathers dots and their neighbours into fusions for the CPU's matrix libraries."
    ),
    "dot-merger": "Joins dots that share an operand into one larger dot.",
    "dynamic-dimension-simplifier": "Simplifies the arithmetic on the sizes of bounded dimensions.",
    "dynamic-index-splitter": "Gives dynamic slices one scalar operand for each index.",
    "dynamic-padder": (
        "Pads each bounded dimension to its bound, and masks the padding wherever it could reach a"
        " result."
    ),
    "flatten-call-graph": "Clones computations until each has only one caller.",
    "float-normalization": (
        "Converts to a wider float around instructions that the device lacks for a narrow one."
    ),
    "fusion": (
        "Merges producers into their consumers, so that each group runs as one kernel and keeps no"
        " intermediate in memory."
    ),
    "fusion-wrapper": (
        "Wraps each instruction that is left in a fusion of its own, since only fusions get "
        "kernels."
    ),
    "gather-expander": "Rewrites gathers as loops or as plain slices.",
    "gather-simplifier": "Brings gathers to one form, with transposes and reshapes around them.",
    "latency-hiding-scheduler": "Orders instructions so that computing overlaps communication.",
    "layout-assignment": (
        "Chooses the order of dimensions in memory for each array, and adds copies where two "
        "choices meet."
    ),
    "layout-normalization": (
        "Rewrites instructions so that every layout is the default one, with bitcasts between."
    ),
    "logistic-expander": "Spells the logistic function out with an exponential.",
    "multi-output-fusion": (
        "Merges fusions that read the same operand into one with several results."
    ),
    "operand-upcaster": "Converts a dot's or a convolution's operands to its result's type.",
    "optimize-input-output-buffer-alias": "Lets results reuse the buffers of donated arguments.",
    "priority-fusion": "Fuses producers into their consumers, those that save the most time first.",
    "reduce-decomposer": "Splits a reduce that also changes the layout into a reduce and a copy.",
    "reduce-window-rewriter": "Rewrites long cumulative reductions as trees of short ones.",
    "rematerialization": "Computes values again instead of keeping them, to fit into memory.",
    "reshape-decomposer": "Turns each reshape into a bitcast, with a copy if the layout needs one.",
    "reshape-mover": (
        "Moves reshapes and transposes past elementwise instructions, so that they can cancel."
    ),
    "rng-bit-generator-expander": "Spells random bit generators out as integer arithmetic.",
    "rng-expander": "Spells random distributions out over a bit generator.",
    "scatter-expander": "Rewrites scatters as loops.",
    "scatter-simplifier": "Brings scatters to one form, with transposes and reshapes around them.",
    "select-and-scatter-expander": (
        "Rewrites max pooling's gradient as a reduce-window and a scatter."
    ),
    "shape-canonicalizer": "Lets instructions with equal shapes share one record of it.",
    "sharding-propagation": "Works out a sharding for each instruction from those that were given.",
    "sharding-remover": "Drops sharding annotations, since there is only one device.",
    "shardy-xla": (
        "Hands the module to Shardy to propagate shardings. It comes back with new names."
    ),
    "simplify-conditional": (
        "Removes branches that cannot be taken, and operands and results that nothing uses."
    ),
    "simplify-sorts": "Drops the operands of a sort that nothing uses.",
    "simplify-while-loops": (
        "Removes loops that run at most once, and loop variables that nothing uses."
    ),
    "small-while-loop-hoisting": (
        "Wraps a small loop in a call, so that it compiles into one kernel."
    ),
    "space-to-batch": "Cuts a convolution's space axis into pieces, stacked as batch.",
    "spmd-partitioning": (
        "Rewrites the module as one device's share, with collectives wherever shardings meet."
    ),
    "sub-byte-size-setter": "Records how types narrower than a byte are packed.",
    "topk-rewriter": "Turns a sort that is only sliced into a top-k.",
    "transpose-folding": "Absorbs transposes into the dots and convolutions that read them.",
    "tree-reduction-rewriter": (
        "Splits large reductions into several levels, for speed and for accuracy."
    ),
    "triton-gemm-rewriter": "Gathers dots and their neighbours into fusions for Triton.",
    "tuple-simplifier": "Removes tuples that are built only to be taken apart.",
    "while-loop-constant-sinking": "Moves constants that are passed around a loop into its body.",
    "while-loop-invariant-code-motion": "Moves out of a loop what is the same in every iteration.",
    "while-loop-trip-count-annotator": "Notes how often a loop runs, where that is known.",
    "zero-sized-hlo-elimination": "Replaces results with no elements by constants.",
    "adding-copies-to-resolve-interference": (
        "Copies every value that a loop or a conditional might overwrite while it is still needed."
    ),
    "removing-unnecessary-copies": (
        "Takes out again each copy whose two sides are never needed at the same time."
    ),
    "adding-special-case-copies": (
        "Copies constants, parameters and repeated values that are also results."
    ),
}
"""By name, with `-` for `_`. XLA mixes the two."""
_VARIANT = re.compile(r"^(cpu|gpu|tpu)-|(?<=^float-normalization)-.*|-\d+$")
_OTHERS = {
    "file": "The module, as it was read.",
    "input": "The module as the framework handed it to XLA.",
    "result": "The module after all passes, from which XLA makes the machine code.",
    "border": "What XLA did between passes, such as scheduling, or in passes that it did not dump.",
    "part": "A step inside a pass of XLA's.",
    "pass": "A pass of XLA's, for which jitscope has no description.",
}


def summary_of(step: DumpStep) -> str:
    name = step.name.lower().replace("_", "-")
    return _PASSES.get(name) or _PASSES.get(_VARIANT.sub("", name)) or _OTHERS[step.kind]
