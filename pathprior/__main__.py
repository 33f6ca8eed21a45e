from pathprior.cli import main

main()
