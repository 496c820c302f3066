from graphwarden.cli.main import main

raise SystemExit(main())
