from graphwarden.cli.main import console

raise SystemExit(console())
