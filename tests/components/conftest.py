from support.passes import add_pass  # noqa: F401
