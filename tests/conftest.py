import os
from importlib.metadata import version

from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# No test looks at a time, so XLA need not optimise. TensorFlow's own XLA is left as it is.
QUICK = "--xla_backend_optimization_level=0"
if version("jaxlib").startswith("0.10."):  # A later XLA aborts on this flag.
    QUICK += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", QUICK)
