"""Entry points that start the gateway: embedded, `serve`, `up` and `flower`."""
