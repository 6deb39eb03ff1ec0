"""The domain-independent platform: store, artifacts, job records, step execution, settings and logging."""
