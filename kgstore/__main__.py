from kgstore.cli import main

main()
