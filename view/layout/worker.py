"""The process that runs Graphviz: a line of DOT comes in, a line of JSON goes out.

It is started by its path and imports nothing of jitscope, so it is ready before a graph is read.
"""

import json
import sys


def main() -> None:
    import pygraphviz

    print("ready", flush=True)
    for line in sys.stdin:
        drawn = pygraphviz.AGraph(string=line).draw(format="json0", prog="dot")
        print(json.dumps(json.loads(drawn)), flush=True)


if __name__ == "__main__":
    main()
