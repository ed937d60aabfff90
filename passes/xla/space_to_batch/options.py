"""The knobs of XLA's `SpaceToBatchController`, under its names."""

from dataclasses import dataclass

from ...options import option


@dataclass(frozen=True)
class SpaceToBatchOptions:
    number_of_splits: int = option(8, "The pieces that each split axis is cut into.", minimum=2)
    limit_on_batch_size: int = option(
        8, "A convolution whose batch is larger than this is left alone.", minimum=1
    )
    dimension_from_end_to_convert: int = option(
        1, "The last space axis to split, from the end: 1 is width and 2 is height.", minimum=1
    )
    count_of_dimensions_to_convert: int = option(
        1, "How many adjacent space axes to split, ending at that one.", minimum=1
    )
    disable_starting_on_small_chains: bool = option(
        True, "Start no chain within two convolutions or matmuls of a resize or an opaque op."
    )
    enable_propagations_on_base_dilations: bool = option(
        True, "Split transposed convolutions that have a stride on the split axis."
    )
    enable_propagations_on_window_dilations: bool = option(
        True, "Let filter gradients take split operands. Atrous convolutions are not affected."
    )
    enable_propagations_on_trivial_window_dilations: bool = option(
        True, "For the filter gradient of a convolution of stride 1, one split operand is enough."
    )
