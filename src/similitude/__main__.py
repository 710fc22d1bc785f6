from similitude.cli import main

main()
