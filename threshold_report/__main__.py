from threshold_report.cli import main

raise SystemExit(main())
