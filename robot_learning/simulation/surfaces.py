"""What each kind of ground does to a robot that drives over it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Surface:
    roughness: float  # Deviation of vertical acceleration at 1 m/s without payload, m/s².
    frequency: float  # Centre of the vibration it excites, Hz.
    bandwidth: float  # Width of that peak, Hz.
    rocking: float  # Roll and pitch rate per unit of vertical acceleration, rad/s per m/s².
    rolling_resistance: float  # Force against the motion, as a share of the weight.


# Neighbours are close on purpose: no single number tells two surfaces apart.
SURFACES = {
    'asphalt': Surface(0.35, 27.0, 20.0, 0.050, 0.022),
    'tile': Surface(0.30, 21.0, 13.0, 0.045, 0.018),
    'gravel': Surface(0.75, 20.0, 22.0, 0.065, 0.045),
    'grass': Surface(0.52, 11.0, 13.0, 0.075, 0.055),
    'sand': Surface(0.38, 8.0, 15.0, 0.065, 0.075),
}
