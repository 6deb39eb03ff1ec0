"""Each paper's pipeline as a plain script on the libraries that it used, one stage to a function."""
