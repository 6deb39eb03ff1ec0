"""Code that two or more services use."""
