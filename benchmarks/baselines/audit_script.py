"""An audit of a file as a script: rates and gaps, and one bar chart. Ours adds noise floors and a report."""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from baselines.metrics import RATES, performance

path, library, draws = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
table = pd.read_csv(path, usecols=["y", "score", "group"], engine="pyarrow")
y, score = table["y"].to_numpy(), table["score"].to_numpy()
rates = RATES[library](y, score, table[["group"]], *[draws] * bool(draws))
print(performance(y, score), rates)
rates.to_csv(path.with_name("rates.csv"))
rates[["tpr", "fpr"]].plot.barh(ax=(figure := Figure()).subplots())
figure.savefig(path.with_name("rates.svg"))
