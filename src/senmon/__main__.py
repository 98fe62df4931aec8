from senmon.cli import main

main()
