"""Graph → walks → vectors."""
