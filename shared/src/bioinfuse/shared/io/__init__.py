"""The input layer (format detection, compression, tables, edge lists, ontologies) and safe text output."""
