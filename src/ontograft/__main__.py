"""`python -m ontograft`, for when the command is not on the PATH."""

from ontograft.cli.app import main

if __name__ == "__main__":
    main()
