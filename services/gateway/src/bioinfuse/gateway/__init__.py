"""The HTTP API, the web console, each job kind's canvas, and recovery."""
