"""Job specs (the public API) and step contracts (gateway to worker), one module per pipeline."""
