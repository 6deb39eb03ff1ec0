"""The job lifecycle: submission, dispatch, listing, recovery and garbage collection."""
