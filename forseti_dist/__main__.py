from forseti_dist.cli import app

app(prog_name="forseti")
