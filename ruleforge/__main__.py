"""The `ruleforge` command. It is installed even where its dependencies are not."""

import sys

from ruleforge.dependencies import DependencyError, needs_dependencies


def main() -> None:
    try:
        with needs_dependencies("the ruleforge command"):
            from ruleforge.cli.main import main as run

            run()
    except DependencyError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
