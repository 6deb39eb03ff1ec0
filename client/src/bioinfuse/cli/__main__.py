from bioinfuse.cli.main import main

main(prog_name="bioinfuse")
