"""The folder that `jitscope watch` puts first on the watched program's `PYTHONPATH`."""
