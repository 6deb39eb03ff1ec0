"""How each job kind becomes steps, a module per pipeline. Importing a module registers its kinds."""
