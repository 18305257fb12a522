"""Merrill's Theorem 6 by counting: `python -m langbench_boolean.capacity [LONGEST]`.

After p operators a machine must know which function of the values they compute. There are 2^p such
functions, and k counters have only polynomially many configurations.
"""

import argparse
from itertools import count, product

import numpy as np

from langbench_boolean.syntax import syntax_machine

STATES, COUNTERS = 10, (1, 2, 3)


def count_functions(operators: int) -> int:
    """How many truth tables the prefixes of this many operators have."""
    tables = {np.array([False, True]).tobytes()}
    for _ in range(operators):  # put one more operator in front, and so one more value at the end
        inner = [np.frombuffer(table, dtype=bool) for table in tables]
        tables = {
            join.outer(table, [False, True]).tobytes() for table in inner for join in (np.logical_and, np.logical_or)
        }
    return len(tables)


def available(operators: int, counters: int) -> int:
    """The most configurations that an incremental machine can be in: each counter is within ±p."""
    return int(STATES * (2 * operators + 1) ** counters)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("longest", type=int, nargs="?", default=12, choices=range(14), metavar="LONGEST")
    machine = syntax_machine(0.45)
    print("operators", "functions", "syntax_counter", *(f"{k} counters" for k in COUNTERS), sep="\t")
    for p in range(parser.parse_args().longest + 1):
        used = len({machine.trace(prefix)[-1] for prefix in product(("and", "or"), repeat=p)})
        print(p, count_functions(p), used, *(available(p, k) for k in COUNTERS), sep="\t")
    for k in COUNTERS:
        first = next(p for p in count() if 2**p > available(p, k))
        print(f"# {STATES} states and {k} counters have too few configurations from {first} operators on")


if __name__ == "__main__":
    main()
