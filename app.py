"""`python app.py [GRAPH]` serves the page, as the `jitscope` command does."""

from jitscope.cli import main

if __name__ == "__main__":
    main()
