from amiss.cli import main

raise SystemExit(main())
