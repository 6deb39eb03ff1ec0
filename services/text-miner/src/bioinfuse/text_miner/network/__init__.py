"""The mined gene network and its export formats."""
