"""With this folder on PYTHONPATH, the commands that tests start draw no figures either."""

import sys

import undrawn_figures

sys.modules["forseti_dist.report.figure_files"] = undrawn_figures
