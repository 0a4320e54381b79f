from ruleforge.cli.main import main

main()
