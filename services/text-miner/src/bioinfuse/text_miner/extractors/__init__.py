"""Models that extract relations from documents."""
