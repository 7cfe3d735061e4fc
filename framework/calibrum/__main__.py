"""`python -m calibrum`."""

from calibrum.cli import main

if __name__ == "__main__":
    main()
