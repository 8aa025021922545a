"""`make benchmark`: every speed figure, beside its peer, in one run.

The parts take turns, so that none is timed while another uses the machine.
"""

from itertools import chain

from benchmarks import engine_speed, node_speed
from benchmarks.data import chosen_parts, print_table

PARTS = {**engine_speed.PARTS, 'node': node_speed.measure}

if __name__ == '__main__':
    rows = chain.from_iterable(PARTS[name]() for name in chosen_parts(PARTS))
    print_table(['work', 'robot_learning', 'peer', 'result'], rows)
