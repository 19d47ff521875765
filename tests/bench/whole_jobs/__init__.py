"""The jobs of whole.py. Each function sets one up, untimed, and returns the scripts to time."""

from .economics import aiyagari, bus_engines
from .health import treatment
from .libraries import gymnasium_tables, quantecon_model
from .operations import admission, airline, maintenance, perishable

JOBS = (
    perishable,
    maintenance,
    airline,
    aiyagari,
    bus_engines,
    treatment,
    admission,
    gymnasium_tables,
    quantecon_model,
)
