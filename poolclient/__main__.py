from poolclient.cli import main

main()
