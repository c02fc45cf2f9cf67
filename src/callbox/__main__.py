from callbox.cli import main

main()
