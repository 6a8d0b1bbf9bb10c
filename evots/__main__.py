"""`python -m evots` is the `evots` command."""

from evots.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
