"""The opcodes and attributes that jitscope knows. Any other is still shown, with a remark."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ELEMENTWISE = _words("""
    abs acos acosh add and asin asinh atan2 atanh bitcast-convert cbrt ceil clamp compare complex
    convert cosh cosine count-leading-zeros divide erf exponential exponential-minus-one floor imag
    is-finite log log-plus-one logistic map maximum minimum mulhi multiply negate not or popcnt
    power real reduce-precision remainder round-nearest-afz round-nearest-even rsqrt select
    shift-left shift-right-arithmetic shift-right-logical sign sine sinh sqrt stochastic-convert
    subtract tan tanh xor
""")
OPCODES = ELEMENTWISE | _words("""
    add-dependency after-all all-gather all-gather-done all-gather-start all-reduce all-reduce-done
    all-reduce-start all-to-all async-done async-start async-update batch-norm-grad
    batch-norm-inference batch-norm-training bitcast broadcast call cholesky collective-broadcast
    collective-permute collective-permute-done collective-permute-start concatenate conditional
    constant convolution copy copy-done copy-start custom-call domain dot dynamic-reshape
    dynamic-slice dynamic-update-slice fft fusion gather get-dimension-size get-tuple-element infeed
    iota opt-barrier outfeed pad parameter partition-id ragged-all-to-all ragged-dot recv recv-done
    reduce reduce-scatter reduce-window replica-id reshape reverse rng rng-bit-generator
    rng-get-and-update-state scaled-dot scan scatter select-and-scatter send send-done
    set-dimension-size slice sort topk transpose triangular-solve tuple while
""")
CALLING_ATTRIBUTES = _words("""
    body branch_computations called_computations calls condition false_computation scatter select
    to_apply true_computation
""")
ATTRIBUTES = CALLING_ATTRIBUTES | _words("""
    algorithm api_version async_execution_thread backend_config barrier batch_group_count channel_id
    collapsed_slice_dims constrain_layout control-predecessors convolution_kind
    cross_program_prefetch_index custom_call_has_side_effect custom_call_target delta device_ids
    dim_labels dimensions direction distribution domain dynamic_slice_sizes epsilon exponent_bits
    feature_group_count feature_index fft_length fft_type frontend_attributes has_dynamic_root index
    index_vector_dim indices_are_sorted infeed_config input_batching_dims inserted_window_dims
    iota_dimension is_associative is_composite is_host_transfer is_reverse is_stable k kind largest
    left_side lhs_batch_dims lhs_contracting_dims lhs_ragged_dims literal lower mantissa_bits
    metadata num_carries offset_dims operand_batching_dims operand_layout_constraints
    operand_precision order origin outfeed_config outfeed_shape output_to_operand_aliasing padding
    padding_type parameter_replication replica_groups result_accuracy rhs_batch_dims
    rhs_contracting_dims rhs_group_dims scatter_dims_to_operand_dims scatter_indices_batching_dims
    schedule sharding slice slice_sizes source_target_pairs sparsity sparsity_config start_index_map
    start_indices_batching_dims statistics transpose_a type unique_indices unit_diagonal
    update_window_dims use_global_device_ids window
""")
