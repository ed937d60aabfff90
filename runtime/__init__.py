"""The host executor, cluster compilation, the compile cache and the worker process."""
