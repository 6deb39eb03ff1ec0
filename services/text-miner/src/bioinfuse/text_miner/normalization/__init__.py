"""Gene tables, and the normalizers that map text to gene mentions with species and ids."""
