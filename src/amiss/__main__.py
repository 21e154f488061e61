from amiss.cli import run

raise SystemExit(run())
