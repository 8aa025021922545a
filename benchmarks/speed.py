"""`make benchmark`: every speed figure, beside its peer, in one run."""

from itertools import chain

from benchmarks import engine_speed, node_speed
from benchmarks.data import print_table

if __name__ == '__main__':
    rows = chain.from_iterable(part.measure() for part in (engine_speed, node_speed))
    print_table(['work', 'robot_learning', 'peer', 'result'], rows)
