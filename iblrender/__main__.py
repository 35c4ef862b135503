"""Where the command starts."""

import sys


def run() -> None:
    try:
        from iblrender.cli import main
    except KeyboardInterrupt:  # before the command line is there to catch it
        sys.exit(130)
    main(prog_name="iblrender")


if __name__ == "__main__":
    run()
