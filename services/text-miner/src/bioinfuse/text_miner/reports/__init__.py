"""Job summaries and HTML reports."""
